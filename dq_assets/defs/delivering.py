"""The assets that bring each service into line. They read the ledger, so each can be run alone at any time."""

from collections.abc import Sequence
from typing import Any

import dagster as dg
import pandas as pd

from dq_assets.app.deliver import Services
from dq_assets.defs.metadata import Checked, describe, frame, plain
from dq_assets.defs.resources import Monitor
from dq_assets.ledger.workspace import Workspace
from dq_assets.model.errors import DqError
from dq_assets.services.delivery import Report, failures
from dq_assets.services.heartbeat.client import beat
from dq_assets.services.receipts import log_url

GROUP = "delivery"
DELIVERED = "delivered"
ALL_DELIVERED = "all_delivered"
ROW_COLUMNS = (
    "airtable_record_id",
    "status",
    "jira_ticket_url",
    "incident_id",
    "incident_status",
    "severity",
    "source_table",
    "field_name",
    "error_type",
)
TICKET_COLUMNS = (
    "ticket_id",
    "ticket_url",
    "is_new",
    "severity",
    "summary",
    "source_table",
    "field_name",
    "incident_id",
)


def _delivered(asset: str) -> dg.AssetCheckSpec:
    return dg.AssetCheckSpec(
        DELIVERED, asset=asset, description="The service has all that it is due, or is not configured."
    )


def check_of(name: str, errors: Sequence[str | None]) -> dg.AssetCheckResult:
    text = " ".join(filter(None, errors))
    return dg.AssetCheckResult(check_name=name, passed=not text, description=plain(text) or None)


def _result(reports: Sequence[Report], rows: pd.DataFrame, **extra: Any) -> Checked[pd.DataFrame]:
    is_configured = any(report.is_configured for report in reports)
    metadata = {**describe(rows, "sent" if is_configured else "would_have_sent"), "configured": is_configured, **extra}
    yield dg.Output(rows, metadata=metadata)
    yield check_of(DELIVERED, [each.error for each in reports])


@dg.asset(deps=["incidents"], group_name=GROUP, kinds={"airtable"}, check_specs=[_delivered("airtable_log")])
def airtable_log(workspace: Monitor) -> Checked[pd.DataFrame]:
    """One row in `IssuesLog` for each incident. `status` here is Open if this run made the row, else Updated."""
    report = Services(workspace).to_airtable()
    rows = frame(report.rows, ROW_COLUMNS)
    links = {"log": dg.MetadataValue.url(url)} if (url := log_url(workspace)) else {}
    yield from _result(
        [report],
        rows,
        rows_created=int(((rows["status"] == "Open") & rows["airtable_record_id"].notna()).sum()),
        **links,
    )


@dg.asset(deps=[airtable_log], group_name=GROUP, kinds={"jira"}, check_specs=[_delivered("jira_tickets")])
def jira_tickets(workspace: Monitor) -> Checked[pd.DataFrame]:
    """One ticket for each Critical or High incident, with its link written back to Airtable."""
    report = Services(workspace).to_jira()
    rows = frame(report.rows, TICKET_COLUMNS)
    yield from _result([report], rows, tickets_created=int(rows["is_new"].sum()))


@dg.asset(deps=[jira_tickets], group_name=GROUP, kinds={"python"}, check_specs=[_delivered("notifications")])
def notifications(workspace: Monitor) -> Checked[pd.DataFrame]:
    """Webhooks, PagerDuty and email: one row for each incident that a configured one of them follows."""
    reports = Services(workspace).to_notifiers()
    shown = [report for report in reports if report.is_configured] or reports
    records = ({"service": report.title, **row} for report in shown for row in report.rows)
    yield from _result(reports, frame(records, ("service", "incident_id", "status")))


@dg.asset(
    deps=[jira_tickets, notifications],
    group_name=GROUP,
    kinds={"slack"},
    check_specs=[
        _delivered("slack_summary"),
        dg.AssetCheckSpec(ALL_DELIVERED, asset="slack_summary", blocking=True, description="No service is behind."),
    ],
)
def slack_summary(context: dg.AssetExecutionContext, workspace: Monitor) -> Checked[None]:
    """One message for each scan: the counts, the worst, what changed and what could not be checked."""
    report = Services(workspace).to_slack()
    problems = list(failures(workspace.ledger).values())
    if not problems:
        _beat_after_a_full_check(context, workspace)
    [row] = report.rows
    metadata = {
        "sent" if report.is_configured else "would_have_sent": dg.MetadataValue.md(row["text"]),
        "slack_message_ts": row["slack_message_ts"],
        "configured": report.is_configured,
    }
    yield dg.Output(None, metadata=metadata)
    yield check_of(DELIVERED, [report.error])
    yield check_of(ALL_DELIVERED, problems)


def _beat_after_a_full_check(context: dg.AssetExecutionContext, workspace: Workspace) -> None:
    scans = workspace.ledger.scans.where(limit=20).values()
    if any(scan.run_id == context.run.run_id and scan.is_full for scan in scans):
        try:
            beat(workspace)
        except DqError as error:
            context.log.warning(str(error))
