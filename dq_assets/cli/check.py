"""`dq check` and `dq rows`: they look at the database, and store and send nothing."""

import csv
import sys
import time
from collections import Counter
from datetime import UTC, datetime
from typing import TYPE_CHECKING, Annotated

import typer

from dq_assets.cli.options import AsOfOption, Format, FormatOption, RulesOption, TablesOption, read_time
from dq_assets.cli.output import print_json, print_table, progress_bar, say, warn
from dq_assets.model import CHECK_ERROR, NO_HISTORY, History, Ruleset, ScoredScan, Status
from dq_assets.model.wording import count_of

if TYPE_CHECKING:
    from dq_assets.rules.check import Clock
    from dq_assets.settings import Settings

ISSUES_FOUND = 1
INCOMPLETE = 2


def check(
    rules: RulesOption = None, table: TablesOption = None, as_of: AsOfOption = None, output: FormatOption = Format.TEXT
) -> None:
    """Scan and score, storing and sending nothing. Exits 0 if all is clear, 1 on issues, 2 if any rule did not run."""
    from dq_assets.app.inputs import load_rules, load_sources
    from dq_assets.model.records import issue_record, result_record
    from dq_assets.scan.run import scan
    from dq_assets.scan.selection import Selection
    from dq_assets.scoring.issues import score_scan

    started = time.monotonic()
    settings, clock = prepare(rules, as_of)
    selection = Selection(tuple(table or ()), was_typed=True)
    ruleset = load_rules(settings)
    history = _history(ruleset, settings)
    with progress_bar() as progress:
        found = scan(ruleset, load_sources(settings), settings, clock, selection, progress, history or NO_HISTORY)
    scored = score_scan(found, settings)

    if output is Format.JSON:
        results = [result_record(each) for each in found.measurements if each.rule.row is not None]
        print_json({"results": results, "issues": [issue_record(issue) for issue in scored.issues]})
    elif found.database:
        print_report(scored, time.monotonic() - started)
    for message in (*found.notices, *(fault.message for fault in found.faults if fault.key.error_type == CHECK_ERROR)):
        warn(message)
    raise typer.Exit(INCOMPLETE if history is None or not found.is_complete else ISSUES_FOUND if scored.issues else 0)


def _history(ruleset: Ruleset, settings: "Settings") -> History | None:
    """None if there is a ledger that cannot be read. Opening one is slow, so it waits for a rule that needs it."""
    from dq_assets.rules.types import TYPES

    if not any(rule.rule_type in TYPES and TYPES[rule.rule_type].remembers for rule in ruleset.rules):
        return NO_HISTORY
    from dq_assets.ledger.record import recall_if_any
    from dq_assets.model.errors import DqError

    try:
        return recall_if_any(settings)
    except DqError as error:
        warn(f"Rules about a period or an earlier state ran without their history. {error}")
        return None


def print_report(scored: ScoredScan, seconds: float) -> None:
    if scored.issues:
        rows = (
            (each.severity, f"{each.severity_score:.1f}", each.key.subject, each.key.error_type, each.message)
            for each in scored.issues
        )
        print_table(("Severity", "Score", "Where", "Type", "What is wrong"), rows, numeric=("Score",))
        say()
    scan = scored.scan
    statuses = Counter(each.status for each in scan.measurements)
    words = {Status.PASS: "passed", Status.FAIL: "failed", Status.ERROR: "did not run", Status.EMPTY: "had no rows"}
    tally = ", ".join(f"{statuses[status]:,} {word}" for status, word in words.items() if statuses[status])
    rows_read = count_of(sum(table.row_count for table in scan.tables), "row")
    say(
        f"{count_of(len(scored.issues), 'issue') if scored.issues else 'All clear'}. "
        f"{count_of(len(scan.measurements), 'rule')}: {tally}. "
        f"{rows_read} in {count_of(len(scan.tables), 'table')}, {seconds:.1f} s."
    )


def rows(
    which: Annotated[
        list[str] | None,
        typer.Argument(metavar="ROW | INCIDENT | TABLE [FIELD [TYPE]]", help="The rule whose failing rows to print."),
    ] = None,
    rules: RulesOption = None,
    as_of: AsOfOption = None,
    output: FormatOption = Format.TEXT,
) -> None:
    """Print every row that fails a rule now, as CSV."""
    from dq_assets.app.inputs import load_rules, load_sources
    from dq_assets.model.errors import DqError
    from dq_assets.scan.rows import Wanted, failing_rows, spreadsheet_safe

    if not which or len(which) > 3:
        raise DqError("Name a rule: `dq rows 12` for a sheet row, `dq rows orders amount null`, or an incident's id.")
    settings, clock = prepare(rules, as_of)
    if which[0].lower().startswith("inc-"):
        from dq_assets.ledger.workspace import Workspace

        with Workspace(settings) as workspace:
            wanted = Wanted.of(workspace.ledger.find(which[0]).key)
    else:
        wanted = Wanted(row=int(which[0])) if which[0].isdecimal() and len(which) == 1 else Wanted(*which)  # type: ignore[arg-type]
    found = failing_rows(wanted, load_rules(settings), load_sources(settings), settings, clock)
    header = next(found)
    if output is Format.JSON:
        print_json([dict(zip(header, row, strict=True)) for row in found])
    else:
        writer = csv.writer(sys.stdout, lineterminator="\n")
        writer.writerow(spreadsheet_safe(header))
        writer.writerows(map(spreadsheet_safe, found))


def prepare(rules: str | None, as_of: str | None) -> "tuple[Settings, Clock]":
    from dq_assets.rules.check import Clock
    from dq_assets.settings import load_settings

    settings = load_settings(rules=rules)
    settings.require("database_url", "rules")
    now = read_time(as_of, settings.timezone) if as_of else datetime.now(UTC)
    return settings, Clock(now, settings.timezone, is_pinned=bool(as_of))
