"""Reads which columns a drift rule watches."""

import re
from collections.abc import Collection

from dq_assets.model.errors import DqError
from dq_assets.model.wording import keyword, near_miss, quoted
from dq_assets.postgres.tables import Column, Table, match_name

MOST_COLUMNS = 200
EXCEPT = re.compile(r"(?:all (?:columns )?)?except\b:? *(.*)", re.I | re.S)
ADVICE = "Write columns, as in a, b, or except a, b, or leave it blank to watch them all."
OTHER_WORDS = ("except", "exclude", "excluding", "ignore", "ignoring", "without", "not", "but", "skip")


def watched_columns(typed: str, table: Table, unwatched: Collection[str]) -> tuple[Column, ...]:
    """Unless columns are listed, it is all that the role may read, apart from those `unwatched`."""
    excepted = None if match_name(typed, table.by_name) else EXCEPT.fullmatch(typed)
    if typed and not excepted:
        columns = _named(typed, table)
    else:
        left_out = {*unwatched, *(each.name for each in (_named(excepted[1], table) if excepted else ()))}
        columns = tuple(each for each in table.columns if each.is_readable and each.name not in left_out)
    if not columns:
        raise DqError(f"That leaves no column of {table.label} to watch.")
    if len(columns) > MOST_COLUMNS:
        raise DqError(
            f"A drift rule watches up to {MOST_COLUMNS} columns, and this is {len(columns):,}. "
            "List the ones that matter, or share them among several rules."
        )
    return columns


def _named(typed: str, table: Table) -> tuple[Column, ...]:
    if not typed:
        raise DqError(f"No column follows except. {ADVICE}")
    try:
        return tuple(dict.fromkeys(table.column_list(typed)))
    except DqError as error:
        first, _, rest = typed.partition(" ")
        if rest and near_miss(keyword(first), OTHER_WORDS, 0.8):
            raise DqError(
                f"{quoted(typed)} is not a list of columns. Did you mean {quoted(f'except {rest}')}?"
            ) from None
        if re.search(r"[|;\n]| and ", typed):
            raise DqError("Separate the columns with commas, as in a, b.") from None
        if re.search(r"[0-9] ?%", typed):
            raise DqError(f"A drift rule learns its own margins. {ADVICE}") from None
        raise DqError(f"{error} {ADVICE}") from None
