"""Airtable's `WeeklyReports`: one row a week."""

from collections.abc import Sequence
from functools import partial
from typing import Any

from more_itertools import chunked

from dq_assets.ledger.workspace import Workspace
from dq_assets.model.records import Record
from dq_assets.services.airtable.client import INSTALLATION, RECORDS_A_CALL, AirtableClient, error_type
from dq_assets.services.http import ServiceError

TABLE = "WeeklyReports"
BRIEF_FIELDS = ("week_ending", "total_detected", "total_resolved", "pushed_to_datadog")


def write_weeks(workspace: Workspace, reports: Sequence[Record]) -> None:
    client = AirtableClient(workspace.settings, workspace.timer)
    rows = [dict(report) for report in reports]
    for row in rows:
        row["issues_by_source"] = "\n".join(f"{table}: {count}" for table, count in row["issues_by_source"].items())[
            :50_000
        ]
        del row["resolved_count"]

    own = {INSTALLATION: workspace.settings.name} if workspace.settings.name else {}

    def write(names: Sequence[str]) -> None:
        for batch in chunked(rows, RECORDS_A_CALL):
            records: list[Any] = [{"fields": {name: row[name] for name in names} | own} for row in batch]
            client.call(partial(client.base.table(TABLE).batch_upsert, records, ["week_ending", *own], typecast=True))

    # A table made by hand may have only the four fields that it needs, or those and the note.
    for names in (list(rows[0]), (*BRIEF_FIELDS, "note")):
        try:
            return write(names)
        except ServiceError as error:
            if error_type(error) != "UNKNOWN_FIELD_NAME":
                raise
    return write(BRIEF_FIELDS)
