"""The last step of a check: stores what it found. This is the only part of a check for which others wait."""

from dq_assets.incidents.incident import Update
from dq_assets.ledger.deadlines import remind_of_missed
from dq_assets.ledger.pruning import prune
from dq_assets.ledger.record import record_scan
from dq_assets.ledger.workspace import Workspace
from dq_assets.model import ScoredScan
from dq_assets.reports.slas import add_to_slas
from dq_assets.services.registry import enrol_services


def record(
    workspace: Workspace, scored: ScoredScan, *, is_baseline: bool = False, run_id: str = ""
) -> list[Update] | None:
    """The changes to incidents, or None if this scan was recorded before."""
    ledger, settings = workspace.ledger, workspace.settings
    with ledger.writing():
        enrol_services(workspace)
        updates = record_scan(ledger, scored, workspace.now(), run_id=run_id, is_baseline=is_baseline)
        if updates is not None:
            add_to_slas(workspace, scored.scan)
    remind_of_missed(ledger, settings, workspace.now())
    prune(ledger, settings, workspace.now())
    return updates
