"""The tables that format 0002 adds. Frozen: `schema.py` describes the ledger as it is now."""

from typing import Any

import sqlalchemy as sa

metadata = sa.MetaData()


def _key(name: str, kind: Any = sa.Text) -> sa.Column[Any]:
    return sa.Column(name, kind, primary_key=True, autoincrement=False)


def _required(kind: Any, *names: str) -> list[sa.Column[Any]]:
    return [sa.Column(name, kind, nullable=False) for name in names]


def _optional(kind: Any, *names: str) -> list[sa.Column[Any]]:
    return [sa.Column(name, kind) for name in names]


def _table(name: str, *columns: sa.Column[Any]) -> sa.Table:
    return sa.Table(f"dq_{name}", metadata, *columns)


_table(
    "scans",
    sa.Column("position", sa.Integer, primary_key=True),
    sa.Column("scan_id", sa.Text, nullable=False, unique=True),
    sa.Column("started_at", sa.DateTime, nullable=False, index=True),
    *_required(sa.Text, "trigger_type", "run_id"),
    sa.Column("is_full", sa.Boolean, nullable=False),
    *_required(sa.Integer, "rule_count", "table_count"),
    *_required(sa.JSON, "imports", "only_tables", "unchecked", "notices", "checked_sources"),
)

_table(
    "table_results",
    _key("source_table"),
    *_required(sa.DateTime, "checked_at"),
    *_optional(sa.BigInteger, "row_count"),
    *_required(sa.Text, "fault"),
)

_table(
    "rule_results",
    _key("source_table"),
    _key("position", sa.Integer),
    sa.Column("fingerprint", sa.Text, nullable=False, index=True),
    *_optional(sa.Integer, "row"),
    *_required(sa.Text, "field_name", "rule_type", "filter", "variant", "definition"),
    *_required(sa.Text, "description", "status", "message"),
    *_required(sa.Boolean, "is_proven"),
    *_required(sa.DateTime, "checked_at"),
    *_optional(sa.BigInteger, "checked_row_count", "affected_row_count"),
    *_required(sa.JSON, "cells", "history"),
)

_table(
    "sheet_edits",
    sa.Column("edit_id", sa.Integer, primary_key=True),
    *_required(sa.DateTime, "noticed_at"),
    *_required(sa.Text, "change", "source_table", "field_name", "rule_type"),
    *_optional(sa.Integer, "row"),
    *_required(sa.JSON, "cells"),
)

_table(
    "rule_memories",
    _key("name"),
    *_required(sa.Text, "fingerprint"),
    *_required(sa.DateTime, "scanned_at"),
    *_required(sa.JSON, "memory"),
)

_table(
    "freshness_deadlines", _key("source_table"), *_required(sa.DateTime, "scanned_at"), *_required(sa.JSON, "due_at")
)

_table("check_requests", _key("source_table"), *_required(sa.DateTime, "requested_at"))

_table(
    "waiting_imports",
    _key("import_id"),
    *_required(sa.Text, "source_table"),
    *_optional(sa.BigInteger, "row_count"),
    *_optional(sa.Text, "timestamp"),
    *_required(sa.Integer, "failed_scans"),
)

_table("import_receipts", _key("import_id"), *_required(sa.DateTime, "received_at"))

_table("import_rows", _key("database"), _key("row_hash", sa.BigInteger), *_required(sa.Integer, "copies"))

_table(
    "sla_days",
    _key("source_table"),
    _key("check_date", sa.Date),
    *_required(sa.Text, "overall_status", "freshness_status", "completeness_status", "uniqueness_status"),
    *_required(sa.Text, "validity_status", "consistency_status", "volume_status"),
    *_optional(sa.BigInteger, "row_count"),
    *_optional(sa.Float, "hours_since_load", "completeness_rate", "duplicate_rate", "validity_rate"),
    *_optional(sa.Float, "consistency_rate", "volume_change"),
)

_table(
    "sla_tallies",
    _key("source_table"),
    *_required(sa.Date, "check_date"),
    *_required(sa.DateTime, "scanned_at"),
    *_optional(sa.BigInteger, "row_count"),
    *_required(sa.JSON, "results"),
)

_table(
    "weekly_reports",
    _key("week"),
    *_required(sa.Date, "week_ending"),
    *_required(sa.JSON, "figures", "gaps", "errors"),
    *_required(sa.Boolean, "pushed_to_datadog", "is_announced"),
    *_required(sa.Text, "datadog_note"),
    *_optional(sa.DateTime, "tried_at"),
)

_table(
    "deliveries",
    _key("service"),
    *_required(sa.Text, "title"),
    *_required(sa.Integer, "through_event"),
    *_optional(sa.Text, "error"),
    *_optional(sa.DateTime, "pulled_at", "failing_since", "retry_at"),
)

_table("intents", _key("service"), _key("subject"), *_required(sa.DateTime, "tried_at"))

_table(
    "jira_tickets",
    _key("incident_id"),
    *_required(sa.Text, "ticket_id", "key", "url", "category", "status"),
    *_required(sa.Integer, "through_event"),
    *_optional(sa.Text, "moving_to"),
    *_required(sa.Boolean, "is_gone", "is_shut", "is_replacement"),
)

_table("moved_tickets", _key("incident_id"), *_required(sa.Text, "status"))

_table(
    "airtable_rows",
    _key("base_id"),
    _key("incident_id"),
    *_optional(sa.Text, "record_id"),
    *_required(sa.JSON, "sent", "seen", "pending", "theirs"),
)

_table("pagerduty_alerts", _key("incident_id"), *_required(sa.Text, "action"))

_table("notices", _key("service"), _key("recipient"), _key("incident_id"), *_required(sa.Integer, "through_event"))

_table(
    "worker_tasks",
    _key("batch"),
    _key("number"),
    *_required(sa.DateTime, "created_at"),
    *_required(sa.JSON, "assignment", "results"),
)

_table(
    "marks",
    _key("mark_id"),
    *_required(sa.DateTime, "at"),
    *_required(sa.BigInteger, "row_count"),
    *_required(sa.Text, "database", "column_name"),
    *_optional(sa.BigInteger, "xid"),
    *_required(sa.JSON, "seen_xids", "members"),
    *_optional(sa.Text, "highest"),
)

_table(
    "load_states",
    _key("name"),
    *(sa.Column(name, sa.Text, nullable=False, index=True) for name in ("source_table", "fingerprint", "mark_id")),
    *_required(sa.BigInteger, "checked_row_count", "load_count"),
    *_required(sa.JSON, "id_columns", "loads", "mended_at"),
    *_optional(sa.Text, "decision"),
)

_table("failing_rows", _key("name"), *_required(sa.LargeBinary, "records"))
