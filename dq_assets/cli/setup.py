"""`dq setup` and `dq doctor`."""

from dataclasses import asdict
from typing import Annotated

import typer

from dq_assets.app.doctor import examine, prepare
from dq_assets.cli.common import opened_workspace
from dq_assets.cli.options import Format, FormatOption
from dq_assets.cli.output import print_json, print_table, working


def setup(
    historical_metrics: Annotated[
        bool, typer.Option("--historical-metrics", help="Let Datadog take backfilled weeks. Datadog bills for this.")
    ] = False,
    output: FormatOption = Format.TEXT,
) -> None:
    """Create or complete Airtable's tables, the Datadog dashboard and a starter rules file. Safe to repeat."""

    with opened_workspace() as workspace, working("Setting up"):
        findings = prepare(workspace, historical_metrics=historical_metrics)
    _report([asdict(each) for each in findings], output)


def doctor(output: FormatOption = Format.TEXT) -> None:
    """Test each connection, permission and field, and say how to mend what fails. Sends no message."""

    with opened_workspace() as workspace, working("Testing"):
        findings = examine(workspace)
    _report([asdict(each) for each in findings], output)


def _report(findings: list[dict[str, str]], output: Format) -> None:
    if output is Format.JSON:
        print_json(findings)
    else:
        print_table(("Part", "Status", "Detail"), (list(each.values()) for each in findings))
    raise typer.Exit(any(each["status"] == "failed" for each in findings))
