"""Moves the documents that are filtered, joined or pruned into typed tables, and gives each problem its exact key."""

import json
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from datetime import UTC, date, datetime
from typing import Any

import sqlalchemy as sa
from alembic import op

from dq_assets.ledger.migrations import format_0002
from dq_assets.ledger.migrations.keys_0002 import Rekeying

revision = "0002"
down_revision = "0001"

Row = dict[str, Any]
Documents = dict[str, dict[str, Any]]
"""By kind, then by name."""


def upgrade() -> None:
    connection = op.get_bind()
    documents: Documents = defaultdict(dict)
    for kind, name, text in connection.execute(sa.text("SELECT shelf, name, document FROM dq_documents")):
        documents[kind][name] = json.loads(text)
    old_scans = connection.execute(sa.text("SELECT position, document FROM dq_scans")).all()

    op.drop_table("dq_scans")
    format_0002.metadata.create_all(connection)
    _insert("scans", (_scan(position, json.loads(text)) for position, text in old_scans))
    if connection.dialect.name == "postgresql" and old_scans:
        # Slack's summaries refer to positions, so those are kept and the sequence goes on from them.
        op.execute("SELECT setval(pg_get_serial_sequence('dq_scans', 'position'), max(position)) FROM dq_scans")

    rekeying = Rekeying(documents)
    _upgrade_incidents(rekeying)
    rekeying.rename_documents()
    _move_results(documents)
    _move_receipts(documents)
    _move_imports(documents)

    op.execute("DELETE FROM dq_documents")
    op.execute("ALTER TABLE dq_documents RENAME COLUMN shelf TO kind")
    rows = [
        {"kind": kind, "name": name, "document": json.dumps(value)}
        for kind, named in documents.items()
        for name, value in named.items()
    ]
    op.bulk_insert(sa.table("dq_documents", *map(sa.column, ("kind", "name", "document"))), rows)


def _insert(name: str, rows: Iterable[Row]) -> None:
    table = format_0002.metadata.tables[f"dq_{name}"]
    typed = [{each.name: _typed(row[each.name], each.type) for each in table.c if each.name in row} for row in rows]
    op.bulk_insert(table, typed)


def _typed(value: Any, kind: Any) -> Any:
    if value is not None and isinstance(kind, sa.DateTime):
        return datetime.fromisoformat(value).astimezone(UTC).replace(tzinfo=None)
    return date.fromisoformat(value) if isinstance(kind, sa.Date) else value


def _take(documents: Documents, kind: str, key: str, column: str = "") -> Iterator[Row]:
    """Removes a kind of document, and gives each as a row. A plain value goes into `column`."""
    for name, value in documents.pop(kind, {}).items():
        yield {key: name, **({column: value} if column else value)}


def _scan(position: int, scan: Row) -> Row:
    return {
        **scan,
        **scan["trigger"],
        "position": position,
        "is_full": scan["only_tables"] is None and scan["table_count"] > 0,
    }


def _upgrade_incidents(rekeying: Rekeying) -> None:
    connection = op.get_bind()
    added: list[sa.Column[Any]] = [
        sa.Column("observed_at", sa.DateTime),
        sa.Column("resolved_at", sa.DateTime),
        sa.Column("resolution", sa.Text),
    ]
    for column in (*added, sa.Column("has_backlog", sa.Boolean, nullable=False, server_default=sa.false())):
        op.add_column("dq_incidents", column)
    names = ("incident_id", "fingerprint", "document")
    table = sa.table("dq_incidents", *map(sa.column, names), *(sa.column(each.name, each.type) for each in added))
    muted_by_people = set(connection.scalars(sa.text("SELECT incident_id FROM dq_events WHERE change = 'muted'")))
    rows = []
    for incident_id, text in connection.execute(sa.select(table.c.incident_id, table.c.document)).all():
        incident = json.loads(text)
        fingerprint = rekeying.rekey(incident)
        issue, mute = incident["issue"], incident["mute"]
        # Any integer id used to count as safe to send. The next scan decides again.
        issue |= {"is_limited": "Limited to the latest" in issue["message"], "ids_are_opaque": False}
        if mute and incident_id not in muted_by_people:
            # A baseline's mute now has no end date, but is over if the check has passed or could not run.
            is_over = incident["clean_since"] or not issue["failing_rules"]
            mute["until"] = incident["first_seen"] if is_over else None
        values = {each.name: _typed(incident[each.name], each.type) for each in added}
        rows.append({"own_id": incident_id, "fingerprint": fingerprint, "document": json.dumps(incident), **values})
    if rows:
        connection.execute(table.update().where(table.c.incident_id == sa.bindparam("own_id")), rows)


def _move_results(documents: Documents) -> None:
    tables = documents["table results"]
    results = [
        {
            **result,
            "source_table": table,
            "position": position,
            "checked_at": tables[table]["checked_at"],
            "is_proven": result["status"] == "pass"
            and bool(result["checked_row_count"] or result["rule_type"] == "row_count"),
        }
        for table, own in documents.pop("rule results", {}).items()
        for position, result in enumerate(own)
    ]
    _insert("rule_results", results)
    _insert("table_results", (row | {"fault": ""} for row in _take(documents, "table results", "source_table")))
    _insert("sheet_edits", reversed(documents.pop("sheet edits", {}).get("log", [])))
    _insert("rule_memories", _take(documents, "rule memories", "name"))
    deadlines = documents.pop("data deadlines", {}).get("freshness", {}).get("by_table", {})
    _insert("freshness_deadlines", ({"source_table": table, **each} for table, each in deadlines.items()))
    _insert("check_requests", _take(documents, "check requests", "source_table", "requested_at"))
    slas = list(_take(documents, "table slas", "source_table"))
    _insert("sla_days", ({"source_table": table["source_table"], **day} for table in slas for day in table["days"]))
    _insert("sla_tallies", (table | table["days"][-1] for table in slas))
    _insert("weekly_reports", _take(documents, "weekly reports", "week"))


def _move_receipts(documents: Documents) -> None:
    _insert("deliveries", _take(documents, "standings", "service"))
    _insert("jira_tickets", _take(documents, "jira tickets", "incident_id"))
    _insert("moved_tickets", ({"incident_id": name, "status": ""} for name in documents.pop("moved tickets", {})))
    _insert("pagerduty_alerts", _take(documents, "pagerduty alerts", "incident_id", "action"))
    for kind in list(documents):
        service, _, rest = kind.partition(" ")
        if rest == "intents":
            _insert("intents", (row | {"service": service} for row in _take(documents, kind, "subject", "tried_at")))
        elif kind.startswith("airtable rows "):
            base = {"base_id": kind.removeprefix("airtable rows ")}
            _insert("airtable_rows", (row | base for row in _take(documents, kind, "incident_id")))
        elif service in ("webhooks", "email"):
            scope = {"service": service, "recipient": rest}
            _insert("notices", (row | scope for row in _take(documents, kind, "incident_id", "through_event")))
    # These only ever held the work of a run in progress.
    for kind in ("scan assignments", "scan findings"):
        documents.pop(kind, None)


def _move_imports(documents: Documents) -> None:
    _insert("waiting_imports", _take(documents, "waiting imports", "import_id"))
    _insert("import_receipts", _take(documents, "import receipts", "import_id", "received_at"))
    buckets = documents.pop("import buckets", {})
    # A bucket with no sum is of rows that are gone, or of another import table.
    live = documents.get("import table", {}).get("seen", {}).get("sums", {})
    hashes = Counter(each for bucket, own in buckets.items() if bucket in live for each in own)
    _insert("import_rows", ({"database": "", "row_hash": each, "copies": copies} for each, copies in hashes.items()))
