"""Which tables to scan now for the sake of a freshness rule. Reads only the ledger."""

from datetime import timedelta

from dq_assets.ledger.memory import read_deadlines
from dq_assets.ledger.workspace import Workspace

RECHECK_EVERY = timedelta(minutes=30)


def tables_due(workspace: Workspace) -> tuple[str, ...]:
    """Those with a deadline that fell due since their last scan, or that is missed and due for another look."""
    now = workspace.now()
    return tuple(
        table
        for table, each in sorted(read_deadlines(workspace.ledger).items())
        if any(due <= now and (due > each.scanned_at or now - each.scanned_at >= RECHECK_EVERY) for due in each.due_at)
    )
