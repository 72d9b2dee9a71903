"""Small tables are scanned several at a time, and all that holds for one table at a time still holds."""

import signal
import subprocess
import threading

import psycopg
import pytest

from dq_assets.ledger.loads import LoadStates
from dq_assets.model.errors import LedgerError
from dq_assets.postgres import lanes, lock_watcher
from dq_assets.scan import run
from dq_assets.scan.selection import Selection
from dq_assets_tests.postgres.waiting import OURS, wait_until
from dq_assets_tests.support import DQ, rule

TABLES = [f"t{number}" for number in range(6)]
RULES = [each for name in TABLES for each in (rule(name, "x", "expression", "gate()"), rule(name, "v", "null"))]
EXPECTED = [(name, count) for nulls, name in enumerate(TABLES) for count in (0, nulls)]
OWN = "relname ~ '^t[0-9]$'"


@pytest.fixture(autouse=True)
def tables(db, gate):
    for nulls, name in enumerate(TABLES):
        db.fill("int", [1] + [None] * nulls, table=name)


def at_the_gate(db, connections):
    waiting = f"SELECT pid {OURS} AND wait_event = 'advisory' ORDER BY backend_start"
    wait_until(lambda: len(db.sql(waiting)) == connections)
    return [pid for (pid,) in db.sql(waiting)]


def found(scored):
    assert [table.source_table for table in scored.scan.tables] == TABLES
    return [(each.key.source_table, each.affected_row_count) for each in scored.scan.measurements]


@pytest.mark.parametrize("connections", [1, 2, 3])
def test_tables_are_read_at_once_within_the_scans_connections(db, gate, background, connections):
    scanning = background.submit(db.check, *RULES, scan_connections=connections)
    at_the_gate(db, connections)
    wait_until(lambda: len(db.sql(f"SELECT pid {OURS}")) == connections + 1)
    gate()
    assert found(scanning.result()) == EXPECTED


@pytest.mark.parametrize("name", TABLES[:3])
def test_only_the_table_that_is_waited_for_gives_way_and_it_keeps_its_place(db, gate, background, name):
    scanning = background.submit(db.check, *RULES)
    at_the_gate(db, 3)
    others = """
        SELECT relation, virtualtransaction FROM pg_locks
        WHERE relation = ANY (%s::regclass[]) AND mode = 'AccessShareLock' ORDER BY 1"""
    before = db.sql(others, [list(set(TABLES[:3]) - {name})])
    with db.connect() as migration:
        migration.execute(f"SET lock_timeout = '30s'; ALTER TABLE {name} ADD COLUMN added int")
    assert len(before) == 2
    assert db.sql(others, [list(set(TABLES[:3]) - {name})]) == before
    gate()
    assert found(scanning.result()) == EXPECTED


@pytest.mark.parametrize("lost", [slice(0, 1), slice(2, 3), slice(0, 3)])
def test_lost_connections_lose_no_table(db, gate, background, lost):
    scanning = background.submit(db.check, *RULES)
    for pid in at_the_gate(db, 3)[lost]:
        db.sql(f"SELECT pg_terminate_backend({pid}, 5000)")
    gate()
    assert found(scanning.result()) == EXPECTED


@pytest.mark.parametrize("limit", [1, 2])
@pytest.mark.parametrize("mode", ["role", "transaction", "session"])
def test_few_connections_are_enough_to_give_way_and_finish(db, gate, background, request, monkeypatch, mode, limit):
    monkeypatch.setattr(lanes, "ANSWER_SECONDS", 0.5)
    if limit == 1:
        monkeypatch.setattr(lock_watcher, "LONGEST_UNWATCHED_SECONDS", 1.5)
    if mode == "role":
        url = db.role(f"SELECT ON {', '.join(TABLES)}", options=f"CONNECTION LIMIT {limit}")
    else:
        url = request.getfixturevalue("pgbouncer")(limit, mode)
    scanning = background.submit(db.check, *RULES, database_url=url)
    [pid] = at_the_gate(db, 1)
    [(name,)] = db.sql(f"SELECT relname FROM pg_locks, pg_class c WHERE pid = {pid} AND c.oid = relation AND {OWN}")
    with db.connect() as migration:
        migration.execute(f"SET lock_timeout = '30s'; ALTER TABLE {name} ADD COLUMN added int")
    gate()
    assert found(scanning.result()) == EXPECTED


def test_the_watcher_gives_back_the_only_place_in_a_pool(db, gate, background, pgbouncer, monkeypatch):
    def scan_table(*arguments, scan_table=run._scan_table):
        if not has_waited.is_set():
            wait_until(lambda: db.sql(f"SELECT pid {OURS} AND state = 'idle in transaction'"))
            has_waited.set()
        return scan_table(*arguments)

    has_waited = threading.Event()
    monkeypatch.setattr(run, "_scan_table", scan_table)
    gate()
    assert found(background.submit(db.check, *RULES, database_url=pgbouncer(1)).result(60)) == EXPECTED


def test_a_locked_table_holds_up_no_other(db, gate, background):
    with db.connect() as reload, reload.transaction():
        reload.execute("LOCK t0")
        scanning = background.submit(db.check, *RULES)
        at_the_gate(db, 3)
    gate()
    assert found(scanning.result()) == EXPECTED


def test_ctrl_c_cancels_the_statement_of_every_table(db):
    db.write_rules(*RULES)
    with subprocess.Popen([DQ, "check"], stderr=subprocess.PIPE, text=True) as process:
        try:
            at_the_gate(db, 3)
            process.send_signal(signal.SIGINT)
            assert "Traceback" not in process.communicate(timeout=60)[1]
        finally:
            process.kill()
    assert process.returncode == 130
    wait_until(lambda: not db.sql(f"SELECT pid {OURS}"))


def test_a_ledger_error_in_another_thread_ends_the_scan(db, gate, background, monkeypatch):
    def of_table(*_):
        if not threading.current_thread().daemon:
            return {}
        has_failed.set()
        raise LedgerError("The ledger is gone.")

    has_failed = threading.Event()
    monkeypatch.setattr(LoadStates, "of_table", of_table)
    scanning = background.submit(db.check, *RULES, selection=Selection(tuple(TABLES), with_referrers=True))
    assert has_failed.wait(60)
    gate()
    with pytest.raises(LedgerError, match="is gone"):
        scanning.result()


def test_a_further_table_that_passes_costs_four_round_trips(db, gate, monkeypatch):
    """They begin the snapshot, ask for the size, count, and end the snapshot."""

    def counting(function):
        def counted(connection, *others, **options):
            trips.append(not others or "pg_blocking_pids" not in others[0])
            return function(connection, *others, **options)

        return counted

    def trips_for(names):
        trips.clear()
        db.check(*(rule(name, "v", "format", "[0-9]+") for name in names), scan_connections=1)
        return sum(trips)

    trips = []
    for name in ("execute", "rollback"):
        monkeypatch.setattr(psycopg.Connection, name, counting(getattr(psycopg.Connection, name)))
    assert trips_for(TABLES) - trips_for(TABLES[:2]) == 4 * 4
