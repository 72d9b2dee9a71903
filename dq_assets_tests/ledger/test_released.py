"""A ledger from each release opens whole. To add one, dump it with `sqlite3 ledger.sqlite .dump`."""

import json
import sqlite3
from contextlib import closing
from datetime import date, datetime
from pathlib import Path

import pytest

from dq_assets.app.import_table import Seen
from dq_assets.health.digest import Digest
from dq_assets.incidents.incident import Incident
from dq_assets.ledger import copies, imports, memory, rule_results, schema
from dq_assets.ledger.ledger import ScanRecord
from dq_assets.ledger.shelf import codec
from dq_assets.ledger.workspace import Workspace
from dq_assets.monitors import findings, roster, standing
from dq_assets.reports import slas, weekly
from dq_assets.services import delivery as service
from dq_assets.services import receipts
from dq_assets.services.slack import summaries as slack
from dq_assets.settings import load_settings

RELEASES = sorted(Path(__file__).with_name("released").glob("*.sql"))
# By the start of each shelf's name.
KINDS = {
    "airtable logs": receipts.LogShape,
    "airtable rows": receipts.Row,
    "airtable stamps": date,
    "data deadlines": memory.Deadlines,
    "good copies": copies.GoodCopy,
    "health digests": Digest,
    "import buckets": list[int],
    "import table": Seen,
    "jira tickets": receipts.Ticket,
    "monitor reviews": findings.Review,
    "monitor rosters": roster.Copy,
    "monitors": standing.Standing,
    "pruning": date,
    "rule memories": memory.Remembered,
    "rule results": list[rule_results.RuleResult],
    "sheet edits": list[rule_results.Edit],
    "slack summaries": slack.Post,
    "standings": service.Standing,
    "table results": rule_results.TableResult,
    "table slas": slas.TableHistory,
    "waiting imports": imports.ImportEvent,
    "weekly reports": weekly.WeeklyReport,
    **dict.fromkeys(("facts", "pagerduty alerts", "slack posts"), str),
    **dict.fromkeys(("health collections", "import receipts", "looks"), datetime),
}


def holds_all_of(now, then):
    if isinstance(then, dict):
        return all(name in now and holds_all_of(now[name], value) for name, value in then.items())
    if isinstance(then, list):
        return len(now) == len(then) and all(map(holds_all_of, now, then))
    return now == then


@pytest.fixture(params=RELEASES, ids=lambda path: path.stem)
def ledger(request, tmp_path):
    with closing(sqlite3.connect(tmp_path / "old.sqlite")) as connection:
        connection.executescript(request.param.read_text())
    with Workspace(load_settings(ledger_url="sqlite:///old.sqlite")) as workspace:
        yield workspace.ledger


def test_every_document_is_read_with_nothing_lost(ledger):
    rows = ledger.database.rows
    stored = [(Incident, row.document) for row in rows(schema.incidents.select())]
    stored += [(ScanRecord, row.document) for row in rows(schema.scans.select())]
    for row in rows(schema.documents.select()):
        [kind] = [kind for start, kind in KINDS.items() if row.shelf.startswith(start)]
        stored.append((kind, row.document))
    assert len(stored) > len(KINDS)
    for kind, text in stored:
        assert holds_all_of(json.loads(codec(kind).dump_json(codec(kind).validate_json(text))), json.loads(text)), kind


def test_incidents_keep_their_identity_and_their_history(ledger):
    found = {each.key.field_name: each for each in ledger.select() if each.origin == "rules"}
    assert {name: each.status for name, each in found.items()} == {"a": "acknowledged", "b": "resolved", "c": "muted"}
    fingerprints = {row.incident_id: row.fingerprint for row in ledger.database.rows(schema.incidents.select())}
    assert all(each.key.fingerprint == fingerprints[each.incident_id] for each in found.values())
    assert [count for _, count in ledger.trend(found["b"].incident_id)] == [5, 0]
    assert "On it." in [event.note for event in ledger.events()]
