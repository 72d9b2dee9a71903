"""Reads a Google Sheet into grids, with each cell as its editor sees it."""

import re
from collections.abc import Sequence
from itertools import zip_longest
from typing import Any

from gspread.utils import absolute_range_name

from dq_assets.model.timer import Timer
from dq_assets.rules.grid import Merge, Workbook, cell_text, fill_merged, percent_text
from dq_assets.rules.tabs import Rows, read_tabs
from dq_assets.services.sheets.client import SheetsClient
from dq_assets.settings import Settings

ZERO_PADDED = re.compile(r"0\d*([- ]\d+)*|\d+(-\d+)+", re.ASCII)


def read_google_sheet(settings: Settings, timer: Timer) -> Workbook:
    client = SheetsClient(settings, timer)
    merges = client.merges_by_tab()

    def read(titles: Sequence[str], most_rows: int | None) -> list[Rows]:
        ranges = [absolute_range_name(title, f"1:{most_rows}" if most_rows else None) for title in titles]
        # Unformatted numbers lack their percent sign and leading zeros, and formatted ones are rounded.
        exact, shown = client.values(ranges, "UNFORMATTED_VALUE"), client.values(ranges, "FORMATTED_VALUE")
        return [_rows(*tab) for tab in zip(exact, shown, (merges[title] for title in titles), strict=True)]

    return read_tabs(list(merges), settings.rules_tab, read)


def _rows(exact: list[list[Any]], shown: list[list[str]], merges: list[dict[str, int]]) -> Rows:
    rows = [
        [_text(value, text) for value, text in zip_longest(values, texts[: len(values)], fillvalue="")]
        for values, texts in zip_longest(exact, shown, fillvalue=list[Any]())
    ]
    height, width = len(rows), max(map(len, rows), default=0)
    # Google leaves out the index of a side that is unbounded.
    sides = {"startRowIndex": 0, "endRowIndex": height, "startColumnIndex": 0, "endColumnIndex": width}
    fill_merged(rows, (Merge(*(area.get(side, edge) for side, edge in sides.items())) for area in merges))
    return rows


def _text(value: object, shown: str) -> str:
    """Keeps the percent sign and leading zeros that a number is shown with, and never its rounding."""
    if isinstance(value, bool) or not isinstance(value, int | float):
        return cell_text(value)
    if "%" in shown:
        return f"{cell_text(value)}%" if _is_unscaled(value, shown) else percent_text(value)
    if ZERO_PADDED.fullmatch(shown) and int(re.sub(r"\D", "", shown)) == value:
        return shown
    return cell_text(value)


def _is_unscaled(number: float, shown: str) -> bool:
    """Whether the percent sign is only a label, as when the format `0"%"` shows 20 as 20%."""
    digits = re.search(r"\d*[.,]?\d+", shown)
    seen = float(digits[0].replace(",", ".")) if digits else 0
    return seen > 0 and abs(number) / 10 < seen < abs(number) * 10 <= 1000
