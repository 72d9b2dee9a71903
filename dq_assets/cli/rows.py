"""`dq rows`: every row that fails a rule now."""

import csv
import json
import sys
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import IO, Annotated

import typer

from dq_assets.app.check import clock_of
from dq_assets.app.rows import Row, write_spreadsheet
from dq_assets.cli.common import looking_workspace
from dq_assets.cli.options import AsOfOption, Format, FormatOption, RulesOption, read_time
from dq_assets.ledger.workspace import Workspace
from dq_assets.model.errors import DqError
from dq_assets.scan.rows import Wanted, failing_rows
from dq_assets.services.inputs import load_rules, load_sources


def rows(
    which: Annotated[
        list[str] | None,
        typer.Argument(metavar="ROW | INCIDENT | TABLE [FIELD [TYPE]]", help="The rule whose failing rows to print."),
    ] = None,
    path: Annotated[
        Path | None,
        typer.Option("--output", help="Write a new file, in which a spreadsheet runs no cell as a formula."),
    ] = None,
    rules: RulesOption = None,
    as_of: AsOfOption = None,
    output: FormatOption = Format.TEXT,
) -> None:
    """Print every row that fails a rule now, as CSV, with its values unchanged."""
    if not which or len(which) > 3:
        raise DqError("Name a rule: `dq rows 12` for a sheet row, `dq rows orders amount null`, or an incident's id.")
    if path and path.exists():
        raise DqError(f"{path} exists. Name a new file in --output.")
    with looking_workspace(rules) as workspace:
        clock = clock_of(workspace, read_time(as_of, workspace.settings.timezone) if as_of else None)
        found = failing_rows(
            _wanted(which, workspace), load_rules(workspace), load_sources(workspace), workspace.settings, clock
        )
        header = next(found)
        if path:
            _write_file(path, header, found, output)
        elif output is Format.JSON:
            _write_json(sys.stdout, header, found)
        else:
            writer = csv.writer(sys.stdout, lineterminator="\n")
            writer.writerow(header)
            writer.writerows(found)


def _wanted(which: Sequence[str], workspace: Workspace) -> Wanted:
    if which[0].lower().startswith("inc-"):
        with Workspace(workspace.settings) as stored:
            return Wanted.of(stored.ledger.find(which[0]).key)
    return Wanted(row=int(which[0])) if which[0].isdecimal() and len(which) == 1 else Wanted(*which)  # type: ignore[arg-type]


def _write_file(path: Path, header: Row, found: Iterator[Row], output: Format) -> None:
    try:
        with path.open("x", encoding="utf-8", newline="") as file:
            (_write_json if output is Format.JSON else write_spreadsheet)(file, header, found)
    except OSError as error:
        raise DqError(f"Cannot write {path}: {error.strerror}.") from None


def _write_json(file: IO[str], header: Row, found: Iterator[Row]) -> None:
    """Row by row, so that memory does not grow with their number."""
    file.write("[")
    for number, row in enumerate(found):
        file.write(f"{',' if number else ''}\n  {json.dumps(dict(zip(header, row, strict=True)))}")
    file.write("\n]\n")
