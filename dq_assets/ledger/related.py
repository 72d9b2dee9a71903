"""Finds the incidents that are related to some, without reading every incident in the ledger."""

from collections.abc import Sequence

import sqlalchemy as sa

from dq_assets.incidents.incident import Incident
from dq_assets.incidents.related import SHORTAGES, find_related, may_be_related
from dq_assets.ledger.ledger import IS_UNRESOLVED, Ledger
from dq_assets.ledger.schema import incidents


def related_to(ledger: Ledger, wanted: Sequence[Incident]) -> dict[str, list[Incident]]:
    """For each of the wanted incidents, by its id, those related to it, the worst first."""
    issues = [each.issue for each in wanted if may_be_related(each)]
    found = {}
    if issues:
        tables = {table for issue in issues for table in (issue.key.source_table, issue.parent_table)}
        is_near: sa.ColumnElement[bool] = incidents.c.source_table.in_(tables)
        if any(issue.key.error_type in SHORTAGES for issue in issues):
            # The orphans that point at a table may be in any other.
            is_near |= incidents.c.error_type == "referential"
        found = find_related(ledger.select(IS_UNRESOLVED, is_near))
    return {each.incident_id: found.get(each.incident_id, []) for each in wanted}
