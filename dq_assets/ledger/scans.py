"""The log of scans: what is kept of each once its issues have become incidents."""

from dataclasses import dataclass
from datetime import datetime

import sqlalchemy as sa

from dq_assets.ledger.database import Database
from dq_assets.ledger.schema import scans
from dq_assets.ledger.store import row_of, values_of
from dq_assets.model import TriggerType


@dataclass(frozen=True)
class ScanRecord:
    scan_id: str
    started_at: datetime
    trigger_type: TriggerType
    imports: tuple[tuple[str, int | None], ...]
    only_tables: tuple[str, ...] | None
    rule_count: int
    table_count: int
    unchecked: tuple[str, ...]
    """A sentence for each thing that could not be checked."""
    notices: tuple[str, ...]
    run_id: str
    checked_sources: tuple[str, ...]

    @property
    def is_full(self) -> bool:
        """It ran the whole sheet, and read at least one table."""
        return self.only_tables is None and self.table_count > 0

    def covers(self, source_table: str) -> bool:
        return self.only_tables is None or source_table in self.only_tables


@dataclass(frozen=True)
class ScanLog:
    database: Database

    def add(self, record: ScanRecord) -> None:
        self.database.insert(scans, [row_of(record, scans)])

    def where(self, *conditions: sa.ColumnElement[bool], limit: int | None = None) -> dict[int, ScanRecord]:
        """By their position in the log, the last stored first."""
        query = sa.select(scans).where(*conditions).order_by(scans.c.position.desc()).limit(limit)
        rows = self.database.rows(query)
        return dict(zip((row.position for row in rows), values_of(ScanRecord, rows), strict=True))

    def has(self, scan_id: str) -> bool:
        return bool(self.where(scans.c.scan_id == scan_id))

    def between(self, after: int, through: int) -> list[ScanRecord]:
        return list(self.where(scans.c.position > after, scans.c.position <= through).values())

    def since(self, moment: datetime) -> list[ScanRecord]:
        return list(self.where(scans.c.started_at >= moment).values())

    def full_since(self, moment: datetime) -> list[ScanRecord]:
        return list(self.where(scans.c.started_at >= moment, scans.c.is_full).values())

    def latest(self) -> ScanRecord | None:
        return next(iter(self.where(limit=1).values()), None)

    def last_position(self) -> int:
        return int(self.database.rows(sa.select(sa.func.max(scans.c.position)))[0][0] or 0)
