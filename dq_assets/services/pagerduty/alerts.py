"""PagerDuty's Events API: an alert for each Critical incident, acknowledged and resolved along with it."""

from collections.abc import Sequence
from functools import partial

import requests

from dq_assets.incidents.incident import HAND_ORIGIN, Incident, State
from dq_assets.ledger import schema
from dq_assets.ledger.related import related_to
from dq_assets.model import Severity
from dq_assets.model.records import Record, iso
from dq_assets.model.wording import one_line, shorten
from dq_assets.services.delivery import Service, for_each
from dq_assets.services.explanation import explain, ids_of
from dq_assets.services.http import ServiceClient, checked
from dq_assets.services.links import incident_url
from dq_assets.services.receipts import ticket_urls

ACTIONS = {State.OPEN: "trigger", State.ACKNOWLEDGED: "acknowledge", State.MUTED: "resolve", State.RESOLVED: "resolve"}
UNSURE = "unsure"


class EventsApi(ServiceClient):
    title = "PagerDuty"
    # 120 events a minute for each routing key.
    seconds_between_calls = 0.55
    default_retry_after = 30.0


class PagerDuty(Service):
    name = "pagerduty"
    title = "PagerDuty"
    needs = ("pagerduty_routing_key",)

    def examine(self) -> str:
        return "Not called: the key cannot be tried without paging someone."

    def push(self, incidents: Sequence[Incident], after_event: int) -> None:
        critical = _critical(incidents)
        store, api = self.ledger.store(schema.pagerduty_alerts, str), EventsApi(self.workspace.timer)
        sent, urls = store.many(each.incident_id for each in critical), ticket_urls(self.workspace, critical)

        def bring_into_line(incident: Incident) -> None:
            name, wanted = incident.incident_id, ACTIONS[incident.status]
            last = sent.get(name, "resolve")
            if last == wanted:
                return
            store.put(name, UNSURE)
            # Every action is safe to repeat, but only an alert that exists can be acknowledged.
            for action in ["trigger"] * (wanted == "acknowledge" and last != "trigger") + [wanted]:
                api.call(partial(self._enqueue, action, incident, urls.get(name)))
            store.put(name, wanted)

        for_each(critical, bring_into_line)

    def rows(self, incidents: Sequence[Incident]) -> list[Record]:
        return [{"incident_id": each.incident_id, "status": each.status.value} for each in _critical(incidents)]

    def _enqueue(self, action: str, incident: Incident, ticket_url: str | None) -> None:
        settings, issue = self.settings, incident.issue
        event: Record = {
            "routing_key": settings.pagerduty_routing_key.get_secret_value(),
            "event_action": action,
            "dedup_key": incident.incident_id,
        }
        if action == "trigger":
            links = {"Incident": incident_url(settings, incident.incident_id), "Ticket": ticket_url}
            event["links"] = [{"href": url, "text": text} for text, url in links.items() if url]
            name = f"{issue.key.subject} {issue.key.kind}" if issue.key.variant else issue.key.subject
            details = {
                "explanation": "\n".join(explain(incident, settings.timezone)),
                "related": ids_of(related_to(self.ledger, [incident])[incident.incident_id]),
            }
            event["payload"] = {
                "summary": shorten(one_line(f"{settings.tag} {name}: {issue.message}"), 1000),
                "source": shorten(issue.key.source_table, 200),
                "severity": "critical",
                "class": issue.key.error_type,
                "timestamp": iso(incident.active_since),
                "custom_details": {title: text for title, text in details.items() if text},
            }
        url = f"{settings.pagerduty_url}/v2/enqueue"
        reply = checked(requests.post(url, json=event, timeout=settings.http_timeout_seconds, allow_redirects=False))
        # A proxy's page is no proof.
        reply.json()


def _critical(incidents: Sequence[Incident]) -> list[Incident]:
    return [each for each in incidents if each.highest_severity is Severity.CRITICAL and each.origin != HAND_ORIGIN]
