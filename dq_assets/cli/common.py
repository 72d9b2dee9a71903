"""What the commands share: opening the workspace, exit codes, and the report of a check."""

from collections import Counter

from dq_assets.cli.output import print_table, say
from dq_assets.ledger.workspace import Workspace
from dq_assets.model import Issue, ScoredScan, Status, cause_text
from dq_assets.model.status import DataStatus
from dq_assets.model.wording import count_of
from dq_assets.settings import load_settings

ISSUES_FOUND = 1
NOT_DELIVERED = 1
INCOMPLETE = 2
STATUS_WORDS = {
    Status.PASS: "passed",
    Status.FAIL: "failed",
    Status.ERROR: "did not run",
    Status.EMPTY: "had no rows",
    Status.UNJUDGED: "had too little history",
}


def opened_workspace(rules: str | None = None) -> Workspace:
    return Workspace(load_settings(rules=rules))


def looking_workspace(rules: str | None) -> Workspace:
    """For a command that reads the watched database and stores nothing."""
    settings = load_settings(rules=rules)
    settings.require("database_url", "rules")
    return Workspace(settings, read_only=True)


def print_report(scored: ScoredScan, seconds: float) -> None:
    if scored.issues:
        rows = (
            (each.severity, f"{each.severity_score:.1f}", each.key.subject, each.key.kind, _what_is_wrong(each))
            for each in scored.issues
        )
        print_table(("Severity", "Score", "Where", "Type", "What is wrong"), rows, numeric=("Score",))
        say()
    scan = scored.scan
    statuses = Counter(each.status for each in scan.measurements)
    tally = ", ".join(f"{statuses[status]:,} {word}" for status, word in STATUS_WORDS.items() if statuses[status])
    if accepted := sum(each.accepted_row_count for each in scan.measurements):
        tally += f", with {count_of(accepted, 'accepted row')} not counted"
    rows_read = count_of(sum(table.row_count for table in scan.tables), "row")
    say(
        f"{DataStatus.of_scan(scored).headline('issue')}. "
        f"{count_of(len(scan.measurements), 'rule')}: {tally}. "
        f"{rows_read} in {count_of(len(scan.tables), 'table')}, {seconds:.1f} s."
    )


def _what_is_wrong(issue: Issue) -> str:
    return "\n".join([issue.message, *(f"{cause_text.inside(cause)}." for cause in issue.causes)])
