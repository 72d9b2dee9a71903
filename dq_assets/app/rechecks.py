"""Checks between scans: of what someone says is fixed or asks for, and of data that has fallen due."""

from dq_assets.app.check import take_scan
from dq_assets.app.freshness_due import tables_due
from dq_assets.app.inputs import last_good_sources, load_rules
from dq_assets.incidents.outcomes import covers
from dq_assets.ledger.check_requests import check_requests
from dq_assets.ledger.record import record_scan
from dq_assets.ledger.workspace import Workspace
from dq_assets.model import Trigger, TriggerType
from dq_assets.reports.slas import add_to_slas
from dq_assets.scan.selection import Selection
from dq_assets.scoring.issues import score_scan


def tables_to_recheck(workspace: Workspace) -> tuple[str, ...]:
    """A claim gets one check of its own. If that cannot decide, it waits for the next scan."""
    ledger = workspace.ledger
    claimed = [
        incident.key.source_table
        for incident in ledger.claimed()
        if incident.claim
        and not any(
            covers(scan.only_tables, incident.key.source_table) for scan in ledger.scans_since(incident.claim.at)
        )
    ]
    return tuple(dict.fromkeys([*claimed, *check_requests(ledger).all(), *tables_due(workspace)]))


def recheck(workspace: Workspace) -> None:
    if tables := tables_to_recheck(workspace):
        ruleset = load_rules(workspace.settings, workspace)
        found = take_scan(workspace, ruleset, last_good_sources(workspace), Selection(tables))
        record_scan(workspace.ledger, score_scan(found, workspace.settings), Trigger(TriggerType.RECHECK))
        add_to_slas(workspace, found)
