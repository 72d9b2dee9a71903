"""Where each incident is in Airtable and in Jira. Other services link to these without loading either client."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any

from dq_assets.incidents.incident import Incident
from dq_assets.ledger import schema
from dq_assets.ledger.store import Store
from dq_assets.ledger.workspace import Workspace

AIRTABLE_SITE = "https://airtable.com"


@dataclass(frozen=True)
class Row:
    record_id: str | None = None
    sent: dict[str, Any] = field(default_factory=dict)
    seen: dict[str, Any] = field(default_factory=dict)
    """The same fields as Airtable shows them. A later difference is a person's edit."""
    pending: dict[str, Any] = field(default_factory=dict)
    """Sent, with no reply."""
    theirs: tuple[str, ...] = ()
    """The fields that a person has edited, which are never written again."""


@dataclass(frozen=True)
class LogShape:
    """What has been learned of a base's log."""

    table_id: str | None = None
    has_message: bool = True
    has_load_fields: bool = True


@dataclass(frozen=True)
class Ticket:
    ticket_id: str
    key: str
    url: str
    through_event: int
    category: str = "new"
    status: str = "Created"
    moving_to: str | None = None
    """A transition that was sent, with no reply."""
    is_gone: bool = False
    is_shut: bool = False
    """Gone because it is closed, and the workflow has no way back."""
    is_replacement: bool = False


def stored_rows(workspace: Workspace) -> Store[Row]:
    return workspace.ledger.store(schema.airtable_rows, Row, base_id=workspace.settings.airtable_base_id)


def stored_tickets(workspace: Workspace) -> Store[Ticket]:
    return workspace.ledger.store(schema.jira_tickets, Ticket)


def moved_tickets(workspace: Workspace) -> Store[str]:
    """The new status of each ticket that has moved since its incident's row was written. No event says so."""
    return workspace.ledger.store(schema.moved_tickets, str)


def ticket_urls(workspace: Workspace, incidents: Iterable[Incident]) -> dict[str, str]:
    """By incident id. A link attached by hand comes first."""
    attached = {incident.incident_id: incident.attached_url for incident in incidents}
    made = {name: ticket.url for name, ticket in stored_tickets(workspace).many(attached).items() if not ticket.is_gone}
    return made | {name: url for name, url in attached.items() if url}


def log_shapes(workspace: Workspace) -> Store[LogShape]:
    return workspace.ledger.documents("airtable logs", LogShape)


def log_shape(workspace: Workspace) -> LogShape:
    return log_shapes(workspace).get(workspace.settings.airtable_base_id) or LogShape()


def log_url(workspace: Workspace) -> str | None:
    base = workspace.settings.airtable_base_id
    return f"{AIRTABLE_SITE}/{base}/{log_shape(workspace).table_id or ''}".rstrip("/") if base else None


def row_url(workspace: Workspace, incident_id: str) -> str | None:
    row = stored_rows(workspace).get(incident_id)
    return f"{log_url(workspace)}/{row.record_id}" if row and row.record_id else None
