"""The gateway: `GET /api/health/{name}` gives a document of the sink, and nothing else."""

from fastapi import APIRouter, HTTPException

from dq_assets.health.documents import document_names, read_document
from dq_assets.ledger.workspace import Workspace
from dq_assets.model.records import Record


def router(workspace: Workspace) -> APIRouter:
    routes = APIRouter()

    @routes.get("/api/health")
    def list_health_documents() -> list[str]:
        """One for each configured collector, then the table and KPI results."""
        return document_names(workspace.settings)

    @routes.get("/api/health/{name}")
    def get_health_document(name: str) -> Record:
        """As last collected. `status` is ok, problems or unread."""
        document = read_document(workspace, name.removesuffix(".json"))
        if document is None:
            names = ", ".join(document_names(workspace.settings))
            raise HTTPException(404, f"No such document has been collected. `dq health` writes these: {names}.")
        return document

    return routes
