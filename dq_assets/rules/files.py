"""Reads a CSV, TSV or xlsx file into grids."""

import csv
import io
from pathlib import Path

from dq_assets.model.errors import DqError
from dq_assets.rules.grid import HEADER_WITHIN_ROWS, Grid, Workbook
from dq_assets.rules.sheet import LAYOUT

LARGEST_FILE_MB = 20
SEPARATORS = ",;\t|"


def read_file(path: Path, tab: str, origin: str = "DQ_RULES") -> Workbook:
    """`origin` is the setting or option that named the file, which errors blame."""
    suffix = path.suffix.lower()
    if suffix not in (".csv", ".tsv", ".txt", ".xlsx"):
        raise DqError(f"{origin} must be a Google Sheets URL or a .csv, .tsv or .xlsx file, and {path.name} is not.")
    try:
        if path.stat().st_size > LARGEST_FILE_MB * 2**20:
            raise DqError(f"{path.name} is larger than {LARGEST_FILE_MB} MB.")
        if suffix == ".xlsx":
            from dq_assets.rules.xlsx import read_xlsx  # openpyxl is slow to import.

            return read_xlsx(path, tab)
        return Workbook(_read_delimited(path))
    except OSError as error:
        reason = error.strerror or "it is not a readable file"
        raise DqError(f"Cannot read the rules in {path} ({origin}): {reason}.") from None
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
