"""Reads a repeatable sample of a table, as text, and tells real values from those that stand for none."""

import re
from collections import Counter
from dataclasses import dataclass
from functools import cached_property

from dq_assets.postgres.quoting import literal
from dq_assets.postgres.session import Snapshot
from dq_assets.postgres.tables import NUMBERS, Column, Kind, Table
from dq_assets.rules.types.pii import KINDS
from dq_assets.rules.values import NUMBER
from dq_assets.suggest import names

SAMPLE_ROWS = 20_000
SAMPLE_CELLS = 1_000_000
LONGEST_VALUE = 300
HASHES = 2**31
LEAST_PADDED = 0.05

MARKERS = frozenset(("n/a", "#n/a", "n.a.", "null", "(null)", "\\n", "nan", "undefined", "?", "??", "???", "--", "---"))
# These may be meant: a discount of `none`, a blood group's `-`, Namibia's `NA`.
VAGUE_MARKERS = frozenset(("none", "unknown", "missing", "empty", "blank", "nil", "na", "tbd", "not available", "-"))
PERSONAL_DATA = re.compile("|".join(pattern for _, pattern in KINDS.values()))
FULL_NAME = re.compile(r"[^\W\d_a-z][^\W\d_A-Z]*\.?(?:,? [^\W\d_a-z][\w'.-]*){1,3}")

REQUIRED = "SELECT attname FROM pg_catalog.pg_attribute WHERE attrelid = {table}::regclass AND attnotnull"


def folded(value: str) -> str:
    return value.strip().lower()


@dataclass(frozen=True, eq=False)
class Field:
    """One column of the sample."""

    column: Column
    cells: tuple[str | None, ...]
    """The sampled values, in the order in which the table stores them."""
    is_required: bool
    """Whether the database enforces NOT NULL."""

    @property
    def name(self) -> str:
        return self.column.name

    @cached_property
    def placeholders(self) -> Counter[str]:
        """Blanks and markers, as they are spelled."""
        if self.column.kind is not Kind.TEXT:
            return Counter()
        nothing = MARKERS | VAGUE_MARKERS | {""}
        return Counter(cell for cell in self.cells if cell is not None and folded(cell) in nothing)

    @cached_property
    def real(self) -> list[str | None]:
        """The cells, with None for placeholders too."""
        return [None if cell in self.placeholders else cell for cell in self.cells]

    @cached_property
    def values(self) -> list[str]:
        return [cell for cell in self.real if cell is not None]

    @cached_property
    def counts(self) -> Counter[str]:
        return Counter(self.values)

    @property
    def filter(self) -> str:
        """Leaves placeholders to the `blank` rule, so that one fault is not two issues."""
        listed = ", ".join(literal(each) for each in sorted(self.placeholders) if each.isprintable())
        return f"{self.column.sql} NOT IN ({listed})" if listed else ""

    def share_matching(self, regex: str) -> float:
        matches = re.compile(regex).fullmatch
        return sum(count for value, count in self.counts.items() if matches(value)) / max(len(self.values), 1)

    @cached_property
    def is_code(self) -> bool:
        """Its digits have a fixed width, unlike those of an amount or a counter."""
        return names.mentions(self.name, names.CONTACT) or self.share_matching("0[0-9]+") >= LEAST_PADDED

    @cached_property
    def is_measure(self) -> bool:
        is_numeric = self.column.kind in NUMBERS or self.share_matching(NUMBER) > 0.5
        return is_numeric and not names.is_identifier(self.name) and not self.is_code

    @cached_property
    def may_be_personal(self) -> bool:
        """In doubt the answer is yes, which at worst loses a rule that would have quoted the column's values."""
        common = [value for value, _ in self.counts.most_common(100)]
        full_names = sum(FULL_NAME.fullmatch(value) is not None for value in common)
        return (
            names.is_personal(self.name)
            or any(PERSONAL_DATA.search(value) for value in common)
            or (full_names >= len(common) / 2 and not names.ends_in(self.name, names.CATEGORY))
        )


@dataclass(frozen=True)
class Profile:
    table: Table
    row_count: int
    fields: tuple[Field, ...]

    @property
    def sample_size(self) -> int:
        return len(self.fields[0].cells) if self.fields else 0


def is_usable(column: Column) -> bool:
    return column.is_readable and column.name.isprintable()


def read_profile(table: Table, snapshot: Snapshot) -> Profile:
    columns = list(filter(is_usable, table.columns))
    [(row_count,)] = snapshot.query(f"SELECT count(*) FROM {table.sql}")
    if not columns or not row_count:
        return Profile(table, row_count, ())
    share = min(SAMPLE_ROWS, SAMPLE_CELLS // len(columns)) / row_count
    # A hash of the row's position works on views too, is the same each time, and follows no cycle in the data.
    rows = snapshot.query(
        f"SELECT {', '.join(map(_cell_sql, columns))} "
        f"FROM (SELECT {', '.join(column.sql for column in columns)}, row_number() OVER () AS dq_position "
        f"FROM {table.sql}) AS dq_rows WHERE hashint8(dq_position) & {HASHES - 1} < {int(share * HASHES)}"
    )
    required = {name for (name,) in snapshot.query(REQUIRED.format(table=literal(table.sql)))}
    fields = (
        Field(column, tuple(row[index] for row in rows), column.name in required)
        for index, column in enumerate(columns)
    )
    return Profile(table, row_count, tuple(fields))


def _cell_sql(column: Column) -> str:
    return f"left({column.text}, {LONGEST_VALUE})"
