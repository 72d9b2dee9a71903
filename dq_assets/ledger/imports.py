"""The imports that wait for their check. One leaves this queue in the transaction that stores its incidents."""

import hashlib
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, replace
from datetime import datetime, timedelta

import sqlalchemy as sa

from dq_assets.ledger.ledger import Ledger
from dq_assets.ledger.shelf import Shelf
from dq_assets.model import CHECK_ERROR, Scan, Trigger, TriggerType

REMEMBER_FOR = timedelta(days=35)
# With the sensor's pauses between them, these span about an hour.
MOST_SCANS = 8


@dataclass(frozen=True)
class ImportEvent:
    source_table: str
    row_count: int | None
    timestamp: str | None
    failed_scans: int = 0


def waiting_imports(ledger: Ledger) -> Shelf[ImportEvent]:
    return ledger.shelf("waiting imports", ImportEvent)


def _receipts(ledger: Ledger) -> Shelf[datetime]:
    return ledger.shelf("import receipts", datetime)


def receive(ledger: Ledger, event: ImportEvent, now: datetime) -> bool:
    """Stores a loader's call. False if it is a repeat."""
    name = hashlib.sha256(repr((event.source_table, event.row_count, event.timestamp)).encode()).hexdigest()[:32]
    with ledger.lock("imports"):
        if _receipts(ledger).get(name):
            return False
        with ledger.database.transaction() as connection:
            _receipts(ledger).put_many({name: now}, connection)
            waiting_imports(ledger).put_many({name: event}, connection)
    return True


def settle_imports(ledger: Ledger, scan: Scan, names: Iterable[str], connection: sa.Connection) -> None:
    """An import whose table could not be read stays for a few more tries. That failure is an incident by then."""
    unread = {fault.key.source_table.casefold() for fault in scan.faults if fault.key.error_type == CHECK_ERROR}
    queue = waiting_imports(ledger)
    events = queue.many(names)
    kept = {
        name: replace(event, failed_scans=event.failed_scans + 1)
        for name, event in events.items()
        if event.failed_scans + 1 < MOST_SCANS
        and unread
        and (not scan.tables or event.source_table.casefold() in unread)
    }
    queue.put_many(kept, connection)
    queue.remove(*(events.keys() - kept.keys()), connection=connection)


def forget_old_receipts(ledger: Ledger, now: datetime) -> None:
    _receipts(ledger).remove(*(name for name, at in _receipts(ledger).all().items() if now - at > REMEMBER_FOR))


def trigger_of(events: Iterable[ImportEvent]) -> Trigger:
    """Each table once, with its rows added up. An import of no rows stays apart, so that it is not hidden."""
    counts = defaultdict(list)
    for event in events:
        counts[event.source_table, event.row_count == 0].append(event.row_count)
    imports = [
        (table, None if None in rows else sum(filter(None, rows)))
        for (table, _), rows in sorted(counts.items(), key=lambda item: (not item[0][1], item[0][0]))
    ]
    return Trigger(TriggerType.IMPORT, tuple(imports))
