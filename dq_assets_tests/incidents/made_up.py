"""Incidents with loads and causes, for tests that need more of them, or odder ones, than a check would find."""

from datetime import timedelta

from dq_assets.incidents.incident import RULES_ORIGIN
from dq_assets.incidents.lifecycle import open_incident
from dq_assets.model import Basis, Issue, Key, Load, RuleMark, Severity, Tolerance


def bad_load(until, **changes):
    figures = {"checked_row_count": 902, "affected_row_count": 312, "usual_share": 0.02, "is_bad": True}
    return Load(1, until - timedelta(days=1), until, Basis.WRITTEN, **figures | changes)


def opening(at, table="t", field="a", error_type="null", severity=Severity.HIGH, **changes):
    """The update that opens an incident."""
    facts = {
        "affected_row_count": 500,
        "checked_row_count": 10_000,
        "failing_rows_sql": "SELECT 1",
        "failing_rules": (RuleMark("", Tolerance()),),
    }
    issue = Issue(Key(table, field, error_type), severity, 70, at, "It broke.", "by its share", **facts | changes)
    return open_incident(issue, RULES_ORIGIN, at)


def save(world, *updates):
    with world.ledger.writing() as writer:
        writer.save(updates)
    return [each.incident for each in updates]
