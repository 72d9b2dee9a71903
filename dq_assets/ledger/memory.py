"""What the ledger keeps between scans for the rules: their memories, and when each table's data is next due."""

from collections import defaultdict
from collections.abc import Collection, Mapping
from dataclasses import dataclass, replace
from datetime import datetime, timedelta

import sqlalchemy as sa

from dq_assets.incidents.incident import RULES_ORIGIN, Resolution
from dq_assets.ledger.database import Database
from dq_assets.ledger.schema import freshness_deadlines, incidents, rule_memories
from dq_assets.ledger.store import Store
from dq_assets.model import Memory, Scan, Status, memory_name

FORGET_AFTER = timedelta(days=90)


@dataclass(frozen=True)
class Remembered:
    memory: Memory
    fingerprint: str
    scanned_at: datetime


@dataclass(frozen=True)
class TableDeadlines:
    due_at: tuple[datetime, ...]
    scanned_at: datetime


class Memories:
    def __init__(self, database: Database) -> None:
        self._database = database
        self._stored = Store(database, rule_memories, Remembered)
        self.deadlines = Store(database, freshness_deadlines, TableDeadlines)

    def read(self) -> dict[str, Memory]:
        """By name. What a rule last found counts as accepted once a person has resolved its incident."""
        own = sa.exists().where(
            incidents.c.origin == RULES_ORIGIN, incidents.c.fingerprint == rule_memories.c.fingerprint
        )
        since = own.where(incidents.c.resolved_at >= rule_memories.c.scanned_at)
        ended = sa.select(rule_memories.c.name).where(~own.where(incidents.c.resolved_at.is_(None)))

        def names(*resolutions: Resolution) -> list[str]:
            return [
                name
                for (name,) in self._database.rows(ended.where(since.where(incidents.c.resolution.in_(resolutions))))
            ]

        memories = {name: each.memory for name, each in self._stored.all().items()}
        memories |= {
            name: replace(memories[name], failing={})
            for name in names(Resolution.RETIRED)
            if name in memories and memories[name].can_fade
        }
        return memories | {
            name: memories[name].accept()
            for name in names(Resolution.BY_PERSON, Resolution.ACCEPTED)
            if name in memories
        }

    def keep(self, scan: Scan, skipped: Collection[str]) -> None:
        """Stores what the scan found, but never over what a later one did."""
        found = {
            memory_name(each.key, each.rule): Remembered(
                each.memory, each.key.fingerprint, scan.time_of(each.key.source_table)
            )
            for each in scan.measurements
            if each.memory is not None and each.key.source_table not in skipped
        }
        times = dict(self._database.rows(sa.select(rule_memories.c.name, rule_memories.c.scanned_at)))
        self._stored.put_many(
            {name: each for name, each in found.items() if name not in times or times[name] <= each.scanned_at}
        )
        if scan.only_tables is None and scan.is_complete:
            self._stored.remove_where(rule_memories.c.scanned_at < scan.started_at - FORGET_AFTER)
        known = self.deadlines.all()
        deadlines = _deadlines_after(scan, known)
        self.deadlines.put_many({table: each for table, each in deadlines.items() if each != known.get(table)})
        self.deadlines.remove(*(known.keys() - deadlines.keys()))


def _deadlines_after(scan: Scan, known: Mapping[str, TableDeadlines]) -> dict[str, TableDeadlines]:
    due: dict[str, list[datetime]] = defaultdict(list)
    for each in scan.measurements:
        if each.due_at:
            due[each.key.source_table].append(each.due_at)
    unchecked = {
        each.key.source_table
        for each in scan.measurements
        if each.status is Status.ERROR and each.key.error_type == "freshness"
    }
    deadlines = {}
    for table in {*known, *due}:
        before = known.get(table)
        if not scan.covers(table) or (before and before.scanned_at > scan.time_of(table)):
            after = before
        elif table in due:
            after = TableDeadlines(tuple(due[table]), scan.time_of(table))
        elif before and (
            table in unchecked or not scan.measurements or not scan.databases.get(scan.database_of(table))
        ):
            # Still owed, and tried just now: the next try waits its turn.
            after = replace(before, scanned_at=scan.time_of(table))
        else:
            after = None
        if after:
            deadlines[table] = after
    return deadlines
