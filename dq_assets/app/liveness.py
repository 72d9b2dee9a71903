"""Whether the monitor itself is working. `dq up` reports on Dagster in the ledger, where any web app can read it."""

from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime, timedelta

from dq_assets.ledger.status import is_stale
from dq_assets.ledger.store import DocumentStore
from dq_assets.ledger.workspace import Workspace
from dq_assets.model.errors import LedgerError

KEY = "latest"
# `dq up` may wait a minute for Dagster between two reports.
LONGEST_SILENCE = timedelta(minutes=3)


@dataclass(frozen=True)
class DaemonReport:
    is_working: bool
    reported_at: datetime
    first_started_at: datetime
    """With no check yet, the first one is due counted from here. A restart does not put it off."""


def _reports(workspace: Workspace) -> DocumentStore[DaemonReport]:
    return workspace.ledger.documents("daemon", DaemonReport)


def report_daemon(workspace: Workspace, *, is_working: bool) -> None:
    """A ledger that is down does not stop `dq up`. Its reports then cease, which is a fault too."""
    with suppress(LedgerError):
        reports, now = _reports(workspace), workspace.now()
        last = reports.get(KEY)
        reports.put(KEY, DaemonReport(is_working, now, last.first_started_at if last else now))


def problems(workspace: Workspace) -> list[str]:
    """A sentence for each fault of the monitor. They name nothing, since anyone may ask. Bad data is no such fault."""
    try:
        report, is_up = _reports(workspace).get(KEY), workspace.ledger.database.is_locked("daemon")
        checked_at = min((table.checked_at for table in workspace.ledger.results.tables.all().values()), default=None)
        found = []
        if not (is_up and report and report.is_working and workspace.now() - report.reported_at < LONGEST_SILENCE):
            found.append("The daemon is not running.")
        since = checked_at or (report.first_started_at if report else None)
        if since and is_stale(workspace, since):
            found.append("The daily check is overdue.")
    except LedgerError:
        return ["The ledger cannot be read."]
    return found
