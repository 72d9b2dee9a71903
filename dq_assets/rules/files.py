"""Reads a CSV, TSV or xlsx file into grids."""

import csv
import io
from pathlib import Path

from dq_assets.model.errors import DqError
from dq_assets.rules.grid import HEADER_WITHIN_ROWS, Grid, Workbook, cell_text, choose_tabs
from dq_assets.rules.sheet import LAYOUT

LARGEST_FILE_MB = 20
SEPARATORS = ",;\t|"


def read_file(path: Path, tab: str) -> Workbook:
    suffix = path.suffix.lower()
    if suffix not in (".csv", ".tsv", ".txt", ".xlsx"):
        raise DqError(f"DQ_RULES must be a Google Sheets URL or a .csv, .tsv or .xlsx file, and {path.name} is not.")
    try:
        if path.stat().st_size > LARGEST_FILE_MB * 2**20:
            raise DqError(f"{path.name} is larger than {LARGEST_FILE_MB} MB.")
        return _read_xlsx(path, tab) if suffix == ".xlsx" else Workbook(_read_delimited(path))
    except OSError as error:
        raise DqError(f"Cannot read the rules in {path}: {error.strerror or 'it is not a readable file'}.") from None
    except UnicodeDecodeError:
        raise DqError(f'{path.name} is not UTF-8 text. Save it as "CSV UTF-8" or as .xlsx.') from None


def _read_delimited(path: Path) -> Grid:
    text = path.read_text(encoding="utf-8-sig")
    top = [line[:10_000] for line in text.split("\n", HEADER_WITHIN_ROWS)[:HEADER_WITHIN_ROWS]]
    separator = max(SEPARATORS, key=lambda mark: max(len(LAYOUT.positions(line.split(mark))) for line in top))
    rows: list[list[str]] = []
    try:
        # Strict, or a quote that is never closed would swallow the rules below it.
        rows.extend(csv.reader(io.StringIO(text), delimiter=separator, skipinitialspace=True, strict=True))
    except csv.Error as error:
        raise DqError(
            f"{path.name}, row {len(rows) + 1}: {error}. A quoted cell must end in a quote, with inner quotes doubled."
        ) from None
    return Grid(path.name, rows, is_delimited=True, decimal_comma=separator == ";")


def _read_xlsx(path: Path, tab: str) -> Workbook:
    from python_calamine import CalamineError, CalamineWorkbook

    def grid(title: str) -> Grid:
        rows = workbook.get_sheet_by_name(title, load_merged_cells=False).to_python(skip_empty_area=False)
        return Grid(f"Tab {title}", [[cell_text(cell) for cell in row] for row in rows])

    try:
        with CalamineWorkbook.from_path(path) as workbook:
            rules, *others = choose_tabs(workbook.sheet_names, tab)
            return Workbook(grid(rules), *(grid(title) if title else None for title in others))
    except CalamineError as error:
        raise DqError(f"{path.name} is not an Excel workbook that can be opened: {error}.") from None
