"""A table and its columns as the catalog describes them, with the SQL to read a column of any type."""

import unicodedata
from collections.abc import Iterable
from dataclasses import dataclass
from enum import Enum, auto
from functools import cached_property

from dq_assets.model.errors import DqError
from dq_assets.model.wording import did_you_mean, quoted
from dq_assets.postgres.quoting import identifier


class Kind(Enum):
    """The families of types that rules treat differently. A domain counts as its base type."""

    TEXT = auto()
    INTEGER = auto()
    DECIMAL = auto()
    FLOAT = auto()
    MONEY = auto()
    DATE = auto()
    TIMESTAMP = auto()
    TIMESTAMPTZ = auto()
    CLOCK = auto()
    """Times of day and intervals."""
    UUID = auto()
    ENUM = auto()
    COMPARABLE = auto()
    """Anything else that has its own equality."""
    COMPOSITE = auto()
    OPAQUE = auto()
    """Compared as text, for lack of an equality that can be relied on: json, xml, geometry, arrays."""


NUMBERS = (Kind.INTEGER, Kind.DECIMAL, Kind.FLOAT, Kind.MONEY)
MOMENTS = (Kind.DATE, Kind.TIMESTAMP, Kind.TIMESTAMPTZ)


@dataclass(frozen=True)
class Column:
    name: str
    type_name: str
    """The base type, as SQL."""
    kind: Kind
    collation: str | None
    """As SQL. None for the database's default."""
    is_deterministic: bool
    is_readable: bool
    declared_type: str
    """As the table declares it, with its length or precision."""

    @cached_property
    def sql(self) -> str:
        return identifier(self.name)

    @property
    def is_null(self) -> str:
        # On a composite value, IS NULL would test its fields.
        return f"{self.sql} IS NOT DISTINCT FROM NULL" if self.kind is Kind.COMPOSITE else f"{self.sql} IS NULL"

    @property
    def is_not_null(self) -> str:
        return f"{self.sql} IS DISTINCT FROM NULL" if self.kind is Kind.COMPOSITE else f"{self.sql} IS NOT NULL"

    @property
    def is_plain_text(self) -> bool:
        """Two values are equal only if their bytes are."""
        return self.type_name in ("text", "character varying") and self.is_deterministic

    @property
    def text(self) -> str:
        """The value as plain text that a regex can be run on."""
        if self.type_name == "inet":
            return f"abbrev({self.sql})"
        text = self.sql if self.type_name in ("text", "character varying") else f"{self.sql}::text"
        return text if self.is_deterministic else f'{text} COLLATE "default"'

    @property
    def comparable(self) -> str:
        """The value in a form that can be grouped and joined on."""
        return f"{self.sql}::text" if self.kind in (Kind.COMPOSITE, Kind.OPAQUE) else self.sql


@dataclass(frozen=True)
class Table:
    """A table, view, materialized view, partitioned table or foreign table."""

    schema: str
    name: str
    label: str
    """How it is shown: with its schema only where the search path would not find it."""
    relkind: str
    is_readable: bool
    """The role may read every column."""
    columns: tuple[Column, ...]
    primary_key: tuple[str, ...]
    unique_columns: tuple[str, ...]

    @cached_property
    def sql(self) -> str:
        return identifier(self.schema, self.name)

    @cached_property
    def alias(self) -> str:
        return identifier(self.name)

    @cached_property
    def by_name(self) -> dict[str, Column]:
        return {column.name: column for column in self.columns}

    @property
    def can_be_locked(self) -> bool:
        return self.is_readable and self.relkind in "rpv"

    @property
    def has_addresses(self) -> bool:
        return self.is_readable and self.relkind in "rpm"

    def column(self, typed: str) -> Column:
        name = match_name(typed, self.by_name)
        if name is None:
            raise DqError(f"{self.label} has no column {quoted(typed)}.{did_you_mean(typed, self.by_name)}")
        return self.by_name[name]

    def column_list(self, typed: str) -> tuple[Column, ...]:
        """The columns of `a, b`, unless one column has that very name."""
        if match_name(typed, self.by_name):
            return (self.column(typed),)
        return tuple(self.column(part.strip()) for part in typed.split(","))


def match_name(typed: str, names: Iterable[str]) -> str | None:
    """A name matches as typed, else without SQL's quotes, else ignoring case if that is unambiguous."""
    names = list(names)
    unquoted = typed.replace('"', "")
    for spelling in (typed, unquoted):
        if spelling in names:
            return spelling
    matches = [name for name in names if folded(name) == folded(typed)]
    if len(matches) > 1:
        raise DqError(f"{quoted(typed)} could be {' or '.join(map(quoted, matches))}. Type it in the same letter case.")
    return matches[0] if matches else None


def folded(name: str) -> str:
    return unicodedata.normalize("NFC", name).replace('"', "").casefold().strip()
