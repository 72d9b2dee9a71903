"""The JSON documents in the sink: one for each collector, and the table and KPI results from the ledger."""

from collections.abc import Iterable, Sequence
from datetime import datetime, timedelta

from dq_assets.health.collectors import configured
from dq_assets.health.reading import Reading
from dq_assets.health.sink import open_sink
from dq_assets.incidents.incident import RULES_ORIGIN
from dq_assets.ledger.status import data_status
from dq_assets.ledger.workspace import Workspace
from dq_assets.model import Issue
from dq_assets.model.records import Record, iso, issue_record
from dq_assets.model.status import Overall
from dq_assets.reports.sla_rates import read_slas
from dq_assets.rules.durations import describe
from dq_assets.settings import Settings

TABLES, KPIS = "tables", "kpis"
KPI_TYPES = ("metric", "reconcile")
STALE_AFTER = timedelta(hours=26)
# Samples, record ids and causes are values, and stay in the ledger.
PROBLEM_FIELDS = ("source_table", "field_name", "error_type", "severity", "message", "owner")


def document_names(settings: Settings) -> list[str]:
    return [*(collector.name for collector in configured(settings)), TABLES, KPIS]


def read_document(workspace: Workspace, name: str) -> Record | None:
    """Only the documents listed here are served, whatever else the sink holds."""
    return open_sink(workspace).read(f"{name}.json") if name in document_names(workspace.settings) else None


def document(name: str, at: datetime, reading: Reading, issues: Iterable[Issue]) -> Record:
    problems = [{field: record[field] for field in PROBLEM_FIELDS} for record in map(issue_record, issues)]
    return {
        "name": name,
        "collected_at": iso(at),
        "status": "unread" if reading.error else "problems" if problems else "ok",
        "error": reading.error,
        "problems": problems,
        "records": reading.records,
    }


def ledger_documents(workspace: Workspace, at: datetime) -> list[Record]:
    ledger, error = workspace.ledger, why_tables_are_unchecked(workspace)
    issues = [each.issue for each in ledger.needing_attention() if each.origin == RULES_ORIGIN]
    days = read_slas(ledger, since=workspace.local(at - STALE_AFTER).date()).drop_duplicates(
        "source_table", keep="last"
    )
    tables = [
        {str(name): value for name, value in row.items()} | {"check_date": str(row["check_date"])}
        for row in days.to_dict("records")
    ]
    copy = ledger.copies.get("rules")
    kpis = [
        {"source_table": rule.source_table, "field_name": rule.field_name, "rule_type": rule.rule_type}
        for rule in (copy.rules if copy else ())
        if rule.rule_type in KPI_TYPES
    ]

    def among(found: Sequence[Issue], *, are_kpis: bool) -> list[Issue]:
        return [issue for issue in found if (issue.key.error_type in KPI_TYPES) == are_kpis]

    return [
        document(TABLES, at, Reading(tables, error=error), among(issues, are_kpis=False)),
        document(KPIS, at, Reading(kpis, error=error), among(issues, are_kpis=True)),
    ]


def why_tables_are_unchecked(workspace: Workspace) -> str | None:
    if not workspace.settings.rules:
        return "No table is checked, because DQ_RULES is not set."
    status = data_status(workspace, with_hand_rows=False)
    if workspace.ledger.scans.full_since(workspace.now() - STALE_AFTER):
        is_unproven = status.overall in (Overall.FAILING, Overall.INCOMPLETE)
        return f"{status.headline('open incident')}." if is_unproven else None
    return f"The tables have had no full check in the last {describe(STALE_AFTER)}."
