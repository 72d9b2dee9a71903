"""Calls a URL after each good daily run, so that something outside notices when the calls stop."""

import requests

from dq_assets.ledger.workspace import Workspace
from dq_assets.services.http import ServiceClient, checked


class Heartbeat(ServiceClient):
    title = "The heartbeat URL"


def beat(workspace: Workspace) -> None:
    if url := workspace.settings.heartbeat_url.get_secret_value():
        Heartbeat(workspace.timer).call(
            lambda: checked(requests.get(url, timeout=workspace.settings.http_timeout_seconds))
        )
