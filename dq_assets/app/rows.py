"""Failing rows as a file for a spreadsheet."""

import csv
from collections.abc import Iterable, Sequence
from itertools import chain
from typing import IO

from dq_assets.scan.rows import spreadsheet_safe

Row = Sequence[str | None]


def write_spreadsheet(file: IO[str], header: Row, rows: Iterable[Row]) -> None:
    """CSV in which no cell runs as a formula. By the byte-order mark, Excel knows that it is UTF-8."""
    file.write("\N{ZERO WIDTH NO-BREAK SPACE}")
    csv.writer(file).writerows(map(spreadsheet_safe, chain([header], rows)))
