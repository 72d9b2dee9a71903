"""A tab as rows of text, whatever it came from, and the search for its header."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime, time
from functools import cached_property

from dq_assets.model.errors import DqError
from dq_assets.model.wording import did_you_mean, keyword, near_miss, quoted

HEADER_WITHIN_ROWS = 50
MOST_ROWS = 50_000
NEAR_MISS = 0.8
INVISIBLE = dict.fromkeys(map(ord, "\ufeff\u200b\x00"))


@dataclass(frozen=True)
class Grid:
    name: str
    rows: Sequence[Sequence[str]]
    is_delimited: bool = False
    """From a text file, where a row longer than the header means a separator that was not quoted."""
    decimal_comma: bool = False


@dataclass(frozen=True)
class Workbook:
    rules: Grid
    sources: Grid | None = None
    monitors: Grid | None = None


@dataclass(frozen=True)
class Layout:
    """The columns that a tab may have, each with the other words that people use for it."""

    synonyms: Mapping[str, tuple[str, ...]]
    required: tuple[str, ...]

    @cached_property
    def _keywords(self) -> dict[str, list[str]]:
        return {column: [keyword(name) for name in (column, *others)] for column, others in self.synonyms.items()}

    def positions(self, header: Sequence[str]) -> dict[str, list[int]]:
        words = [keyword(cell) for cell in header]
        found = {}
        for column, names in self._keywords.items():
            if name := next((name for name in names if name in words), None):
                found[column] = [index for index, word in enumerate(words) if word == name]
        return found

    def header_index(self, rows: Sequence[Sequence[str]]) -> int | None:
        """The row that names the most columns. A title may name one by chance."""
        counts = [len(self.positions(row)) for row in rows[:HEADER_WITHIN_ROWS]]
        return counts.index(max(counts)) if any(counts) else None


@dataclass(frozen=True)
class Record:
    row: int
    cells: Mapping[str, str]
    overflows: bool


@dataclass(frozen=True)
class Records:
    column_letters: Mapping[str, str]
    records: tuple[Record, ...]


def cell_text(value: object) -> str:
    """What a typed cell of a workbook would say in a CSV file."""
    if isinstance(value, bool):
        return str(value).upper()
    if isinstance(value, float):
        return str(int(value)) if value.is_integer() else f"{value:.15g}"
    if isinstance(value, datetime) and value.time() == time():
        return value.date().isoformat()
    return "" if value is None else str(value)


def choose_tabs(titles: Sequence[str], wanted: str) -> tuple[str, str | None, str | None]:
    """The titles of the rules tab, the sources tab and the monitors tab."""
    by_word = {keyword(title): title for title in reversed(titles)}
    sources, monitors = by_word.get("sources"), by_word.get("monitors")
    if wanted:
        if wanted in titles or keyword(wanted) in by_word:
            return wanted if wanted in titles else by_word[keyword(wanted)], sources, monitors
        raise DqError(f"The sheet has no tab {quoted(wanted)} (DQ_RULES_TAB).{did_you_mean(wanted, titles)}")
    others = [title for title in titles if title not in (sources, monitors)]
    rules = by_word.get("activerules") or by_word.get("rules") or (others[0] if len(others) == 1 else None)
    if rules is None:
        raise DqError(f"Name the tab of rules Rules, or set DQ_RULES_TAB to one of: {', '.join(titles)}.")
    return rules, sources, monitors


def read_records(grid: Grid, layout: Layout) -> Records:
    """The rows below the header, without the blank ones, comments and repeats of the header."""
    if len(grid.rows) > MOST_ROWS:
        raise DqError(f"{grid.name} has more than {MOST_ROWS:,} rows.")
    rows = [[cell.translate(INVISIBLE).strip() for cell in row] for row in grid.rows]
    if not any(map(any, rows)):
        return Records({}, ())
    start = layout.header_index(rows)
    if start is None:
        raise DqError(f"{grid.name} has no header row with {', '.join(layout.required)}.")
    positions = _checked_positions(grid.name, rows[start], start + 1, layout)
    letters = {column: column_letter(index) for column, index in positions.items()}
    return Records(letters, tuple(_records(rows, start, positions, grid.is_delimited)))


def _checked_positions(name: str, header: list[str], row: int, layout: Layout) -> dict[str, int]:
    found = layout.positions(header)
    for column, indexes in found.items():
        if len(indexes) > 1:
            raise DqError(f"{name} has {column} in both column {' and '.join(map(column_letter, indexes))}.")
    positions = {column: indexes[0] for column, indexes in found.items()}
    absent = {keyword(column): column for column in layout.synonyms if column not in positions}
    for index, cell in enumerate(header):
        # Ignoring a mistyped `threshold` or `filter` would change results in silence.
        if index not in positions.values() and (meant := near_miss(keyword(cell), absent, NEAR_MISS)):
            where = f"{name}, cell {column_letter(index)}{row}"
            raise DqError(f"{where}: {quoted(cell)} is not a known column. Did you mean {quoted(absent[meant])}?")
    if missing := [column for column in layout.required if column not in positions]:
        raise DqError(f"{name}, row {row}: the header lacks {' and '.join(missing)}.")
    return positions


def _records(rows: list[list[str]], start: int, positions: dict[str, int], is_delimited: bool) -> Iterator[Record]:
    header = rows[start]
    for number, row in enumerate(rows[start + 1 :], start=start + 2):
        filled = [cell for cell in row if cell]
        is_comment = bool(row) and row[0].startswith(("# ", "//"))
        if filled and not is_comment and filled != [cell for cell in header if cell]:
            cells = {column: row[index] if index < len(row) else "" for column, index in positions.items()}
            yield Record(number, cells, overflows=is_delimited and any(row[len(header) :]))


def column_letter(index: int) -> str:
    return (column_letter(index // 26 - 1) if index >= 26 else "") + chr(ord("A") + index % 26)
