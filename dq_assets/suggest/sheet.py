"""Writes suggestions as a sheet that `dq check` reads as it is: CSV, or xlsx with dropdowns."""

import csv
import io
from collections.abc import Iterable, Sequence
from dataclasses import asdict, dataclass
from pathlib import Path

from dq_assets.model import DEFAULT_WEIGHT, Severity
from dq_assets.model.errors import DqError
from dq_assets.rules.grid import MOST_ROWS, column_letter
from dq_assets.rules.types import TYPES

WIDTHS = {
    "source_table": 20,
    "field_name": 24,
    "rule_type": 18,
    "constraint": 36,
    "threshold": 12,
    "severity_weight": 18,
    "filter": 28,
    "min_severity": 15,
    "owner": 12,
    "active": 9,
    "notes": 110,
}
HEADER = list(WIDTHS)
CHOICES: dict[str, Sequence[str]] = {
    "rule_type": list(TYPES),
    "severity_weight": "12345",
    "min_severity": list(Severity),
    "active": ("yes", "no"),
}


@dataclass(frozen=True)
class Suggestion:
    source_table: str
    field_name: str
    rule_type: str
    constraint: str
    filter: str
    severity_weight: int = DEFAULT_WEIGHT
    notes: str = ""
    checked_row_count: int | None = None
    affected_row_count: int | None = None


def sheet_rows(suggestions: Iterable[Suggestion]) -> list[list[str]]:
    records = ({"active": "yes", **asdict(each)} for each in suggestions)
    return [HEADER, *([str(record.get(column, "")) for column in HEADER] for record in records)]


def as_csv(suggestions: Iterable[Suggestion]) -> str:
    text = io.StringIO()
    csv.writer(text, lineterminator="\n").writerows(sheet_rows(suggestions))
    return text.getvalue()


def refuse_unfit(path: Path) -> None:
    """Checks the output path before the suggestions are made, since making them may take minutes."""
    if path.suffix.lower() not in (".csv", ".xlsx"):
        raise DqError(f"--output must end in .csv or .xlsx, and {path.name} does not.")
    try:
        if path.exists():
            raise DqError(f"{path} exists, and is never overwritten. Choose another name.")
        if not path.parent.is_dir():
            raise DqError(f"There is no folder {path.parent}.")
    except OSError as error:
        raise _unwritable(path, error) from None


def write_sheet(suggestions: Iterable[Suggestion], path: Path) -> None:
    # Without the byte order mark, Excel reads a CSV file in the local code page.
    content = _as_xlsx(suggestions) if path.suffix.lower() == ".xlsx" else as_csv(suggestions).encode("utf-8-sig")
    try:
        with path.open("xb") as file:
            file.write(content)
    except OSError as error:
        raise _unwritable(path, error) from None


def _unwritable(path: Path, error: OSError) -> DqError:
    return DqError(f"Cannot write {path}: {error.strerror}.")


def _as_xlsx(suggestions: Iterable[Suggestion]) -> bytes:
    from openpyxl import Workbook
    from openpyxl.styles import Font
    from openpyxl.worksheet.datavalidation import DataValidation

    workbook = Workbook()
    tab = workbook.worksheets[0]
    tab.title, tab.freeze_panes = "Rules", "A2"
    # As Text, a cell keeps what is typed into it later too: `1-5` does not become a date, nor `-5..5` a formula.
    for number, row in enumerate(sheet_rows(suggestions), start=1):
        for position, text in enumerate(row, start=1):
            cell = tab.cell(number, position, text or None)
            cell.number_format, cell.font = "@", Font(bold=number == 1)
    for index, (column, width) in enumerate(WIDTHS.items()):
        letter = column_letter(index)
        tab.column_dimensions[letter].width = width
        tab.column_dimensions[letter].number_format = "@"
        if column in CHOICES:
            dropdown = DataValidation(type="list", formula1=f'"{",".join(CHOICES[column])}"', allow_blank=True)
            dropdown.add(f"{letter}2:{letter}{MOST_ROWS}")
            tab.add_data_validation(dropdown)
    content = io.BytesIO()
    workbook.save(content)
    return content.getvalue()
