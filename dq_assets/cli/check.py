"""`dq check`: it looks at the database, and stores and sends nothing."""

import time
from enum import StrEnum
from typing import Annotated

import typer

from dq_assets.app import check as checking
from dq_assets.app.gate import gate_on_news
from dq_assets.cli.common import INCOMPLETE, ISSUES_FOUND, looking_workspace, print_report
from dq_assets.cli.options import AsOfOption, FullOption, RulesOption, TablesOption, read_time
from dq_assets.cli.output import print_json, progress_bar, say, warn
from dq_assets.incidents.gate import Gate
from dq_assets.model import CHECK_ERROR, Severity
from dq_assets.model.errors import DqError
from dq_assets.model.records import issue_record, result_record
from dq_assets.reports.junit import junit
from dq_assets.reports.pull_request import markdown


class Format(StrEnum):
    TEXT = "text"
    JSON = "json"
    JUNIT = "junit"
    MARKDOWN = "markdown"


FormatOption = Annotated[Format, typer.Option("--format", help="Only the report goes to standard output.")]
FailOnOption = Annotated[
    Severity, typer.Option("--fail-on", case_sensitive=False, help="Exit 1 only from this severity.")
]
NewOption = Annotated[
    bool, typer.Option("--new", help="Count only what the ledger does not already hold, or what has got worse.")
]
InsteadOption = Annotated[
    str | None, typer.Option("--instead", metavar="TABLE", help="Try the rules of --table on this replacement for it.")
]


def check(
    rules: RulesOption = None,
    table: TablesOption = None,
    instead: InsteadOption = None,
    fail_on: FailOnOption = Severity.LOW,
    new: NewOption = False,
    as_of: AsOfOption = None,
    full: FullOption = False,
    output: FormatOption = Format.TEXT,
) -> None:
    """Scan and score, storing and sending nothing. Exits 0 with no issue, 1 on issues, 2 if any rule did not run."""
    started, tables = time.monotonic(), tuple(table or ())
    # An empty name, as from a variable that was never set, must not fall back on the table itself.
    if instead is not None and (len(tables) != 1 or not instead.strip()):
        raise DqError("--instead needs a table's name, and one --table for it to replace.")
    with looking_workspace(rules) as workspace, progress_bar() as progress:
        pinned = read_time(as_of, workspace.settings.timezone) if as_of else None
        request = checking.CheckRequest(tables, as_of=pinned, is_full=full, instead=instead or "")
        scored = checking.check(workspace, request, progress)
        gate = gate_on_news(workspace, scored, fail_on) if new else Gate(scored, fail_on)
    trial = f"Tried {instead} in place of {tables[0]}." if instead else ""
    if output is Format.JSON:
        _print_json(gate)
    elif output is Format.JUNIT:
        print(junit(gate, trial))
    elif output is Format.MARKDOWN:
        say(markdown(gate, trial))
    elif scored.scan.database:
        print_report(scored, time.monotonic() - started)
        if new or instead or fail_on is not Severity.LOW:
            _print_verdict(gate, trial)
    for message in (
        *gate.remarks,
        *(each.message for each in scored.scan.faults if each.key.error_type == CHECK_ERROR),
    ):
        warn(message)
    raise typer.Exit(INCOMPLETE if not gate.is_complete else ISSUES_FOUND if gate.counted else 0)


def _print_json(gate: Gate) -> None:
    results = [result_record(each) for each in gate.scored.scan.measurements if each.rule.row is not None]
    issues = [issue_record(issue) | {"is_counted": not gate.excuse(issue)} for issue in gate.scored.issues]
    print_json({"results": results, "issues": issues})


def _print_verdict(gate: Gate, trial: str) -> None:
    for issue in gate.scored.issues:
        if excuse := gate.excuse(issue):
            say(f"Not counted: {issue.key.subject} ({issue.key.kind}). {excuse}")
    say(f"{trial} {gate.verdict}.".strip())
