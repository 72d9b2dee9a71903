"""Runs a short scan and a full one on the same rows, and holds both to each rule's plain SQL."""

from dataclasses import replace

from dq_assets.app.check import CheckRequest, check
from dq_assets.ledger.workspace import Workspace
from dq_assets.settings import load_settings


def look(**request):
    with Workspace(load_settings(), read_only=True) as workspace:
        return check(workspace, CheckRequest(**request)).scan


def store(**request):
    with Workspace(load_settings()) as workspace:
        return check(workspace, CheckRequest(**request)).scan


def short_rules(scan, table="t"):
    return next(each.short_rules for each in scan.tables if each.source_table == table)


def answers(scan):
    def answer(each):
        load, change = each.load, each.state_change
        figures = (each.status, each.checked_row_count, each.affected_row_count, each.accepted_row_count)
        return (
            each.description,
            *figures,
            load and (load.basis, load.checked_row_count, load.affected_row_count, load.is_bad),
            change and change.state.records,
        )

    return [answer(each) for each in scan.measurements]


def marks(scan):
    """Without what depends on when they were taken."""
    changes = [each.state_change for each in scan.measurements if each.state_change]
    return [replace(each.state.mark, mark_id="", at=None, xid=None, seen_xids=()) for each in changes]


def compare(connection):
    """Records a scan, and returns it once it has been shown to be right."""
    full, short = look(is_full=True), store()
    assert not any(each.short_rules for each in full.tables)
    assert answers(short) == answers(full)
    assert not short.faults or all(each.key.error_type == "row_count" for each in short.faults)
    for each in short.measurements:
        if each.failing_rows_sql:
            [(count,)] = connection.execute(f"SELECT count(*) FROM ({each.failing_rows_sql}) AS failing")
            assert each.affected_row_count + each.accepted_row_count == count, each.description
    return short
