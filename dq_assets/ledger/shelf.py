"""Typed documents kept in the ledger by name."""

from collections.abc import Iterable, Mapping
from contextlib import AbstractContextManager, nullcontext
from functools import cache
from typing import Any, Generic, TypeVar

import sqlalchemy as sa
from pydantic import TypeAdapter

from dq_assets.ledger.database import Database
from dq_assets.ledger.schema import documents

T = TypeVar("T")
NAMES_A_QUERY = 5000


@cache
def codec(kind: Any) -> TypeAdapter[Any]:
    return TypeAdapter(kind)


class Shelf(Generic[T]):
    def __init__(self, database: Database, name: str, kind: type[T]) -> None:
        self._database = database
        self._name = name
        self._codec: TypeAdapter[T] = codec(kind)  # type: ignore[arg-type]
        self._own = documents.c.shelf == name

    def get(self, name: str) -> T | None:
        return self.many([name]).get(name)

    def many(self, names: Iterable[str]) -> dict[str, T]:
        found: dict[str, T] = {}
        for batch in batches(list(names)):
            found |= self._select(documents.c.name.in_(batch))
        return found

    def all(self) -> dict[str, T]:
        return self._select(sa.true())

    def put(self, name: str, value: T) -> None:
        self.put_many({name: value})

    def put_many(self, values: Mapping[str, T], connection: sa.Connection | None = None) -> None:
        """With a connection, as part of its transaction."""
        rows = [
            {"shelf": self._name, "name": name, "document": self._codec.dump_json(value).decode()}
            for name, value in values.items()
        ]
        if rows:
            with self._within(connection) as transaction:
                self._database.upsert(transaction, documents, rows)

    def remove(self, *names: str, connection: sa.Connection | None = None) -> None:
        for batch in batches(list(names)):
            with self._within(connection) as transaction:
                transaction.execute(documents.delete().where(self._own, documents.c.name.in_(batch)))

    def clear(self) -> None:
        with self._within(None) as transaction:
            transaction.execute(documents.delete().where(self._own))

    def _within(self, connection: sa.Connection | None) -> AbstractContextManager[sa.Connection]:
        return nullcontext(connection) if connection else self._database.transaction()

    def _select(self, condition: sa.ColumnElement[bool]) -> dict[str, T]:
        rows = self._database.rows(sa.select(documents.c.name, documents.c.document).where(self._own, condition))
        return {name: self._codec.validate_json(document) for name, document in rows}


def batches(items: list[T], size: int = NAMES_A_QUERY) -> list[list[T]]:
    return [items[start : start + size] for start in range(0, len(items), size)]
