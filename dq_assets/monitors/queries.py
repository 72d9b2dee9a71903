"""Runs a monitor's or a model's query behind the same guard as a rule's, and fails without quoting a row."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import psycopg

from dq_assets.model import LONGEST_SAMPLE
from dq_assets.model.errors import DqError
from dq_assets.model.wording import one_line, shorten
from dq_assets.postgres.connection import cause_of, refuse_stale_replica
from dq_assets.postgres.guard import FreeSql, guard_query
from dq_assets.postgres.quoting import parsed_only
from dq_assets.postgres.session import Interrupted, Session, Snapshot
from dq_assets.settings import Settings

SYNTAX_OR_NAME = "42"


@contextmanager
def looking(settings: Settings) -> Iterator[Session]:
    try:
        with Session(settings) as session:
            refuse_stale_replica(session.connection, settings)
            yield session
    except Interrupted as error:
        raise DqError(f"The query was interrupted: {error}.") from None
    except psycopg.Error as error:
        raise DqError(f"The query failed: {cause_of(error)}.") from None


def select_from(session: Session, columns: str, query: FreeSql, limit: int = 1) -> list[tuple[Any, ...]]:
    """`columns` is our own SQL over the query's rows, which it knows as `dq_found`."""
    sql = f"SELECT {columns} FROM {query.sql} AS dq_found LIMIT {limit}"
    with session.snapshot(query.tables) as snapshot:
        _parse(snapshot, sql)
        return snapshot.query(sql, has_free_sql=True)


def rows_of(session: Session, text: str, limit: int, longest: int = LONGEST_SAMPLE) -> tuple[int, list[str]]:
    """How many rows a query returns, and the first of them as JSON."""
    columns = f"count(*) OVER (), left(to_json(dq_found.*)::text, {longest})"
    found = select_from(session, columns, guard_query(text, session.catalog), limit)
    return found[0][0] if found else 0, [row for _, row in found]


def _parse(snapshot: Snapshot, sql: str) -> None:
    try:
        snapshot.query(parsed_only(sql), has_free_sql=True)
    except psycopg.Error as error:
        if not (error.sqlstate or "").startswith(SYNTAX_OR_NAME) or not error.diag.statement_position:
            raise
        raise DqError(f"PostgreSQL says: {shorten(one_line(error.diag.message_primary or ''), 300)}.") from None
