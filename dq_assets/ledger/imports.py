"""The imports that wait for their check. One leaves this queue in the transaction that stores its incidents."""

import hashlib
import re
from collections import defaultdict
from collections.abc import Collection
from dataclasses import dataclass, replace
from datetime import UTC, datetime

from dq_assets.ledger import schema
from dq_assets.ledger.database import Database
from dq_assets.ledger.store import Store
from dq_assets.model import CHECK_ERROR, Import, Scan, Trigger, TriggerType
from dq_assets.model.records import iso
from dq_assets.postgres.tables import may_name

# With the sensor's pauses between them, these span about an hour.
MOST_SCANS = 8


@dataclass(frozen=True)
class ImportEvent:
    source_table: str
    row_count: int | None
    timestamp: str | None
    failed_scans: int = 0

    def is_about(self, label: str) -> bool:
        return may_name(self.source_table, label)

    def as_import(self) -> Import:
        # A loader's call is stored with its time as seconds since 1970.
        is_seconds = re.fullmatch(r"[0-9]{1,11}\.[0-9]+", self.timestamp or "")
        return Import(
            self.row_count, iso(datetime.fromtimestamp(float(is_seconds[0]), UTC)) if is_seconds else self.timestamp
        )


class ImportQueue(Store[ImportEvent]):
    def __init__(self, database: Database) -> None:
        super().__init__(database, schema.waiting_imports, ImportEvent)
        self._receipts = Store(database, schema.import_receipts, datetime)

    def receive(self, event: ImportEvent, now: datetime) -> bool:
        """Stores a loader's call. False if it is a repeat."""
        name = hashlib.sha256(repr((event.source_table, event.row_count, event.timestamp)).encode()).hexdigest()[:32]
        with self._database.transaction():
            if is_new := self._receipts.add(name, now):
                self.put(name, event)
        return is_new

    def trigger(self, tables: Collection[str] = ()) -> Trigger:
        """Each waiting table once, with its rows added up. An import of no rows stays apart, so that it shows."""
        events = {name: event for name, event in self.all().items() if not tables or event.source_table in tables}
        counts = defaultdict(list)
        for event in events.values():
            counts[event.source_table, event.row_count == 0].append(event.row_count)
        imports = [
            (table, None if None in rows else sum(filter(None, rows)))
            for (table, _), rows in sorted(counts.items(), key=lambda item: (not item[0][1], item[0][0]))
        ]
        return Trigger(TriggerType.IMPORT, tuple(imports), tuple(events))

    def settle(self, scan: Scan) -> None:
        """An import whose table could not be read stays for a few more tries. That failure is an incident by then."""
        unread = {fault.key.source_table.casefold() for fault in scan.faults if fault.key.error_type == CHECK_ERROR}
        down = scan.outages
        events = self.many(scan.trigger.import_ids)
        kept = {
            name: replace(event, failed_scans=event.failed_scans + 1)
            for name, event in events.items()
            if event.failed_scans + 1 < MOST_SCANS
            and unread
            and (
                not scan.tables
                or event.source_table.casefold() in unread
                or scan.database_of(event.source_table) in down
            )
        }
        self.put_many(kept)
        self.remove(*(events.keys() - kept.keys()))
