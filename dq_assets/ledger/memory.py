"""What the ledger keeps between scans for the rules: their memories, and when each table's data is next due."""

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from datetime import datetime, timedelta

import sqlalchemy as sa

from dq_assets.incidents.incident import RULES_ORIGIN, Resolution
from dq_assets.incidents.outcomes import covers
from dq_assets.ledger.database import Database, LedgerError
from dq_assets.ledger.ledger import Ledger
from dq_assets.ledger.schema import incidents
from dq_assets.ledger.shelf import Shelf, batches
from dq_assets.model import Memory, Scan, Status, memory_name
from dq_assets.settings import Settings

FORGET_AFTER = timedelta(days=90)
DEADLINES = "freshness"


@dataclass(frozen=True)
class Remembered:
    memory: Memory
    fingerprint: str
    scanned_at: datetime


@dataclass(frozen=True)
class TableDeadlines:
    due_at: tuple[datetime, ...]
    scanned_at: datetime


@dataclass(frozen=True)
class Deadlines:
    """One document, so that a sensor reads them all at once."""

    by_table: Mapping[str, TableDeadlines] = field(default_factory=dict)


def read_memories(ledger: Ledger) -> dict[str, Memory]:
    """By name. What a rule last found counts as accepted once a person has resolved its incident."""
    stored = _memories(ledger).all()
    failing = list({each.fingerprint for each in stored.values() if each.memory.failing})
    found = [
        incident
        for batch in batches(failing)
        for incident in ledger.select(incidents.c.origin == RULES_ORIGIN, incidents.c.fingerprint.in_(batch))
    ]
    unresolved = {each.key.fingerprint for each in found if each.resolved_at is None}
    accepted_at: dict[str, list[datetime]] = defaultdict(list)
    for incident in found:
        if incident.resolution is Resolution.BY_PERSON and incident.resolved_at:
            accepted_at[incident.key.fingerprint].append(incident.resolved_at)

    def current(each: Remembered) -> Memory:
        is_accepted = each.fingerprint not in unresolved and any(
            at >= each.scanned_at for at in accepted_at[each.fingerprint]
        )
        return each.memory.accept() if is_accepted else each.memory

    return {name: current(each) for name, each in stored.items()}


def read_deadlines(ledger: Ledger) -> Mapping[str, TableDeadlines]:
    return (_deadlines(ledger).get(DEADLINES) or Deadlines()).by_table


def remember(ledger: Ledger, scan: Scan, connection: sa.Connection) -> None:
    """As part of the transaction that applies the scan, and never over what a later one found."""
    found = {
        memory_name(each.key, each.rule): Remembered(each.memory, each.key.fingerprint, scan.started_at)
        for each in scan.measurements
        if each.memory is not None
    }
    shelf = _memories(ledger)
    ages = {name: scan.started_at - each.scanned_at for name, each in shelf.all().items()}
    shelf.put_many(
        {name: each for name, each in found.items() if ages.get(name, timedelta()) >= timedelta()}, connection
    )
    if scan.only_tables is None and scan.is_complete:
        shelf.remove(
            *(name for name, age in ages.items() if name not in found and age > FORGET_AFTER), connection=connection
        )
    known = read_deadlines(ledger)
    if (deadlines := _deadlines_after(scan, known)) != known:
        _deadlines(ledger).put_many({DEADLINES: Deadlines(deadlines)}, connection)


def _deadlines_after(scan: Scan, known: Mapping[str, TableDeadlines]) -> dict[str, TableDeadlines]:
    due: dict[str, list[datetime]] = defaultdict(list)
    for each in scan.measurements:
        if each.due_at:
            due[each.key.source_table].append(each.due_at)
    unchecked = {
        each.key.source_table
        for each in scan.measurements
        if each.status is Status.ERROR and each.key.error_type == DEADLINES
    }
    deadlines = {}
    for table in {*known, *due}:
        before = known.get(table)
        if not covers(scan.only_tables, table) or (before and before.scanned_at > scan.started_at):
            after = before
        elif table in due:
            after = TableDeadlines(tuple(due[table]), scan.started_at)
        elif before and (table in unchecked or not scan.measurements or scan.database is None):
            # Still owed, and tried just now: the next try waits its turn.
            after = replace(before, scanned_at=scan.started_at)
        else:
            after = None
        if after:
            deadlines[table] = after
    return deadlines


class NoLedger(LedgerError):
    pass


class _UnmigratedDatabase(Database):
    def _migrate(self) -> None:
        if self._revision() is None:
            raise NoLedger
        raise LedgerError("Another release of dq-assets wrote the ledger. `dq run` brings an older one up to date.")


class ExistingLedger(Ledger):
    """For a command that only looks. Raises NoLedger where opening would have created one."""

    def __init__(self, settings: Settings) -> None:
        if settings.ledger_file and not settings.ledger_file.exists():
            raise NoLedger
        self.database = _UnmigratedDatabase(settings)


def _memories(ledger: Ledger) -> Shelf[Remembered]:
    return ledger.shelf("rule memories", Remembered)


def _deadlines(ledger: Ledger) -> Shelf[Deadlines]:
    return ledger.shelf("data deadlines", Deadlines)
