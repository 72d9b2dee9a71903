"""The watched tables: each rule's results, the SLAs, and what changed in the sheet."""

from dataclasses import dataclass
from typing import Annotated

from fastapi import APIRouter, HTTPException, Query, Request, Response
from fastapi.responses import RedirectResponse

from dq_assets.ledger.ledger import IS_UNRESOLVED
from dq_assets.ledger.results import Edit, RuleResult, TableResult
from dq_assets.ledger.schema import incidents
from dq_assets.ledger.workspace import Workspace
from dq_assets.model.wording import quoted
from dq_assets.web import status
from dq_assets.web.pages import LAST_PAGE, render, table_path

TABLES_A_PAGE = 25
RULES_A_PAGE = 100
EDITS_SHOWN = 20

Page = Annotated[int, Query(ge=1, le=LAST_PAGE)]


@dataclass(frozen=True)
class TableList:
    total: int
    page_size: int
    tables: list[status.TableStatus]
    sheet_edits: list[Edit]


@dataclass(frozen=True)
class TableDetail:
    table: status.TableStatus
    rules: list[RuleResult]
    sheet_edits: list[Edit]
    check_is_queued: bool


def router(workspace: Workspace) -> APIRouter:
    routes, ledger = APIRouter(), workspace.ledger

    def find(name: str) -> TableResult:
        if table := ledger.results.tables.get(name):
            return table
        raise HTTPException(404, f"No table named {quoted(name)} has been checked.")

    @routes.get("/api/tables")
    def list_tables(page: Page = 1) -> TableList:
        """The worst first, with the latest edits to the sheet."""
        tables = status.tables_worst_first(workspace)
        shown = status.table_statuses(workspace, tables[(page - 1) * TABLES_A_PAGE :][:TABLES_A_PAGE])
        return TableList(len(tables), TABLES_A_PAGE, shown, ledger.results.edits(EDITS_SHOWN))

    @routes.get("/api/tables/{name:path}")
    def get_table(name: str) -> TableDetail:
        """Each rule with its latest results, and the edits to them."""
        [table] = status.table_statuses(workspace, [(name, find(name))])
        edits = ledger.results.edits(EDITS_SHOWN, name)
        return TableDetail(table, ledger.results.rules_of([name])[name], edits, bool(ledger.check_requests.get(name)))

    @routes.post("/api/tables/{name:path}/check", status_code=202)
    def check_table(name: str) -> dict[str, bool]:
        """Queues a check. It runs within seconds if the daemon is running, else with the next `dq run`."""
        find(name)
        ledger.check_requests.put(name, workspace.now())
        return {"daemon_is_running": status.daemon_is_running(workspace)}

    @routes.get("/tables", include_in_schema=False)
    def tables_page(request: Request, page: Page = 1) -> Response:
        return render(request, "tables.html", found=list_tables(page), page=page, days=status.sla_window(workspace))

    @routes.get("/tables/{name:path}", include_in_schema=False)
    def table_page(request: Request, name: str, page: Page = 1) -> Response:
        detail = get_table(name)
        rules = detail.rules[(page - 1) * RULES_A_PAGE :][:RULES_A_PAGE]
        unresolved = ledger.select(IS_UNRESOLVED, incidents.c.fingerprint.in_([each.fingerprint for each in rules]))
        return render(
            request,
            "table.html",
            detail=detail,
            rules=rules,
            page=page,
            page_size=RULES_A_PAGE,
            incidents={each.key.fingerprint: each for each in unresolved},
            days=status.sla_window(workspace),
            daemon_is_running=status.daemon_is_running(workspace),
        )

    @routes.post("/tables/{name:path}/check", include_in_schema=False)
    def check_table_form(name: str) -> Response:
        check_table(name)
        return RedirectResponse(table_path(name), 303)

    return routes
