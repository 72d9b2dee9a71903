"""Where the ledger lives: SQLite or PostgreSQL, its migrations, and locks that a killed process lets go of."""

import zlib
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import sqlalchemy as sa
from filelock import BaseFileLock, FileLock, Timeout
from sqlalchemy.dialects import postgresql, sqlite

from dq_assets.ledger.schema import REVISION, VERSION_TABLE
from dq_assets.model.errors import DqError
from dq_assets.model.wording import one_line
from dq_assets.postgres.connection import connect_to
from dq_assets.settings import Settings

SQLITE_BUSY_SECONDS = 60


class LedgerError(DqError):
    pass


class Database:
    def __init__(self, settings: Settings) -> None:
        self._file = settings.ledger_file
        if self._file:
            try:
                self._file.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
            except OSError as error:
                raise LedgerError(f"Cannot make the folder {self._file.parent}: {error.strerror}.") from None
            url = sa.URL.create("sqlite", database=str(self._file))
            self.engine = sa.create_engine(url, connect_args={"timeout": SQLITE_BUSY_SECONDS})
        else:
            self.engine = sa.create_engine(
                "postgresql+psycopg://",
                creator=lambda: connect_to(settings.ledger_url, "DQ_LEDGER_URL", autocommit=False),
                pool_pre_ping=True,
            )
        if self._revision() != REVISION:
            self._migrate()

    @contextmanager
    def transaction(self) -> Iterator[sa.Connection]:
        try:
            with self.engine.begin() as connection:
                yield connection
        except sa.exc.DBAPIError as error:
            # SQLAlchemy's own text repeats the statement's values.
            reason = one_line(str(error.orig).partition("\n")[0])
            raise LedgerError(f"Cannot use the ledger in {self._file or 'DQ_LEDGER_URL'}: {reason}.") from None

    def rows(self, query: sa.Executable) -> Sequence[Any]:
        with self.transaction() as connection:
            return connection.execute(query).all()

    def upsert(self, connection: sa.Connection, table: sa.Table, rows: Sequence[dict[str, Any]]) -> None:
        if rows:
            insert = sqlite.insert(table) if self._file else postgresql.insert(table)
            changes = {name: insert.excluded[name] for name in rows[0]}
            connection.execute(insert.on_conflict_do_update(index_elements=list(table.primary_key), set_=changes), rows)

    @contextmanager
    def lock(self, name: str) -> Iterator[None]:
        """Waits for its turn, across threads, processes and, on PostgreSQL, machines."""
        if self._file:
            with self._file_lock(name):
                yield
        else:
            with self.transaction() as connection:
                connection.execute(sa.text("SET LOCAL idle_in_transaction_session_timeout = 0"))
                connection.execute(sa.select(sa.func.pg_advisory_xact_lock(_lock_number(name))))
                yield

    def is_locked(self, name: str) -> bool:
        if not self._file:
            return not self.rows(sa.select(sa.func.pg_try_advisory_xact_lock(_lock_number(name))))[0][0]
        try:
            with self._file_lock(name).acquire(blocking=False):
                return False
        except Timeout:
            return True

    def _file_lock(self, name: str) -> BaseFileLock:
        return FileLock(f"{self._file}.{name}.lock")

    def _revision(self) -> str | None:
        with self.transaction() as connection:
            if not sa.inspect(connection).has_table(VERSION_TABLE):
                return None
            return connection.scalar(sa.text(f"SELECT version_num FROM {VERSION_TABLE}"))  # type: ignore[no-any-return]

    def _migrate(self) -> None:
        from alembic import command, config

        with self.lock("migration"):
            if (self._revision() or "") > REVISION:
                raise LedgerError("A newer release of dq-assets wrote this ledger. Upgrade to open it.")
            with self.transaction() as connection:
                if self._file:
                    connection.exec_driver_sql("PRAGMA journal_mode = WAL")
                    # sqlite3 starts no transaction for DDL, and half a migration could not be run again.
                    connection.exec_driver_sql("BEGIN IMMEDIATE")
                options = config.Config(attributes={"connection": connection})
                options.set_main_option(
                    "script_location", str(Path(__file__).with_name("migrations")).replace("%", "%%")
                )
                command.upgrade(options, "head")


def _lock_number(name: str) -> int:
    return zlib.crc32(f"dq-assets {name}".encode())
