"""Reads rules from Python dicts, each as a row of the sheet."""

import math
from collections.abc import Collection, Iterable, Mapping

from dq_assets.model import Rule
from dq_assets.model.errors import DqError
from dq_assets.model.wording import did_you_mean, quoted
from dq_assets.rules.grid import Grid, cell_text
from dq_assets.rules.sheet import LAYOUT, parse_rules


def parse_dicts(dicts: Iterable[Mapping[str, object]]) -> tuple[Rule, ...]:
    header = list(LAYOUT.synonyms)
    rows = [_cells(each, f"rules[{index}]") for index, each in enumerate(dicts)]
    rules = parse_rules(Grid("rules", [header, *([row.get(column, "") for column in header] for row in rows)]))
    if not rules:
        raise DqError("rules has no active rule, so there is nothing to check.")
    return rules


def _cells(typed: Mapping[str, object], where: str) -> dict[str, str]:
    """A key that went unread would change the result in silence, so each must be a column, and only one."""
    if not isinstance(typed, Mapping):
        raise DqError("rules must be a path, a Google Sheets URL or a list of dicts.")
    cells: dict[str, str] = {}
    for key, value in typed.items():
        column = next(iter(LAYOUT.positions([str(key)])), None)
        if column is None:
            raise DqError(
                f"{where}: {quoted(str(key))} is not a known column.{did_you_mean(str(key), LAYOUT.synonyms)}"
            )
        if column in cells:
            raise DqError(f"{where} has {column} twice.")
        if isinstance(value, Collection) and not isinstance(value, str):
            raise DqError(f"{where}: give {column} as the text that its cell would hold, such as a|b for two values.")
        # pandas gives NaN for a blank cell.
        cells[column] = "" if isinstance(value, float) and math.isnan(value) else cell_text(value)
    return cells
