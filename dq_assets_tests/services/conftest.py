import email
import email.policy

import pytest
from aiosmtpd.controller import Controller

from dq_assets.demo.postgres import free_port
from dq_assets_tests.standins.pagerduty import PagerDuty
from dq_assets_tests.standins.receiver import Receiver


@pytest.fixture
def inbox(world):
    class Inbox(list):
        async def handle_DATA(self, server, session, envelope):  # noqa: N802
            self.append(email.message_from_bytes(envelope.content, policy=email.policy.default))
            return "250 OK"

    controller = Controller(Inbox(), hostname="127.0.0.1", port=free_port())
    controller.start()
    world.configure(
        DQ_SMTP_URL=f"smtp://127.0.0.1:{controller.port}", DQ_EMAIL_FROM="dq@example.com", DQ_EMAIL_TO="a@example.com"
    )
    yield controller.handler
    controller.stop()


@pytest.fixture
def everywhere(connected, inbox):
    """With email, PagerDuty and a webhook too."""
    connected.inbox, connected.pagerduty = inbox, connected.add(PagerDuty())
    connected.receiver = connected.add(Receiver())
    connected.configure(DQ_WEBHOOK_URLS=connected.receiver.url)
    return connected


@pytest.fixture(params=[True, False], ids=["cloud", "data center"])
def either(request, world):
    return world.add_services(cloud=request.param)
