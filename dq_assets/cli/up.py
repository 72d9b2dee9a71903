"""`dq up`: the web app, and Dagster's UI, daemon and code server, each restarted if it dies."""

import time
from contextlib import suppress
from typing import Annotated

import typer

from dq_assets.app.liveness import report_daemon
from dq_assets.cli.common import opened_workspace
from dq_assets.cli.output import say, warn, working
from dq_assets.cli.serve import LOOPBACK, WEB_PORT, HostOption, PortOption, listen, web_app
from dq_assets.defs.deployment import Deployment
from dq_assets.ledger.workspace import Workspace
from dq_assets.model.errors import DqError
from dq_assets.services.registry import require_whole_services

DAGSTER_PORT = 3000
REPORT_EVERY_SECONDS = 10


def up(
    host: HostOption = LOOPBACK,
    port: PortOption = WEB_PORT,
    dagster_port: Annotated[
        int, typer.Option(min=1, max=65535, help="Dagster's UI, always on loopback.")
    ] = DAGSTER_PORT,
) -> None:
    """Run by itself: Dagster's UI and daemon, with the schedules and sensors on, and the web app."""
    with opened_workspace() as workspace:
        workspace.settings.require("database_url", "rules")
        require_whole_services(workspace.settings)
        run_servers(workspace, host, port, dagster_port)


def run_servers(workspace: Workspace, host: str, port: int, dagster_port: int) -> None:
    if workspace.ledger.database.is_locked("daemon"):
        raise DqError("`dq up` is already running for this ledger.")
    listen(LOOPBACK, dagster_port, "--dagster-port").close()
    # The last report may be that of an earlier `dq up`, which stopped a moment ago.
    report_daemon(workspace, is_working=False)
    dagster_url = f"http://{LOOPBACK}:{dagster_port}"
    with (
        suppress(KeyboardInterrupt),
        workspace.ledger.lock("daemon"),
        web_app(workspace, host, port, dagster_url) as web_thread,
        Deployment.open(workspace, LOOPBACK, dagster_port) as dagster,
    ):
        with working("Starting Dagster"):
            dagster.start()
        say(f"Dagster: {dagster_url}")
        say("Ctrl-C stops everything.")
        report_at = 0.0
        while web_thread.is_alive():
            time.sleep(1)
            for news in dagster.supervise():
                warn(news)
            if time.monotonic() >= report_at:
                report_daemon(workspace, is_working=dagster.is_working())
                report_at = time.monotonic() + REPORT_EVERY_SECONDS
        raise DqError("The web app has stopped.")
