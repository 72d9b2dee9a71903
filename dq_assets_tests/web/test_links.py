import json

from dq_assets_tests.services.conftest import inbox  # noqa: F401
from dq_assets_tests.standins.pagerduty import PagerDuty
from dq_assets_tests.standins.receiver import Receiver


def test_messages_link_to_the_incident_when_a_public_url_is_set(connected, inbox):  # noqa: F811
    receiver, pagerduty = connected.add(Receiver()), connected.add(PagerDuty())
    connected.configure(DQ_PUBLIC_URL="https://dq.example/", DQ_WEBHOOK_URLS=f"{receiver.url}/hook")
    assert not connected.run(a=30)
    page = f"https://dq.example/incidents/{connected.incident().incident_id}"
    assert f"|{page}]" in connected.jira.tickets[0].fields["description"]
    assert f"<{page}|details>" in connected.last_message
    assert json.loads(receiver.writes[0].raw)["incident_url"] == page
    assert page in inbox[0].get_content()
    assert json.loads(pagerduty.writes[0].raw)["links"][0]["href"] == page
