"""Lists the services, and makes the clients that Dagster's integrations provide."""

from functools import partial

from dagster_slack import SlackResource
from slack_sdk import WebClient

from dq_assets.app.rechecks import recheck
from dq_assets.ledger.workspace import Workspace
from dq_assets.services.airtable.log import AirtableLog
from dq_assets.services.datadog.client import Datadog
from dq_assets.services.delivery import Report, Service, deliver
from dq_assets.services.jira.tickets import JiraTickets
from dq_assets.services.notifiers import NOTIFIERS
from dq_assets.services.slack.client import SlackChannel
from dq_assets.services.slack.summaries import SlackSummary


def slack_summary_service(workspace: Workspace) -> SlackSummary:
    return SlackSummary(workspace, _slack_client(workspace))


def in_order(workspace: Workspace) -> list[Service]:
    """Airtable comes again after Jira, for the tickets' links. Slack comes last, to name whatever is down."""
    logs = [AirtableLog(workspace), JiraTickets(workspace), AirtableLog(workspace)]
    return [*logs, *(make(workspace) for make in NOTIFIERS), slack_summary_service(workspace)]


def deliver_to(service: Service, *, pull: bool = True) -> Report:
    return deliver(service, recheck=partial(recheck, service.workspace), pull=pull)


def slack_channel(workspace: Workspace) -> SlackChannel | None:
    return SlackChannel(workspace, _slack_client(workspace)) if workspace.settings.uses("slack") else None


def _slack_client(workspace: Workspace) -> WebClient:
    return SlackResource(token=workspace.settings.slack_token.get_secret_value()).get_client()


def datadog(workspace: Workspace) -> Datadog | None:
    settings = workspace.settings
    if not settings.uses("datadog"):
        return None
    from dagster_datadog import DatadogResource

    resource = DatadogResource(
        api_key=settings.datadog_api_key.get_secret_value(),
        app_key=settings.datadog_app_key.get_secret_value(),
        api_host=settings.datadog_url or f"https://api.{settings.datadog_site.removeprefix('app.')}",
        host_name="dq-assets",
        hostname_from_config=False,
        return_raw_response=True,
    )
    return Datadog(workspace, resource.get_client().api)
