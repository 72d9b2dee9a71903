"""Runs work on a snapshot again when the snapshot was lost."""

import time
from collections.abc import Callable
from typing import TypeVar

import psycopg

from dq_assets.postgres.session import Session
from dq_assets.postgres.snapshot import GaveWay, Interrupted, TableChanged

T = TypeVar("T")

PAUSES_AFTER_LOSS = (1.0,)
PAUSES_AFTER_GIVING_WAY = (0.5, 1.0, 2.0, 4.0, 8.0)
PAUSES_AFTER_CHANGE = (0.0, 0.5, 1.0)


def with_retries(session: Session, attempt: Callable[[bool], T]) -> T:
    """`attempt` must plan afresh each time. Its argument tells it to do without helpers, after a lost connection."""
    losses, give_ways, changes = map(iter, (PAUSES_AFTER_LOSS, PAUSES_AFTER_GIVING_WAY, PAUSES_AFTER_CHANGE))
    must_start_over, alone = session.connection.closed, False
    while True:
        try:
            if must_start_over:
                session.start_over()
            return attempt(alone)
        except (psycopg.errors.LockNotAvailable, psycopg.errors.QueryCanceled):
            raise
        except (Interrupted, psycopg.OperationalError, psycopg.errors.UndefinedTable) as error:
            has_changed = isinstance(error, TableChanged | psycopg.errors.UndefinedTable)
            pauses = changes if has_changed else give_ways if isinstance(error, GaveWay) else losses
            if (pause := next(pauses, None)) is None:
                raise
            time.sleep(pause)
            must_start_over, alone = True, alone or pauses is losses
