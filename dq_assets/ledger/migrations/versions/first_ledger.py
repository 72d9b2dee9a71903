"""The first ledger."""

import sqlalchemy as sa
from alembic import op

revision = "0001"
down_revision = None


def _required(kind: type, *names: str) -> list[sa.Column[object]]:
    return [sa.Column(name, kind, nullable=False) for name in names]


def _incident() -> sa.Column[str]:
    return sa.Column("incident_id", sa.Text, sa.ForeignKey("dq_incidents.incident_id"), nullable=False, index=True)


def upgrade() -> None:
    op.create_table(
        "dq_incidents",
        sa.Column("incident_id", sa.Text, primary_key=True),
        *(sa.Column(name, sa.Text, nullable=False, index=True) for name in ("fingerprint", "status")),
        *_required(sa.Text, "origin", "source_table", "field_name", "error_type", "severity"),
        *_required(sa.Float, "severity_score"),
        *_required(sa.BigInteger, "affected_row_count"),
        *_required(sa.DateTime, "first_seen", "active_since"),
        sa.Column("deadline_severity", sa.Text),
        *_required(sa.Boolean, "has_claim", "has_samples"),
        *_required(sa.Text, "document"),
    )
    op.create_table(
        "dq_events",
        sa.Column("event_id", sa.Integer, primary_key=True),
        _incident(),
        *_required(sa.DateTime, "at"),
        *_required(sa.Text, "change", "actor", "status", "severity", "note"),
        *_required(sa.BigInteger, "affected_row_count"),
        sa.Column("resolution_time_hours", sa.Float),
    )
    op.create_table(
        "dq_observations",
        sa.Column("observation_id", sa.Integer, primary_key=True),
        _incident(),
        *_required(sa.DateTime, "at"),
        *_required(sa.BigInteger, "affected_row_count"),
    )
    op.create_table(
        "dq_scans",
        sa.Column("position", sa.Integer, primary_key=True),
        sa.Column("scan_id", sa.Text, nullable=False, unique=True),
        sa.Column("started_at", sa.DateTime, nullable=False, index=True),
        *_required(sa.Text, "document"),
    )
    op.create_table(
        "dq_documents",
        sa.Column("shelf", sa.Text, primary_key=True),
        sa.Column("name", sa.Text, primary_key=True),
        *_required(sa.Text, "document"),
    )
