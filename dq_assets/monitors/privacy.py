"""Holds a monitor's queries to the `pii` rules of the sheet."""

from dq_assets.ledger.workspace import Workspace
from dq_assets.postgres.session import Session
from dq_assets.scan.privacy import may_show_personal_data
from dq_assets.services.inputs import load_rules


def may_be_personal(query: str, workspace: Workspace, session: Session) -> bool:
    """If the sheet cannot be read and there is no copy of it, any column may have a `pii` rule."""
    if not workspace.settings.rules:
        return False
    ruleset = load_rules(workspace)
    if ruleset.provenance.stale and not ruleset.rules:
        return True
    return may_show_personal_data(query, ruleset.rules, session.catalog)
