"""Runs jobs on small tables side by side, each on one of a session's connections and on a snapshot of its own."""

import threading
from collections.abc import Callable, Mapping
from contextlib import suppress
from functools import partial
from typing import TypeVar

import psycopg

from dq_assets.postgres.catalog import Catalog
from dq_assets.postgres.connection import Connection
from dq_assets.postgres.helpers import Helper, Jobs, Task, start_thread
from dq_assets.postgres.session import Session

T = TypeVar("T")

# How long the lock watcher keeps its place in a pool while nothing shows that the pool has another.
ANSWER_SECONDS = 2


class Postponed(Exception):
    """The job's snapshot was lost. It can be tried again when the session has its connections to itself."""


class Lane(Session):
    """One of a session's connections, on loan. It shares the session's lock watcher, and has no helpers."""

    reads_small_tables = True

    def __init__(self, lender: Session, catalog: Catalog, connection: Connection) -> None:
        self.settings, self.connection, self.lock_watcher = lender.settings, connection, lender.lock_watcher
        self.can_check_client = lender.can_check_client
        self.catalog = catalog.through(self.query)

    def start_over(self) -> None:
        raise Postponed

    def start_helpers(self) -> list[Helper]:
        return []


def side_by_side(session: Session, jobs: Mapping[str, Callable[[Session], T]]) -> dict[str, T]:
    """Returns the results by name, leaving out each job that lost its snapshot or found no connection to run on."""
    done: dict[str, T] = {}

    def run(name: str, lane: Lane) -> None:
        with suppress(Postponed):
            done[name] = jobs[name](lane)

    queue, has_answered = Jobs([partial(run, name) for name in jobs]), threading.Event()
    catalog = session.catalog
    first = Lane(session, catalog, session.connection)

    def assist(connection: Connection) -> None:
        with suppress(psycopg.Error):
            # A pooler accepts more connections than it can serve, and no job may wait for one of those.
            connection.execute("SELECT")
            has_answered.set()
            if not reservation.ended.is_set():
                queue.work(Lane(session, catalog, connection), lambda: not connection.closed)

    def give_up_unless_answered() -> None:
        """Between two snapshots, the watcher can take the only place that a pool has."""
        if reservation.admits_helpers() and not has_answered.wait(ANSWER_SECONDS):
            reservation.end()

    # No connection has this name, so the watch does nothing but keep the watcher's connection from the helpers.
    with session.lock_watcher.watching("dq-assets lanes") as reservation:
        try:
            if helpers := session.start_helpers()[: len(jobs) - 1]:
                start_thread(give_up_unless_answered)
            for helper in helpers:
                helper.submit(Task(lambda: reservation.admits_helpers() and bool(queue.waiting), assist))
            queue.work(first, lambda: not first.connection.closed)
            queue.results()
        finally:
            queue.waiting.clear()
    return done
