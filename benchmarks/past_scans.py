"""Fills a ledger with copies of one real scan, dated in the past, which is quicker than scanning for each day."""

from dataclasses import replace
from datetime import timedelta

from dq_assets.app.check import check
from dq_assets.app.record import record
from dq_assets.ledger.workspace import Workspace
from dq_assets.model import Scan
from dq_assets.model.timer import Timer
from dq_assets.scoring.issues import score_scan
from dq_assets.settings import Settings


def real_scan(settings: Settings) -> Scan:
    """Without its state of loads, which the ledger would accept only once."""
    with Workspace(settings, read_only=True) as workspace:
        scan = check(workspace).scan
    return replace(scan, measurements=tuple(replace(each, state_change=None) for each in scan.measurements))


def days_earlier(scan: Scan, days: int) -> Scan:
    ago = timedelta(days=days)
    tables = tuple(replace(table, measured_at=table.measured_at - ago) for table in scan.tables)
    return replace(scan, scan_id=f"{days} days ago", started_at=scan.started_at - ago, tables=tables)


def record_days_earlier(settings: Settings, scan: Scan, days: int) -> None:
    """As a check on that day would have recorded it."""
    with Workspace(settings, Timer(-timedelta(days=days))) as workspace:
        record(workspace, score_scan(days_earlier(scan, days), settings))
