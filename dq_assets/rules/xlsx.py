"""Reads an Excel workbook into grids, with each cell as its editor sees it."""

import re
import warnings
from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import Any

from openpyxl import load_workbook
from openpyxl.cell.read_only import ReadOnlyCell
from openpyxl.utils.escape import unescape
from openpyxl.worksheet._reader import FORMULA_TAG, WorkSheetParser

from dq_assets.model.errors import DqError
from dq_assets.rules.grid import MOST_ROWS, NOT_CALCULATED, Merge, Workbook, cell_text, fill_merged, percent_text
from dq_assets.rules.tabs import Rows, read_tabs

# In a number format, these set a colour, a locale or spacing, and show no character.
UNSEEN = re.compile(r"\[[^\]]*\]|[_*].")
LITERAL = re.compile(r'"[^"]*"|\\.')
ZERO_PADDING = re.compile(r"0+([- ]0+)*")


class TabParser(WorkSheetParser):
    """openpyxl's own streaming parser. Its public readers either drop merges or hold every tab in memory."""

    def parse_cell(self, element: Any) -> dict[str, Any]:
        cell: dict[str, Any] = super().parse_cell(element)
        # A script that writes a formula stores no result. A formula whose result is empty text has the type "str".
        if cell["value"] is None and cell["data_type"] != "str" and element.find(FORMULA_TAG) is not None:
            cell["value"] = NOT_CALCULATED
        return cell


def read_xlsx(path: Path, tab: str) -> Workbook:
    # openpyxl warns of each feature that it could not save again, which does not matter to a reader.
    with path.open("rb") as file, warnings.catch_warnings(action="ignore", category=UserWarning):
        try:
            book = load_workbook(file, read_only=True, data_only=True, keep_links=False)
            return read_tabs([sheet.title for sheet in book.worksheets], tab, partial(_read, book))
        except DqError:
            raise
        except Exception:
            # openpyxl has no error of its own for a damaged file: zip, XML, key and type errors all come through.
            raise DqError(f"{path.name} is not an Excel workbook that can be opened. Save it again as .xlsx.") from None


def _read(book: Any, titles: Sequence[str], most_rows: int | None) -> list[Rows]:
    return [_rows(book, book[title], most_rows) for title in titles]


def _rows(book: Any, sheet: Any, most_rows: int | None) -> Rows:
    rows: Rows = []
    with sheet._get_source() as source:
        parser = TabParser(source, sheet._shared_strings, True, book.epoch, book._date_formats, book._timedelta_formats)
        for number, cells in parser.parse():
            if most_rows and number > most_rows:
                break
            if texts := {cell["column"]: _text(sheet, cell) for cell in cells if cell["value"] is not None}:
                rows.extend([] for _ in range(number - len(rows)))
                rows[number - 1] = [texts.get(column, "") for column in range(1, max(texts) + 1)]
            if len(rows) > MOST_ROWS:
                break
    areas = parser.merged_cells.mergeCell if parser.merged_cells else ()
    fill_merged(rows, (Merge(area.min_row - 1, area.max_row, area.min_col - 1, area.max_col) for area in areas))
    return rows


def _text(sheet: Any, cell: dict[str, Any]) -> str:
    value = cell["value"]
    if isinstance(value, str):
        return unescape(value)
    if cell["data_type"] == "n" and cell["style_id"]:
        return _number_text(value, ReadOnlyCell(sheet, **cell).number_format or "")
    return cell_text(value)


def _number_text(number: float, number_format: str) -> str:
    """Keeps a format's percent sign and leading zeros, and never its rounding."""
    pattern = UNSEEN.sub("", number_format).split(";")[0]
    if "%" in pattern:
        # A quoted or escaped percent sign is only a label, and does not multiply by a hundred.
        return percent_text(number) if "%" in LITERAL.sub("", pattern) else f"{cell_text(number)}%"
    pattern, digits = re.sub(r'["\\]', "", pattern).strip(), cell_text(number)
    if not (ZERO_PADDING.fullmatch(pattern) and digits.isdecimal()):
        return digits
    places = pattern.count("0")
    digits = digits.zfill(places)
    return digits[:-places] + pattern.replace("0", "{}").format(*digits[-places:])
