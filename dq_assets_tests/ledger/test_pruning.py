"""What the ledger and Dagster forget, and what they must not."""

from datetime import UTC, datetime, timedelta
from types import SimpleNamespace

import dagster as dg

from dq_assets.app.check import CheckRequest, check
from dq_assets.defs.run_history import forget_old_runs
from dq_assets.ledger.pruning import prune
from dq_assets.ledger.workspace import Workspace
from dq_assets.settings import load_settings
from dq_assets_tests.support import FakeTimer, rule

FRIDAY = datetime(2026, 1, 2, 6, tzinfo=UTC)


def test_the_ledger_keeps_events_each_days_first_full_scan_and_what_is_open(either_ledger, db):
    db.fill("int", [None, 7])
    db.write_rules(rule("t", "v", "null"), rule("t", "v", "range", "0..5"))
    settings = load_settings()
    workspace = Workspace(settings, FakeTimer())
    ledger = workspace.ledger

    def scan(hours, tables=()):
        db.sql("INSERT INTO t SELECT max(id) + 1, NULL FROM t")
        moment = FRIDAY + timedelta(hours=hours)
        workspace.timer.moment = moment
        check(workspace, CheckRequest(tables))

    scan(-1, ("t",))
    scan(0)
    db.sql("UPDATE t SET v = 1 WHERE v = 7")
    for hours in (1, 24, 25):
        scan(hours)
    [still_open], events = ledger.unresolved(), ledger.events()

    prune(ledger, settings, FRIDAY + timedelta(days=30))
    assert [at - FRIDAY for at, _ in ledger.trend(still_open.incident_id)] == [timedelta(hours=1), timedelta(hours=25)]
    assert len(ledger.scans.where()) == 5
    assert all(incident.issue.samples for incident in ledger.select())

    prune(ledger, settings, FRIDAY + timedelta(days=100))
    assert len(ledger.trend(still_open.incident_id)) == 1
    kept = [record.started_at - FRIDAY for record in ledger.scans.where().values()]
    assert kept == [timedelta(hours=hours) for hours in (25, 24, 0)]
    assert {each.key.error_type: bool(each.issue.samples) for each in ledger.select()} == {
        "null": True,
        "out_of_range": False,
    }
    assert ledger.events() == events
    ledger.close()


def test_dagster_forgets_old_checks_with_their_files_and_no_other_job(tmp_path):
    @dg.op
    def nothing(): ...

    with dg.DagsterInstance.local_temp(str(tmp_path), overrides={"telemetry": {"enabled": False}}) as instance:
        checked, _ = (
            dg.GraphDefinition(name, node_defs=[nothing]).execute_in_process(instance=instance)
            for name in ("data_quality_check", "weekly")
        )
        forget_old_runs(instance, load_settings())
        assert list(tmp_path.rglob(f"{checked.run_id}*"))
        forget_old_runs(instance, SimpleNamespace(keep_days=-1))
        assert [run.job_name for run in instance.get_runs()] == ["weekly"]
        assert not list(tmp_path.rglob(f"{checked.run_id}*"))
