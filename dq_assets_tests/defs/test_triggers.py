from concurrent.futures import ThreadPoolExecutor
from datetime import datetime, timedelta

import dagster as dg
import pytest

from dq_assets.definitions import build_definitions
from dq_assets.defs import ticks
from dq_assets.ledger.imports import ImportEvent
from dq_assets.model.errors import DqError
from dq_assets.settings import load_settings
from dq_assets_tests.defs.driving import IMPORT_LOG, LOG, wait_for
from dq_assets_tests.support import dq, rule


@pytest.fixture
def watching(world, daemon):
    world.db.sql(f"{IMPORT_LOG}; {LOG.format('t', 1)}")
    assert daemon.tick().skip_message == "No new import."
    return world


def waiting(world):
    return sorted(event.row_count for event in world.ledger.imports.all().values())


def test_the_schedules_and_sensors_are_on_and_keep_local_time():
    repository = build_definitions(load_settings(timezone="Europe/Berlin")).get_repository_def()
    crons = {each.name: (each.cron_schedule, each.execution_timezone) for each in repository.schedule_defs}
    assert crons["every_morning"] == ("0 6 * * *", "Europe/Berlin")
    assert crons["friday_report"] == ("0 7 * * 5", "Europe/Berlin")
    assert {each.default_status.value for each in (*repository.schedule_defs, *repository.sensor_defs)} == {"RUNNING"}
    context = dg.build_schedule_context(scheduled_execution_time=datetime.fromisoformat("2026-07-01T04:00Z"))
    [request] = repository.get_schedule_def("every_morning").evaluate_tick(context).run_requests
    assert request.tags.items() >= {"trigger_type": "schedule", "fired_at": "2026-07-01T04:00:00+00:00"}.items()


def test_unconfigured_sensors_skip_with_a_reason(daemon):
    assert all("DQ_DATABASE_URL" in daemon.tick(name).skip_message for name in ("imports", "due_work"))


def test_a_burst_makes_one_run_of_that_table_and_its_referrers(watching, daemon):
    db = watching.db
    db.fill("int", [None, 999], table="child")
    db.write_rules(rule("t", "a", "null"), rule("child", "v", "null"), rule("child", "v", "referential", "t.id"))
    watching.nulls(a=5)
    db.sql("INSERT INTO import_log (source_table, row_count) SELECT 'T', 2 FROM generate_series(1, 1000)")
    [request] = daemon.tick().run_requests
    assert request.tags.items() >= {"trigger_type": "import_event", "source_table": "T", "row_count": "2000"}.items()
    assert daemon.run(request).success
    assert sorted(each.key.error_type + each.key.subject for each in watching.ledger.select()) == [
        "nullt.a",
        "referentialchild.v",
    ]
    assert daemon.tick().skip_message == "No new import."


def test_a_row_that_commits_after_a_later_one_is_not_lost(watching, daemon):
    with watching.db.connect() as slow:
        slow.execute(f"BEGIN; {LOG.format('t', 10)}")
        watching.db.sql(LOG.format("t", 20))
        daemon.run(daemon.tick().run_requests[0])
        slow.execute("COMMIT")
    daemon.tick()
    assert waiting(watching) == [10]


def test_identical_rows_with_no_id_each_count_and_deleting_history_does_not(world, daemon):
    assert "set DQ_IMPORT_TABLE" in daemon.tick().skip_message
    world.db.sql('CREATE TABLE import_log (source_table text, row_count int, "timestamp" date)')
    for expected in ([7], [7, 7]):
        world.db.sql(LOG.format("t", 7))
        daemon.tick()
        assert waiting(world) == expected
    world.db.sql("DELETE FROM import_log WHERE ctid = '(0,1)'")
    daemon.tick()
    assert waiting(world) == [7, 7]


def test_an_import_stays_queued_through_a_failed_scan_and_is_retried_after_a_pause(watching, daemon, monkeypatch):
    watching.db.sql(LOG.format("t", 3))
    first = daemon.tick()
    with monkeypatch.context() as patch:
        patch.setenv("DQ_DATABASE_URL", watching.db.url + "_gone")
        daemon.run(first.run_requests[0])
    assert waiting(watching) == [3]
    assert "tried again" in daemon.tick(cursor=first.cursor).skip_message
    daemon.run(daemon.tick().run_requests[0])
    assert waiting(watching) == []


def test_an_import_waits_for_its_own_tables_run_and_for_no_other(watching, daemon, monkeypatch):
    db = watching.db
    db.fill("int", [None], table="tiny")
    db.write_rules(rule("t", "a", "null"), rule("tiny", "v", "null"))
    db.sql(LOG.format("t", 3))
    [request] = daemon.tick().run_requests
    # The slow run then counts as alive by its lock alone.
    monkeypatch.setattr(ticks, "LONGEST_SILENCE", timedelta())
    with ThreadPoolExecutor() as pool, db.connect() as loader:
        loader.execute("BEGIN; LOCK TABLE t")
        slow = pool.submit(daemon.run, request)
        wait_for(lambda: watching.ledger.database.is_locked("scan-0"))
        db.sql(LOG.format("t", 4))
        assert "in progress" in daemon.tick().skip_message
        db.sql(LOG.format("tiny", 1))
        [request] = daemon.tick().run_requests
        assert request.tags["source_table"] == "tiny"
        assert dq("run", "--table", "tiny").returncode == 0
        assert not slow.done()
    assert slow.result().success


def test_a_killed_run_holds_up_imports_only_until_it_has_been_silent_for_a_while(watching, daemon, monkeypatch):
    watching.db.sql(LOG.format("t", 3))
    [request] = daemon.tick().run_requests
    killed = dg.DagsterRun(
        request.job_name, run_config=request.run_config, tags=request.tags, status=dg.DagsterRunStatus.STARTED
    )
    daemon.instance.report_engine_event("Its last words.", daemon.instance.add_run(killed))
    assert "in progress" in daemon.tick().skip_message
    monkeypatch.setattr(ticks, "LONGEST_SILENCE", timedelta())
    assert daemon.tick().run_requests


def test_no_scan_slot_is_held_while_delivering(connected, daemon):
    connected.nulls(a=5)
    with ThreadPoolExecutor() as pool, connected.ledger.lock("jira"):
        run = pool.submit(daemon.run)
        wait_for(lambda: connected.rows)
        assert not connected.ledger.database.is_locked("scan-0")
        assert "delivering" in daemon.tick("due_work").skip_message
    assert run.result().success


def test_an_unknown_table_is_a_skip_that_says_what_to_do(watching, daemon):
    watching.db.sql(LOG.format("nope", 3))
    assert 'No active rule is about "nope". Add one' in daemon.tick().skip_message
    assert waiting(watching) == []


def test_a_webhook_needs_no_import_table(world, daemon):
    world.ledger.imports.receive(ImportEvent("t", 0, "1"), world.timer.now())
    assert daemon.tick().run_requests[0].tags["row_count"] == "0"


def test_due_work_runs_only_when_something_is_due(world, daemon):
    assert daemon.tick("due_work").skip_message == "Nothing is due."
    world.run(a=5)
    [request] = daemon.tick("due_work").run_requests
    assert "deadlines" in request.tags["due"]
    assert daemon.run(request, "follow_up").success
    assert daemon.tick("due_work").skip_message == "Nothing is due."


def test_a_chore_that_fails_holds_up_no_delivery(connected):
    connected.run(a=5)
    connected.act(connected.person().acknowledge)
    connected.ledger.check_requests.put("t", connected.timer.now())
    connected.configure(DQ_DATABASE_URL=connected.db.server.url())
    with pytest.raises(DqError, match="This ledger watches"):
        connected.follow_up()
    assert [row["status"] for row in connected.rows] == ["Acknowledged"]


def test_a_failed_run_is_reported_once_with_its_first_meaningful_line(connected, daemon):
    connected.run()
    connected.configure(DQ_DATABASE_URL=connected.db.server.url())
    for _ in range(2):
        daemon.report_failure(daemon.run())
    assert len(connected.slack.messages) == 2
    assert ": `This ledger watches the database" in connected.last_message


def test_a_run_that_fails_only_for_a_service_is_no_second_alert(connected, daemon):
    connected.airtable.token = "rotated"
    daemon.report_failure(daemon.run())
    assert len(connected.slack.messages) == 1


def test_an_import_table_that_cannot_be_read_holds_up_no_webhook(watching, daemon, monkeypatch):
    monkeypatch.setenv("DQ_DATABASE_URL", watching.db.role("SELECT ON t"))
    assert "needs SELECT" in daemon.tick().skip_message
    watching.ledger.imports.receive(ImportEvent("t", 1, "1"), watching.timer.now())
    assert daemon.tick().run_requests


def test_an_import_stays_queued_while_its_table_is_locked(watching, daemon, monkeypatch):
    monkeypatch.setenv("DQ_LOCK_TIMEOUT_SECONDS", "0.1")
    watching.db.sql(LOG.format("t", 3))
    watching.db.sql("BEGIN; LOCK TABLE t")
    daemon.run(daemon.tick().run_requests[0])
    assert waiting(watching) == [3]
