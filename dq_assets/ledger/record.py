"""Applies a scored scan to the ledger: once, to the right database, and never over anything newer."""

from contextlib import closing
from datetime import datetime

from dq_assets.incidents.incident import RULES_ORIGIN, Incident, Update
from dq_assets.incidents.lifecycle import Findings, Outcome
from dq_assets.incidents.outcomes import ScanReading, covers
from dq_assets.ledger.check_requests import settle_requests
from dq_assets.ledger.imports import settle_imports
from dq_assets.ledger.ledger import Ledger, ScanRecord
from dq_assets.ledger.memory import ExistingLedger, NoLedger, read_memories, remember
from dq_assets.ledger.rule_results import keep_results
from dq_assets.ledger.shelf import Shelf
from dq_assets.model import CHECK_ERROR, NO_HISTORY, History, Key, ScoredScan, Status, Trigger
from dq_assets.model.errors import DqError
from dq_assets.model.wording import count_of
from dq_assets.settings import Settings

WATCHED = "database"


def facts(ledger: Ledger) -> Shelf[str]:
    return ledger.shelf("facts", str)


def recall(ledger: Ledger) -> History:
    return History(read_memories(ledger), facts(ledger).get(WATCHED))


def recall_if_any(settings: Settings) -> History:
    """Creates no ledger, and writes to none."""
    try:
        with closing(ExistingLedger(settings)) as ledger:
            return recall(ledger)
    except NoLedger:
        return NO_HISTORY


def refuse_other_database(ledger: Ledger, database: str | None) -> None:
    watched = facts(ledger).get(WATCHED)
    if database and watched not in (None, database):
        raise DqError(
            f"This ledger watches the database {watched}, and DQ_DATABASE_URL now reaches {database}. "
            "Give that one its own DQ_HOME or, if the data has moved, run `dq run --switch-database` once."
        )


def record_scan(
    ledger: Ledger,
    scored: ScoredScan,
    trigger: Trigger,
    *,
    run_id: str = "",
    mute_new_until: datetime | None = None,
    import_ids: tuple[str, ...] = (),
) -> list[Update] | None:
    """None if this scan was applied before."""
    scan = scored.scan
    with ledger.writing() as writer:
        since = ledger.scans_since(scan.started_at)
        if any(record.scan_id == scan.scan_id for record in since):
            return None
        refuse_other_database(ledger, scan.database)
        newer = [record for record in since if record.started_at > scan.started_at and record.table_count]

        def is_overtaken(key: Key) -> bool:
            return any(covers(record.only_tables, key.source_table) for record in newer)

        def outcome_of(incident: Incident) -> Outcome:
            return Outcome.NOT_ASKED if is_overtaken(incident.key) else reading.outcome_of(incident)

        reading = ScanReading(scan)
        issues = tuple(issue for issue in scored.issues if not is_overtaken(issue.key))
        updates = writer.apply(Findings(RULES_ORIGIN, scan.started_at, issues, outcome_of, mute_new_until))
        writer.add_scan(_record_of(scored, trigger, run_id))
        remember(ledger, scan, writer.connection)
        keep_results(ledger, scan, writer.connection)
        settle_requests(ledger, scan, writer.connection)
        settle_imports(ledger, scan, import_ids, writer.connection)
        if scan.database:
            facts(ledger).put_many({WATCHED: scan.database}, writer.connection)
    return updates


def _record_of(scored: ScoredScan, trigger: Trigger, run_id: str) -> ScanRecord:
    scan = scored.scan
    unchecked = [issue.message for issue in scored.issues if issue.key.error_type == CHECK_ERROR]
    unchecked += [fault.message for fault in scan.faults if fault.key.error_type != CHECK_ERROR]
    ran = sum(measurement.status in (Status.PASS, Status.FAIL) for measurement in scan.measurements)
    if unchecked and (skipped := len(scan.measurements) - ran):
        unchecked.insert(0, f"{count_of(skipped, 'rule')} did not run.")
    return ScanRecord(
        scan_id=scan.scan_id,
        started_at=scan.started_at,
        trigger=trigger,
        only_tables=scan.only_tables,
        rule_count=ran,
        table_count=len(scan.tables),
        unchecked=tuple(unchecked),
        notices=scan.notices,
        run_id=run_id,
        checked_sources=tuple(table.source_name for table in scan.tables),
    )
