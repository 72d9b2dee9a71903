"""`/healthz`, for a container's health check or an uptime monitor. It needs no token."""

from fastapi import APIRouter
from fastapi.responses import JSONResponse

from dq_assets.app.liveness import problems
from dq_assets.ledger.workspace import Workspace

PATH = "/healthz"


def router(workspace: Workspace) -> APIRouter:
    routes = APIRouter()

    @routes.api_route(PATH, methods=["GET", "HEAD"], include_in_schema=False)
    def healthz() -> JSONResponse:
        found = problems(workspace)
        return JSONResponse({"ok": not found, "problems": found}, 503 if found else 200)

    return routes
