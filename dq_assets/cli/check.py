"""`dq check`: it looks at the database, and stores and sends nothing."""

import time

import typer

from dq_assets.app import check as checking
from dq_assets.cli.common import INCOMPLETE, ISSUES_FOUND, looking_workspace, print_report
from dq_assets.cli.options import AsOfOption, Format, FormatOption, FullOption, RulesOption, TablesOption, read_time
from dq_assets.cli.output import print_json, progress_bar, warn
from dq_assets.model import CHECK_ERROR
from dq_assets.model.records import issue_record, result_record


def check(
    rules: RulesOption = None,
    table: TablesOption = None,
    as_of: AsOfOption = None,
    full: FullOption = False,
    output: FormatOption = Format.TEXT,
) -> None:
    """Scan and score, storing and sending nothing. Exits 0 with no issue, 1 on issues, 2 if any rule did not run."""
    started = time.monotonic()
    with looking_workspace(rules) as workspace, progress_bar() as progress:
        pinned = read_time(as_of, workspace.settings.timezone) if as_of else None
        scored = checking.check(
            workspace, checking.CheckRequest(tuple(table or ()), as_of=pinned, is_full=full), progress
        )
    scan = scored.scan
    if output is Format.JSON:
        results = [result_record(each) for each in scan.measurements if each.rule.row is not None]
        print_json({"results": results, "issues": [issue_record(issue) for issue in scored.issues]})
    elif scan.database:
        print_report(scored, time.monotonic() - started)
    for message in (*scan.notices, *(fault.message for fault in scan.faults if fault.key.error_type == CHECK_ERROR)):
        warn(message)
    raise typer.Exit(INCOMPLETE if not scan.is_complete else ISSUES_FOUND if scored.issues else 0)
