"""Gives up a snapshot as soon as anyone waits for its locks, since the application would queue behind that waiter."""

import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Protocol

import psycopg
from psycopg.pq import TransactionStatus

from dq_assets.postgres.connection import LONGEST_UNWATCHED_SECONDS, Connection, Unreachable, connect
from dq_assets.postgres.helpers import CLOSING_SECONDS, start_thread
from dq_assets.settings import Settings

# Well under the default deadlock_timeout of a second, so that we give way before PostgreSQL picks a victim.
POLL_SECONDS = 0.2
RECONNECT_SECONDS = 2
# After this long without a poll, the snapshot's own connections poll between their statements.
OVERDUE_SECONDS = 1
# The server drops a connection that holds locks and stays silent for this long, as one of a frozen client does.
SILENCE_SECONDS = 7
LIMIT_SILENCE = f"SET LOCAL idle_in_transaction_session_timeout = '{SILENCE_SECONDS}s'"

# Within a transaction, pg_stat_activity repeats its first answer until that is cleared.
IS_BLOCKING = """
SELECT EXISTS (
    SELECT FROM pg_catalog.pg_locks waiting, pg_catalog.pg_stat_activity ours
    WHERE NOT waiting.granted AND ours.application_name = %s AND ours.pid = ANY (pg_blocking_pids(waiting.pid))
), pg_stat_clear_snapshot()"""
IS_ITSELF_BLOCKING = """
SELECT EXISTS (SELECT FROM pg_catalog.pg_locks WHERE NOT granted AND pg_backend_pid() = ANY (pg_blocking_pids(pid)))"""


class Reader(Protocol):
    """A connection that reads the snapshot. These methods are called from other threads."""

    def cancel(self) -> None: ...

    def tend(self) -> None: ...


class Watch:
    """What the threads and connections of one snapshot know about the sessions that wait for it."""

    def __init__(self, application_name: str) -> None:
        self.application_name = application_name
        self.must_stop = False
        self.unwatched_seconds = 0.0
        self.ended = threading.Event()
        self.wants_helpers = False
        self.wake = threading.Event()
        self._helpers_answered = threading.Event()
        self._readers: set[Reader] = set()

    @contextmanager
    def covering(self, reader: Reader) -> Iterator[None]:
        self._readers.add(reader)
        try:
            yield
        finally:
            self._readers.remove(reader)

    def record_poll(self, *, is_blocking: bool) -> None:
        self.unwatched_seconds = 0
        self.must_stop |= is_blocking

    def cancel_statements(self) -> None:
        for reader in self._readers.copy():
            reader.cancel()

    def admits_helpers(self) -> bool:
        """Waits until the watcher is sure of its connection, so that no helper takes the last one from it."""
        if not self.wants_helpers:
            self.wants_helpers = True
            self.wake.set()
        self._helpers_answered.wait()
        return not self.ended.is_set()

    def admit_helpers(self) -> None:
        self._helpers_answered.set()

    def end(self) -> None:
        for event in (self.ended, self.wake, self._helpers_answered):
            event.set()

    def supervise(self) -> None:
        """Runs in a thread apart from the watcher's, which a pooler can keep waiting for as long as it likes."""
        before = time.monotonic()
        with suppress(MemoryError):
            while not self.ended.wait(POLL_SECONDS):
                now = time.monotonic()
                # If this whole process was suspended, the watcher has not failed, and gets time to catch up.
                self.unwatched_seconds += min(now - before, OVERDUE_SECONDS)
                before = now
                if self.must_stop or self.unwatched_seconds > LONGEST_UNWATCHED_SECONDS:
                    self.cancel_statements()
                for reader in self._readers.copy():
                    reader.tend()


class LockWatcher:
    """Polls for waiting sessions on a connection of its own, which it opens when a snapshot first needs it.

    Snapshots that are open at the same time take turns on that connection.
    """

    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._connection: Connection | None = None
        self._in_use = threading.Lock()
        self._is_closed = False
        self._watches: set[Watch] = set()
        self._reserved_for: set[Watch] = set()

    def close(self) -> None:
        """Stops the snapshots that other threads still have open, since nothing would watch them.

        If a pooler still keeps a poll waiting, the polling thread closes the connection when it gets an answer.
        """
        self._is_closed = True
        for watch in self._watches.copy():
            watch.must_stop = True
            watch.cancel_statements()
        if self._in_use.acquire(timeout=CLOSING_SECONDS):
            self._release()

    def _release(self) -> None:
        if self._is_closed and self._connection:
            self._connection.close()
        self._in_use.release()

    @contextmanager
    def watching(self, application_name: str) -> Iterator[Watch]:
        watch = Watch(application_name)
        try:
            self._watches.add(watch)
            watch.must_stop |= self._is_closed
            start_thread(lambda: self._run(watch))
            yield watch
        finally:
            watch.end()
            self._watches.discard(watch)

    def _run(self, watch: Watch) -> None:
        watch.wake.wait(POLL_SECONDS)
        # Most snapshots of small tables are over by now, and never need the second thread.
        if not watch.ended.is_set():
            with suppress(MemoryError):
                start_thread(watch.supervise)
        while not watch.ended.is_set():
            if not self._in_use.acquire(timeout=POLL_SECONDS):
                continue
            try:
                has_polled = self._poll(watch)
            finally:
                self._release()
            if has_polled:
                (watch.ended if watch in self._reserved_for else watch.wake).wait(POLL_SECONDS)
            else:
                watch.ended.wait(RECONNECT_SECONDS)
        if watch in self._reserved_for:
            self._in_use.acquire()
            try:
                self._reserved_for.remove(watch)
                if not self._reserved_for:
                    self._end_transaction()
            finally:
                self._release()

    def _poll(self, watch: Watch) -> bool:
        """Returns whether it got an answer."""
        if self._is_closed:
            return False
        try:
            if self._connection is None or self._connection.closed:
                self._connection = connect(self._settings)
            if watch.wants_helpers:
                self._reserved_for.add(watch)
                if self._connection.info.transaction_status is TransactionStatus.IDLE:
                    # A transaction keeps a pooler from lending this connection to a helper.
                    self._connection.execute(f"BEGIN ISOLATION LEVEL READ COMMITTED READ ONLY; {LIMIT_SILENCE}")
                watch.admit_helpers()
            [(is_blocking, _)] = self._connection.execute(IS_BLOCKING, [watch.application_name])
            watch.record_poll(is_blocking=is_blocking)
            if is_blocking:
                watch.cancel_statements()
        except (Unreachable, psycopg.Error, MemoryError):
            self._end_transaction()
            return False
        return True

    def _end_transaction(self) -> None:
        if self._connection:
            with suppress(psycopg.Error, MemoryError):
                self._connection.rollback()
