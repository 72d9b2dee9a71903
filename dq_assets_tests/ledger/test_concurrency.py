"""Only the ledger write takes turns."""

import stat
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime, timedelta

import pytest

from dq_assets.app import import_table
from dq_assets.app.check import CheckRequest, check, wait_for_checks
from dq_assets.app.imports import poll_imports
from dq_assets.ledger.imports import ImportEvent
from dq_assets.ledger.workspace import Workspace
from dq_assets.model.timer import Timer
from dq_assets.settings import load_settings
from dq_assets_tests.postgres.waiting import wait_until
from dq_assets_tests.support import rule


def run(*tables):
    with Workspace(load_settings()) as workspace:
        return check(workspace, CheckRequest(tables))


def waiting_for_locks(db):
    return db.sql("SELECT count(*) FROM pg_locks WHERE NOT granted AND relation = 'slow'::regclass")[0][0]


@pytest.fixture
def stuck(either_ledger, db):
    """A check of `slow` is under way, and goes on until the connection that is given commits."""
    db.fill("int", [None], "slow")
    db.fill("int", [None], "tiny")
    db.write_rules(rule("slow", "v", "null"), rule("tiny", "v", "null"))
    with ThreadPoolExecutor(30) as pool, db.connect() as loader:
        loader.execute("BEGIN; LOCK slow")
        slow = pool.submit(run, "slow")
        wait_until(lambda: waiting_for_locks(db))
        yield pool, loader, slow


def test_a_check_and_import_calls_wait_for_no_other_scan(stuck):
    pool, _, slow = stuck
    assert pool.submit(run, "tiny").result(60).issues
    with Workspace(load_settings()) as workspace:
        events = [ImportEvent("tiny", number % 25, "1") for number in range(50)]
        answers = list(
            pool.map(lambda event, queue=workspace.ledger.imports: queue.receive(event, workspace.now()), events)
        )
        assert (sum(answers), len(workspace.ledger.imports.all()), slow.done()) == (25, 25, False)


def test_scans_keep_within_the_cap_and_the_weekly_report_waits_for_them(stuck, monkeypatch):
    pool, loader, slow = stuck
    monkeypatch.setenv("DQ_MAX_CONNECTIONS", "4")
    with Workspace(load_settings()) as workspace:

        def report():
            wait_for_checks(workspace)
            return [each.key.source_table for each in workspace.ledger.unresolved()]

        assert not workspace.ledger.select()
        reported, second = pool.submit(report), pool.submit(run, "tiny")
        with pytest.raises(TimeoutError):
            second.result(1)
        loader.execute("COMMIT")
        assert "slow" in reported.result(60)
        assert second.result(60).scan.started_at > slow.result(60).scan.time_of("slow")


def test_of_two_overlapping_scans_each_tables_later_snapshot_counts(stuck, db):
    pool, loader, _ = stuck
    whole = pool.submit(run)
    wait_until(lambda: waiting_for_locks(db) == 2)
    db.sql("UPDATE tiny SET v = 1")
    run("tiny")
    db.sql("UPDATE tiny SET v = NULL")
    loader.execute("COMMIT")
    whole.result(60)
    with Workspace(load_settings()) as workspace:
        assert sorted(each.key.source_table for each in workspace.ledger.unresolved()) == ["slow", "tiny"]


def test_a_machine_with_a_wrong_clock_goes_by_the_ledgers(server, monkeypatch):
    class Behind(Timer):
        def now(self):
            return datetime.now(UTC) - timedelta(days=3)

    monkeypatch.setenv("DQ_LEDGER_URL", server.create_database("ledger_clock"))
    with Workspace(load_settings(), Behind()) as workspace:
        assert not workspace.ledger.select()
        assert abs(workspace.now() - datetime.now(UTC)) < timedelta(hours=1)


def test_the_ledger_is_private_in_a_home_that_is_not(world):
    home = world.workspace.settings.home
    home.mkdir(mode=0o755)
    world.run()
    (home / "ledger.sqlite").chmod(0o644)
    world.configure()
    world.run()
    files = [path for path in home.iterdir() if path.suffix != ".lock"]
    assert {path.name: stat.S_IMODE(path.stat().st_mode) for path in files} == dict.fromkeys(
        ("ledger.sqlite", "ledger.sqlite-wal", "ledger.sqlite-shm"), 0o600
    )


def test_a_tick_reads_only_the_end_of_a_long_import_table(world, monkeypatch):
    sql, read, rows = world.db.sql, [], import_table.Reader.rows
    sql("""CREATE TABLE import_log (id serial, source_table text, row_count int, "timestamp" timestamptz DEFAULT now());
           INSERT INTO import_log (source_table, row_count) SELECT 't', 0 FROM generate_series(1, 40000)""")

    def tick(seconds):
        world.timer.advance(seconds=seconds)
        poll_imports(world.workspace)
        return sorted(event.row_count for event in world.ledger.imports.all().values())

    assert tick(0) == []
    with monkeypatch.context() as patch, world.db.connect() as late:
        patch.setattr(import_table.Reader, "sums", lambda _: pytest.fail("it read the whole table"))
        patch.setattr(import_table.Reader, "rows", lambda *arguments: read.append(rows(*arguments)) or read[-1])
        late.execute("BEGIN; INSERT INTO import_log (source_table, row_count) VALUES ('t', 1)")
        sql("INSERT INTO import_log (source_table, row_count) VALUES ('t', 2)")
        assert tick(1) == [2]
        late.execute("COMMIT")
        assert tick(1) == tick(1) == [1, 2]
    assert max(map(len, read)) < 4000
    # A row in space that a vacuum has freed is found by the next whole read.
    sql("DELETE FROM import_log WHERE id < 900")
    sql("VACUUM import_log")
    with world.db.connect() as loader:
        loader.execute("INSERT INTO import_log (source_table, row_count) VALUES ('t', 3)")
    assert tick(10) == [1, 2, 3]
