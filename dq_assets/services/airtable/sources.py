"""Airtable's `Sources` table: read through its `ActiveSources` view, and stamped once a day."""

from __future__ import annotations

from dataclasses import replace
from datetime import date
from functools import partial
from typing import TYPE_CHECKING, Any

from more_itertools import chunked

from dq_assets.ledger.workspace import Workspace
from dq_assets.model import Source
from dq_assets.model.errors import DqError
from dq_assets.model.records import iso
from dq_assets.model.timer import Timer
from dq_assets.rules.grid import cell_text
from dq_assets.rules.sources import LAYOUT, parse_source
from dq_assets.services.airtable.client import RECORDS_A_CALL, AirtableClient, error_type, installation_of
from dq_assets.services.http import ServiceError
from dq_assets.settings import Settings

if TYPE_CHECKING:
    from pyairtable.api.types import UpdateRecordDict

TABLE = "Sources"
VIEW = "ActiveSources"


class NoSourcesTable(DqError):
    """A base may hold the log alone."""


def read_sources(settings: Settings, timer: Timer) -> tuple[Source, ...]:
    client = AirtableClient(settings, timer)
    try:
        try:
            records = client.read(TABLE, view=VIEW)
        except ServiceError as error:
            if error_type(error) != "VIEW_NAME_NOT_FOUND":
                raise
            # Only a person can make a view. Until then, every source is active.
            records = client.read(TABLE)
    except ServiceError as error:
        raise NoSourcesTable(str(error)) if error.status in (403, 404) else error from None
    own = (record for record in records if installation_of(record["fields"]) in ("", settings.name))
    sources = (replace(_source(record["fields"]), airtable_record_id=record["id"]) for record in own)
    return tuple(source for source in sources if source.source_name)


def _source(fields: dict[str, Any]) -> Source:
    values = list(fields.values())
    return parse_source({column: _text(values[at[0]]) for column, at in LAYOUT.positions(list(fields)).items()})


def _text(value: object) -> str:
    """A collaborator field holds an object, and a lookup a list."""
    if isinstance(value, list):
        return ", ".join(map(_text, value))
    if isinstance(value, dict):
        return str(value.get("email") or value.get("name") or "")
    return cell_text(value).strip()


def stamp_sources(workspace: Workspace, client: AirtableClient) -> None:
    """Writes `last_checked_at` for the sources of the latest scan, unless they have today's already."""
    copy, scan = workspace.ledger.copies.get("sources"), workspace.ledger.scans.latest()
    if not copy or not scan or copy.place != workspace.settings.airtable_base_id:
        return
    day = workspace.local(scan.started_at).date()
    stamped = workspace.ledger.documents("airtable stamps", date)
    days = stamped.all()
    due: list[UpdateRecordDict] = [
        {"id": source.airtable_record_id, "fields": {"last_checked_at": iso(scan.started_at)}}
        for source in copy.sources
        if source.source_name in scan.checked_sources and days.get(source.airtable_record_id) != day
    ]
    for batch in chunked(due, RECORDS_A_CALL):
        client.call(partial(client.base.table(TABLE).batch_update, batch, typecast=True))
        stamped.put_many({record["id"]: day for record in batch})
