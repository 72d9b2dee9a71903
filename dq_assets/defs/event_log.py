"""Dagster's event log in SQLite, for a command that stores a hundred events and exits."""

from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from functools import partial
from sqlite3 import Connection
from typing import Any, Self

import sqlalchemy as sa
from dagster._core.storage.event_log.sqlite.sqlite_event_log import INDEX_SHARD_NAME, SqliteEventLogStorage

BUSY_SECONDS = 30

Connecting = AbstractContextManager[sa.Connection]


class KeptOpenEventLog(SqliteEventLogStorage):
    """Uses the same files as Dagster's own, which for each event opens them, compiles its SQL and checkpoints."""

    def __init__(self, base_dir: str, inst_data: Any = None) -> None:
        self._engines: dict[str, sa.Engine] = {}
        self._tables_seen: set[str] = set()
        super().__init__(base_dir, inst_data)

    @classmethod
    def from_config_value(cls, inst_data: Any, config_value: Any) -> Self:
        return cls(inst_data=inst_data, **config_value)

    def run_connection(self, run_id: str | None = None) -> Connecting:
        return self._kept_open(str(run_id), partial(super().run_connection, run_id))

    def index_connection(self) -> Connecting:
        return self._kept_open(INDEX_SHARD_NAME, super().index_connection)

    def has_table(self, table_name: str) -> bool:
        """Dagster asks this for each check that it stores."""
        if table_name not in self._tables_seen and super().has_table(table_name):
            self._tables_seen.add(table_name)
        return table_name in self._tables_seen

    def dispose(self) -> None:
        for engine in self._engines.values():
            engine.dispose()
        super().dispose()

    @contextmanager
    def _kept_open(self, shard: str, dagsters_own: Callable[[], Connecting]) -> Iterator[sa.Connection]:
        if shard not in self._engines:
            # Dagster creates the file's tables as it first connects.
            with dagsters_own():
                url = self.conn_string_for_shard(shard)
            self._engines[shard] = sa.create_engine(url, connect_args={"timeout": BUSY_SECONDS})
            sa.event.listen(self._engines[shard], "connect", _sync_at_checkpoints)
        with self._engines[shard].begin() as connection:
            yield connection


def _sync_at_checkpoints(connection: Connection, _: object) -> None:
    """Dagster's files have a write-ahead log, so a power cut can lose the last events but damages nothing."""
    connection.execute("PRAGMA synchronous = NORMAL")
