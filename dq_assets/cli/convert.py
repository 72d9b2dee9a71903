"""`dq convert`: it turns the tests of dbt or Soda into a sheet of rules."""

from collections.abc import Sequence
from pathlib import Path
from typing import Annotated

import typer

from dq_assets.cli.output import say, warn
from dq_assets.convert.dbt import convert_manifest
from dq_assets.convert.manifest import read_manifest
from dq_assets.convert.rows import Converted
from dq_assets.convert.soda import convert_files
from dq_assets.model.errors import DqError
from dq_assets.model.wording import count_of
from dq_assets.suggest.sheet import as_csv, refuse_unfit, write_sheet

OutputOption = Annotated[Path | None, typer.Option("--output", help="Write a new .csv or .xlsx file.")]

convert = typer.Typer()


@convert.command()
def dbt(
    manifest: Annotated[Path, typer.Argument(help="The target/manifest.json that `dbt compile` writes.")],
    path: OutputOption = None,
) -> None:
    """Print a dbt project's tests and source freshness as a CSV sheet."""
    _write(convert_manifest(read_manifest(manifest)), "test", path)


@convert.command()
def soda(
    files: Annotated[list[Path], typer.Argument(metavar="FILE...", help="Soda 3 check files or Soda 4 contracts.")],
    path: OutputOption = None,
) -> None:
    """Print Soda's checks as a CSV sheet."""
    _write(convert_files(files), "check", path)


def _write(tests: Sequence[Converted], noun: str, path: Path | None) -> None:
    if not tests:
        raise DqError(f"There is no {noun} to convert.")
    rows = [row for test in tests for row in test.rows]
    if path:
        refuse_unfit(path)
        write_sheet(rows, path)
        say(f"Wrote {count_of(len(rows), 'row')} to {path}. Try them with `dq check --rules {path}`.")
    else:
        say(as_csv(rows).removesuffix("\n"))
    enabled = [test for test in tests if not test.is_disabled]
    missed = [test for test in enabled if test.problem]
    for test in missed:
        warn(f"{test.name} is an inactive row. {test.problem}")
    more = len(tests) - len(enabled)
    disabled = f" {more:,} more {'is' if more == 1 else 'are'} disabled in dbt." if more else ""
    warn(f"Converted {len(enabled) - len(missed):,} of {count_of(len(enabled), noun)}.{disabled}")
