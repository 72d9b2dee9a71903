"""The assets that bring each service into line. They read the ledger, so each can be run alone at any time.

A service that is down fails its own step and no other. So each step depends only on `incidents`, and takes its turn.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import dagster as dg
import pandas as pd

from dq_assets.defs.declare import declare, in_turn, with_lineage
from dq_assets.defs.findings import recheck_events
from dq_assets.defs.names import Names
from dq_assets.defs.outcomes import DELIVERED, ERROR, Events, check_result, plain_failures, require_delivered
from dq_assets.defs.resources import Slack, WorkspaceResource
from dq_assets.defs.tables import ROWS_SHOWN, Metadata, describe, frame, plain
from dq_assets.ledger.workspace import Workspace
from dq_assets.model.errors import DqError
from dq_assets.services.airtable.log import AirtableLog
from dq_assets.services.delivery import Report, Service, failures
from dq_assets.services.heartbeat.client import beat
from dq_assets.services.jira.tickets import JiraTickets
from dq_assets.services.receipts import log_url
from dq_assets.services.registry import NOTIFIERS
from dq_assets.services.slack.summaries import SlackSummary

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

Shown = tuple[pd.DataFrame | None, Metadata]
"""An asset's value and its metadata."""


@dataclass(frozen=True)
class Destination:
    """One asset's services, and how it shows their reports."""

    services: Sequence[type[Service]]
    show: Callable[[Workspace, Sequence[Report]], Shown]

    def problems(self, workspace: Workspace) -> list[str]:
        behind = failures(workspace.ledger)
        return [behind[each.name] for each in self.services if each.name in behind]


def _sent(reports: Sequence[Report], rows: pd.DataFrame) -> Metadata:
    is_configured = any(report.is_configured for report in reports)
    return {**describe(rows, "sent" if is_configured else "would_have_sent"), "configured": is_configured}


def _show_log(workspace: Workspace, reports: Sequence[Report]) -> Shown:
    rows = frame(reports[-1].rows, ROW_COLUMNS)
    created = int(((rows["status"] == "Open") & rows["airtable_record_id"].notna()).sum())
    link = {"log": dg.MetadataValue.url(url)} if (url := log_url(workspace)) else {}
    return rows, {**_sent(reports, rows), "rows_created": created, **link}


def _show_tickets(_: Workspace, reports: Sequence[Report]) -> Shown:
    rows = frame(reports[-1].rows, TICKET_COLUMNS)
    # A cell of Dagster's tables cannot be a link.
    made = [each for each in reports[-1].rows if each["ticket_url"]][:ROWS_SHOWN]
    links = ", ".join(f"[{plain(each['ticket_id'])}](<{each['ticket_url']}>)" for each in made)
    metadata = {**_sent(reports, rows), "tickets_created": int(rows["is_new"].sum())}
    return rows, metadata | ({"tickets": dg.MetadataValue.md(links)} if links else {})


def _show_notices(_: Workspace, reports: Sequence[Report]) -> Shown:
    shown = [report for report in reports if report.is_configured] or reports
    records = ({"service": report.title, **row} for report in shown for row in report.rows)
    rows = frame(records, ("service", "incident_id", "status"))
    return rows, _sent(reports, rows)


def _show_summary(_: Workspace, reports: Sequence[Report]) -> Shown:
    [row], is_configured = reports[-1].rows, reports[-1].is_configured
    return None, {
        "sent" if is_configured else "would_have_sent": dg.MetadataValue.md(row["text"]),
        "slack_message_ts": row["slack_message_ts"],
        "configured": is_configured,
    }


DESTINATIONS = {
    "airtable_log": Destination([AirtableLog], _show_log),
    "jira_tickets": Destination([JiraTickets], _show_tickets),
    "notifications": Destination(NOTIFIERS, _show_notices),
    "slack_summary": Destination([SlackSummary], _show_summary),
}


def _deliver(asset: str, resource: WorkspaceResource, send: Callable[[], Sequence[Report]]) -> Events[object]:
    workspace, destination = resource.workspace, DESTINATIONS[asset]
    with plain_failures():
        last_scan = workspace.ledger.scans.last_position()
        reports = send()
    # A fix that someone claimed at the service has been checked on the way.
    yield from recheck_events(workspace, resource.names, last_scan)
    if any(report.error for report in reports):
        yield from require_delivered(destination.problems(workspace) or [report.error for report in reports])
    value, metadata = destination.show(workspace, reports)
    yield dg.Output(value, metadata=metadata)
    yield check_result(DELIVERED, [], ERROR)


def airtable_log(dq_workspace: WorkspaceResource) -> Events[object]:
    """One row in `IssuesLog` for each incident. `status` here is Open if this run made the row, else Updated."""
    yield from _deliver("airtable_log", dq_workspace, lambda: [dq_workspace.services().to_airtable()])


def jira_tickets(dq_workspace: WorkspaceResource) -> Events[object]:
    """One ticket for each Critical or High incident, with its link written back to Airtable."""
    yield from _deliver("jira_tickets", dq_workspace, lambda: [dq_workspace.services().to_jira()])


def notifications(dq_workspace: WorkspaceResource) -> Events[object]:
    """Webhooks, PagerDuty and email: one row for each incident that a configured one of them follows."""
    yield from _deliver("notifications", dq_workspace, dq_workspace.services().to_notifiers)


def slack_summary(
    context: dg.AssetExecutionContext, dq_workspace: WorkspaceResource, dq_slack: Slack
) -> Events[object]:
    """One message for each scan: the counts, the worst, what changed and what could not be checked."""
    yield from _deliver("slack_summary", dq_workspace, lambda: [dq_workspace.services(dq_slack).to_slack()])
    _beat_after_a_full_check(context, dq_workspace.workspace)


def _beat_after_a_full_check(context: dg.AssetExecutionContext, workspace: Workspace) -> None:
    scans = workspace.ledger.scans.where(limit=20).values()
    if any(scan.run_id == context.run.run_id and scan.is_full for scan in scans) and not failures(workspace.ledger):
        try:
            beat(workspace)
        except DqError as error:
            context.log.warning(str(error))


def delivering_definitions(names: Names) -> dg.Definitions:
    in_order: list[tuple[Callable[..., object], str, list[str]]] = [
        (airtable_log, "airtable", []),
        (jira_tickets, "jira", ["airtable_log"]),
        (notifications, "python", ["jira_tickets"]),
        (slack_summary, "slack", ["jira_tickets", "notifications"]),
    ]
    checks = {DELIVERED: "The service has all that it is due, or is not configured."}
    assets = [
        with_lineage(
            declare(names, function, {kind}, after=["incidents"], checks=checks, op_tags=in_turn(turn)),
            list(map(names.key, upstream)),
        )
        for turn, (function, kind, upstream) in enumerate(in_order, 1)
    ]
    return dg.Definitions(assets=assets)
