"""Options that several commands share."""

from datetime import datetime
from enum import StrEnum
from typing import Annotated
from zoneinfo import ZoneInfo

import typer

from dq_assets.model.errors import DqError
from dq_assets.model.wording import quoted


class Format(StrEnum):
    TEXT = "text"
    JSON = "json"


FormatOption = Annotated[Format, typer.Option("--format", help="With json, only JSON goes to standard output.")]
RulesOption = Annotated[str | None, typer.Option("--rules", help="A file or Google Sheets URL, in place of DQ_RULES.")]
TablesOption = Annotated[list[str] | None, typer.Option("--table", help="Only this table. May be repeated.")]
FullOption = Annotated[bool, typer.Option("--full", help="Judge every row, also those that have not changed.")]
AsOfOption = Annotated[
    str | None, typer.Option("--as-of", metavar="TIME", help="The clock that rules see, such as 2026-03-01T06:00Z.")
]


def read_time(text: str, timezone: ZoneInfo) -> datetime:
    """A time with no zone is in the configured one."""
    try:
        moment = datetime.fromisoformat(text.strip())
    except ValueError:
        moment = None
    if moment is None or not 1900 <= moment.year <= 9000:
        raise DqError(f"{quoted(text)} is not a time. Write one like 2026-03-01 or 2026-03-01T06:00Z.")
    return moment if moment.tzinfo else moment.replace(tzinfo=timezone)
