"""`POST /api/imports`, for loaders that call a webhook and write no row in the import table."""

from datetime import datetime
from typing import Annotated

from fastapi import APIRouter, HTTPException, Request
from fastapi.concurrency import run_in_threadpool
from fastapi.exceptions import RequestValidationError
from pydantic import BaseModel, Field, StringConstraints, ValidationError

from dq_assets.ledger.imports import ImportEvent
from dq_assets.ledger.workspace import Workspace


class Import(BaseModel):
    source_table: Annotated[
        str, StringConstraints(strip_whitespace=True, min_length=1, max_length=200, pattern=r"^[^\x00-\x1f]+$")
    ]
    row_count: Annotated[int, Field(ge=0, lt=2**63, strict=True)]
    timestamp: datetime


def router(workspace: Workspace) -> APIRouter:
    routes = APIRouter()
    # The body is read here, because loaders often send JSON under another content type.
    body = {"required": True, "content": {"application/json": {"schema": Import.model_json_schema()}}}

    @routes.post("/api/imports", status_code=202, openapi_extra={"requestBody": body})
    async def post_import(request: Request) -> dict[str, str]:
        """Stored before it is answered. The same three values again are the same import."""
        if not workspace.settings.api_token:
            raise HTTPException(401, "Set DQ_API_TOKEN on the server to accept imports.")
        try:
            given = Import.model_validate_json(await request.body())
        except ValidationError as error:
            raise RequestValidationError([{**each, "loc": ("body", *each["loc"])} for each in error.errors()]) from None
        at = given.timestamp if given.timestamp.tzinfo else given.timestamp.replace(tzinfo=workspace.settings.timezone)
        event = ImportEvent(given.source_table, given.row_count, str(at.timestamp()))
        is_new = await run_in_threadpool(workspace.ledger.imports.receive, event, workspace.now())
        return {"status": "queued" if is_new else "already received"}

    return routes
