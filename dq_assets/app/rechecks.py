"""Checks between scans: of what someone says is fixed or asks for, and of data that has fallen due."""

from datetime import timedelta

from dq_assets.app.check import CheckRequest, check
from dq_assets.ledger.workspace import Workspace
from dq_assets.model import TriggerType

LATE_DATA_EVERY = timedelta(minutes=30)


def recheck(workspace: Workspace) -> None:
    if tables := tables_to_recheck(workspace):
        check(workspace, CheckRequest(tables, TriggerType.RECHECK))


def tables_to_recheck(workspace: Workspace) -> tuple[str, ...]:
    """A claim that something is fixed gets one check of its own. If that cannot decide, it waits for the next scan."""
    ledger = workspace.ledger
    claimed = [
        incident.key.source_table
        for incident in ledger.claimed()
        if incident.claim
        and not any(scan.covers(incident.key.source_table) for scan in ledger.scans.since(incident.claim.at))
    ]
    return tuple(dict.fromkeys([*claimed, *ledger.check_requests.all(), *tables_due(workspace)]))


def tables_due(workspace: Workspace) -> tuple[str, ...]:
    """Those with a freshness deadline that fell due since their last scan, or is missed and due for another look."""
    now = workspace.now()
    return tuple(
        table
        for table, each in sorted(workspace.ledger.memories.deadlines.all().items())
        if any(
            due <= now and (due > each.scanned_at or now - each.scanned_at >= LATE_DATA_EVERY) for due in each.due_at
        )
    )
