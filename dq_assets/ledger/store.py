"""Reads and writes typed values as the rows of a table."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import is_dataclass
from functools import cache
from typing import Any, Generic, TypeVar

import sqlalchemy as sa
from more_itertools import chunked
from pydantic import TypeAdapter

from dq_assets.ledger import schema
from dq_assets.ledger.database import Database

T = TypeVar("T")
# Databases limit the parameters of one statement.
KEYS_A_QUERY = 5000


@cache
def codec(kind: Any) -> TypeAdapter[Any]:
    return TypeAdapter(kind)


def row_of(value: Any, table: sa.Table) -> dict[str, Any]:
    """A dataclass's fields, for the columns of the same names. Nested values go into JSON columns."""
    kind: Any = type(value)
    plain, nested = _columns_of(kind, table)
    row = {name: getattr(value, name) for name in plain}
    return row | codec(kind).dump_python(value, mode="json", include=nested) if nested else row


@cache
def _columns_of(kind: Any, table: sa.Table) -> tuple[list[str], set[str]]:
    """The plain columns that a dataclass fills, and the JSON ones."""
    own = [column for column in table.c if column.name in kind.__dataclass_fields__ or hasattr(kind, column.name)]
    return [column.name for column in own], {column.name for column in table.c if isinstance(column.type, sa.JSON)}


def values_of(kind: type[T], rows: Sequence[sa.Row[Any]]) -> list[T]:
    names, validate = rows[0]._fields if rows else (), codec(kind).validator.validate_python  # type: ignore[arg-type]
    return [validate(dict(zip(names, row, strict=True))) for row in rows]


class Store(Generic[T]):
    """A table's values by its last key column. `scope` fixes the other key columns.

    A dataclass has a column for each field. Any other value fills the table's last column.
    """

    def __init__(self, database: Database, table: sa.Table, kind: type[T], /, **scope: str) -> None:
        self._database, self._table, self._kind, self._scope = database, table, kind, scope
        self._key = list(table.primary_key)[-1]
        self._in_scope = [table.c[name] == value for name, value in scope.items()]

    def get(self, key: str) -> T | None:
        return self.where(self._key == key).get(key)

    def many(self, keys: Iterable[str]) -> dict[str, T]:
        return {
            key: value
            for batch in chunked(keys, KEYS_A_QUERY)
            for key, value in self.where(self._key.in_(batch)).items()
        }

    def all(self) -> dict[str, T]:
        return self.where()

    def where(self, *conditions: sa.ColumnElement[bool]) -> dict[str, T]:
        rows = self._database.rows(sa.select(self._table).where(*self._in_scope, *conditions))
        return dict(zip((getattr(row, self._key.name) for row in rows), self._read(rows), strict=True))

    def put(self, key: str, value: T) -> None:
        self.put_many({key: value})

    def put_many(self, values: Mapping[str, T]) -> None:
        self._database.upsert(self._table, [self._row(key, value) for key, value in values.items()])

    def add(self, key: str, value: T) -> bool:
        """Stores the value only if the key is new, and says whether it was."""
        return self._database.insert_if_absent(self._table, self._row(key, value))

    def remove(self, *keys: str) -> None:
        for batch in chunked(keys, KEYS_A_QUERY):
            self.remove_where(self._key.in_(batch))

    def remove_where(self, *conditions: sa.ColumnElement[bool]) -> None:
        self._database.execute(self._table.delete().where(*self._in_scope, *conditions))

    def _row(self, key: str, value: T) -> dict[str, Any]:
        return {**self._columns(value), **self._scope, self._key.name: key}

    def _columns(self, value: T) -> dict[str, Any]:
        return row_of(value, self._table) if is_dataclass(value) else {self._table.c.keys()[-1]: value}

    def _read(self, rows: Sequence[sa.Row[Any]]) -> list[T]:
        return values_of(self._kind, rows) if is_dataclass(self._kind) else [row[-1] for row in rows]


class DocumentStore(Store[T]):
    """For values that are only ever read whole and by name. Each is kept as one JSON text."""

    def __init__(self, database: Database, name: str, kind: type[T]) -> None:
        super().__init__(database, schema.documents, kind, kind=name)
        self._codec: TypeAdapter[T] = codec(kind)  # type: ignore[arg-type]

    def _columns(self, value: T) -> dict[str, Any]:
        return {"document": self._codec.dump_json(value).decode()}

    def _read(self, rows: Sequence[sa.Row[Any]]) -> list[T]:
        return [self._codec.validate_json(row.document) for row in rows]
