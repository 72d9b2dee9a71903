"""The ledger's tables as they are now. Every name starts with `dq_`, because Dagster may share the database."""

from datetime import UTC, datetime

import sqlalchemy as sa

REVISION = "0001"
VERSION_TABLE = "dq_ledger_version"


class Instant(sa.TypeDecorator[datetime]):
    """Stored in UTC, because SQLite drops the zone."""

    impl = sa.DateTime
    cache_ok = True

    def process_bind_param(self, value: datetime | None, dialect: sa.Dialect) -> datetime | None:
        return value and value.astimezone(UTC).replace(tzinfo=None)

    def process_result_value(self, value: datetime | None, dialect: sa.Dialect) -> datetime | None:
        return value and value.replace(tzinfo=UTC)


metadata = sa.MetaData()

# `document` is the whole incident. The other columns repeat parts of it, for searching and sorting.
incidents = sa.Table(
    "dq_incidents",
    metadata,
    sa.Column("incident_id", sa.Text, primary_key=True),
    sa.Column("origin", sa.Text, nullable=False),
    sa.Column("fingerprint", sa.Text, nullable=False, index=True),
    sa.Column("source_table", sa.Text, nullable=False),
    sa.Column("field_name", sa.Text, nullable=False),
    sa.Column("error_type", sa.Text, nullable=False),
    sa.Column("status", sa.Text, nullable=False, index=True),
    sa.Column("severity", sa.Text, nullable=False),
    sa.Column("severity_score", sa.Float, nullable=False),
    sa.Column("affected_row_count", sa.BigInteger, nullable=False),
    sa.Column("first_seen", Instant, nullable=False),
    sa.Column("active_since", Instant, nullable=False),
    sa.Column("deadline_severity", sa.Text),
    sa.Column("has_claim", sa.Boolean, nullable=False),
    sa.Column("has_samples", sa.Boolean, nullable=False),
    sa.Column("document", sa.Text, nullable=False),
)

events = sa.Table(
    "dq_events",
    metadata,
    sa.Column("event_id", sa.Integer, primary_key=True),
    sa.Column("incident_id", sa.Text, sa.ForeignKey("dq_incidents.incident_id"), nullable=False, index=True),
    sa.Column("at", Instant, nullable=False),
    sa.Column("change", sa.Text, nullable=False),
    sa.Column("actor", sa.Text, nullable=False),
    sa.Column("status", sa.Text, nullable=False),
    sa.Column("severity", sa.Text, nullable=False),
    sa.Column("affected_row_count", sa.BigInteger, nullable=False),
    sa.Column("note", sa.Text, nullable=False),
    sa.Column("resolution_time_hours", sa.Float),
)

# The trend: a point each time that an incident's count changes.
observations = sa.Table(
    "dq_observations",
    metadata,
    sa.Column("observation_id", sa.Integer, primary_key=True),
    sa.Column("incident_id", sa.Text, sa.ForeignKey("dq_incidents.incident_id"), nullable=False, index=True),
    sa.Column("at", Instant, nullable=False),
    sa.Column("affected_row_count", sa.BigInteger, nullable=False),
)

scans = sa.Table(
    "dq_scans",
    metadata,
    sa.Column("position", sa.Integer, primary_key=True),
    sa.Column("scan_id", sa.Text, nullable=False, unique=True),
    sa.Column("started_at", Instant, nullable=False, index=True),
    sa.Column("document", sa.Text, nullable=False),
)

# Small documents by name: what each service was sent, the last good sheet, the watched database.
documents = sa.Table(
    "dq_documents",
    metadata,
    sa.Column("shelf", sa.Text, primary_key=True),
    sa.Column("name", sa.Text, primary_key=True),
    sa.Column("document", sa.Text, nullable=False),
)
