"""The steps that workers run, here in one process. `benchmarks/scale_out.py` runs them on Redis, and kills one."""

import socket
import uuid
from dataclasses import replace

import dagster as dg
import pytest

from dq_assets.app.check import WHOLE_SHEET, scan_tables
from dq_assets.defs import fan_out
from dq_assets.defs.names import UNPREFIXED
from dq_assets.defs.scale_out import workers_if_any
from dq_assets.ledger import schema
from dq_assets.ledger.workspace import Workspace
from dq_assets.model import SourceList
from dq_assets.model.errors import DqError
from dq_assets.services.inputs import load_rules
from dq_assets.settings import load_settings
from dq_assets_tests.support import Database, rule


@pytest.fixture
def no_redis(monkeypatch):
    """A port of our own on which nothing listens."""
    with socket.socket() as held:
        held.bind(("127.0.0.1", 0))
        monkeypatch.setenv("DQ_CELERY_URL", f"redis://127.0.0.1:{held.getsockname()[1]}/0")
        yield


@pytest.fixture
def workspace(db, server, no_redis, monkeypatch):
    monkeypatch.setenv("DQ_LEDGER_URL", server.create_database(f"ledger_{uuid.uuid4().hex}"))
    db.fill("int", [None, 1, 1], table="a")
    db.fill("int", [], table="b")
    db.write_rules(
        rule("a", "v", "duplicate", threshold="1%", min_severity="High"),
        rule("a", "", "schema"),
        rule("a", "nope", "null"),
        rule("b", "v", "null"),
        rule("missing", "v", "null"),
    )
    with Workspace(load_settings()) as workspace:
        yield workspace


def assert_same_as_alone(workspace):
    """Gives the notices."""
    ruleset, workers = load_rules(workspace), workers_if_any(workspace, dg.build_asset_context(), UNPREFIXED)
    alone, shared = (
        scan_tables(workspace, ruleset, SourceList(), WHOLE_SHEET, delegate=each) for each in (None, workers)
    )
    assert (shared.measurements, shared.faults) == (alone.measurements, alone.faults)
    assert [replace(each, seconds=0, measured_at=None) for each in shared.tables] == [
        replace(each, seconds=0, measured_at=None) for each in alone.tables
    ]
    assert not workspace.ledger.database.rows(schema.worker_tasks.select())
    return shared.notices


@pytest.fixture
def workers_in_this_process(monkeypatch):
    def run(_, batch):
        fan_out.scan_tables_job().execute_in_process(tags={fan_out.BATCH_TAG: batch}, raise_on_error=False)

    monkeypatch.setattr(fan_out.Workers, "_any_answers", lambda _: True)
    monkeypatch.setattr(fan_out.Workers, "_run", run)


def test_workers_find_what_one_process_finds(workspace, workers_in_this_process):
    assert assert_same_as_alone(workspace) == ()


def test_workers_scan_each_table_in_its_own_database(workspace, db, workers_in_this_process, server, monkeypatch):
    with Database(server, f"crm_{uuid.uuid4().hex}", db.sheet) as crm:
        monkeypatch.setenv("DQ_DATABASE_URL_CRM", crm.url)
        crm.fill("int", [2, None], table="a")
        crm.fill("int", [2], table="b")
        in_both = (rule(table, "v", "null") for table in ("a", "b", "crm:a", "crm:b"))
        db.write_rules(*in_both, rule("a", "v", "referential", "crm:a.v"))
        with Workspace(load_settings()) as both:
            assert assert_same_as_alone(both) == ()


def test_a_worker_on_another_database_is_not_believed(workspace, workers_in_this_process, server, monkeypatch):
    monkeypatch.setenv("DQ_DATABASE_URL", server.url())
    assert assert_same_as_alone(workspace) == ("No worker scanned 3 tables, so this machine did.",)


def test_without_redis_the_tables_are_still_checked(workspace):
    assert assert_same_as_alone(workspace) == ("No worker scanned 3 tables, so this machine did.",)


def test_workers_need_a_shared_ledger(no_redis):
    with pytest.raises(DqError, match="DQ_LEDGER_URL"):
        workers_if_any(Workspace(load_settings()), dg.build_asset_context(), UNPREFIXED)
