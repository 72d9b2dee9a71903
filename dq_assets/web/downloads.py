"""Every row that fails an incident's rule now, as CSV."""

import csv
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack
from typing import IO

from fastapi import APIRouter, HTTPException, Response
from fastapi.responses import StreamingResponse

from dq_assets.app.check import clock_of
from dq_assets.incidents.incident import RULES_ORIGIN, Incident
from dq_assets.ledger.workspace import Workspace
from dq_assets.model.errors import DqError
from dq_assets.postgres.connection import Unreachable
from dq_assets.scan.rows import Wanted, failing_rows, spreadsheet_safe
from dq_assets.services.inputs import last_good_rules, last_good_sources

CHUNK = 256 * 1024


def has_rows_to_download(incident: Incident) -> bool:
    """The values that a `pii` rule finds never leave the database."""
    return (
        incident.origin == RULES_ORIGIN and bool(incident.issue.failing_rows_sql) and incident.key.error_type != "pii"
    )


def router(workspace: Workspace) -> APIRouter:
    routes = APIRouter()

    @routes.get("/incidents/{incident_id}/rows.csv", include_in_schema=False)
    @routes.get(
        "/api/incidents/{incident_id}/rows.csv", response_class=Response, responses={200: {"content": {"text/csv": {}}}}
    )
    def download_rows(incident_id: str) -> Response:
        """Read from the database now. A cell that a spreadsheet would run as a formula gets a leading apostrophe."""
        incident = workspace.ledger.find(incident_id)
        if not has_rows_to_download(incident):
            raise HTTPException(404, "This incident has no rows to download.")
        # Through a file, so that a slow download holds no lock on the table, and an error never leaves half a CSV.
        try:
            with ExitStack() as on_failure:
                file = on_failure.enter_context(tempfile.TemporaryFile("w+", encoding="utf-8", newline=""))
                _write_rows(workspace, incident, file)
                file.flush()
                on_failure.pop_all()
        except OSError as error:
            raise DqError(f"The rows could not be put in a temporary file: {error.strerror}.") from None
        headers = {"Content-Disposition": f'attachment; filename="{incident.incident_id}.csv"'}
        return StreamingResponse(_chunks(file), media_type="text/csv", headers=headers)

    return routes


def _write_rows(workspace: Workspace, incident: Incident, file: IO[str]) -> None:
    settings = workspace.settings
    settings.require("database_url")
    clock = clock_of(workspace)
    rows = failing_rows(
        Wanted.of(incident.key), last_good_rules(workspace), last_good_sources(workspace), settings, clock
    )
    # By the byte-order mark, Excel knows that it is UTF-8.
    file.write("\N{ZERO WIDTH NO-BREAK SPACE}")
    try:
        csv.writer(file).writerows(map(spreadsheet_safe, rows))
    except DqError as error:
        raise HTTPException(503 if isinstance(error, Unreachable) else 409, str(error)) from None


def _chunks(file: IO[str]) -> Iterator[str]:
    with file:
        file.seek(0)
        while chunk := file.read(CHUNK):
            yield chunk
