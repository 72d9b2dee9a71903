"""`dq up` and `dq serve`: the long-running servers."""

import gc
import os
import signal
import socket
import subprocess
import sys
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import Annotated

import typer
import uvicorn

from dq_assets.cli.common import opened_workspace
from dq_assets.cli.output import say, working
from dq_assets.defs.launch import prepare_instance
from dq_assets.ledger.workspace import Workspace
from dq_assets.model.errors import DqError
from dq_assets.model.paths import private_file
from dq_assets.services.registry import require_whole_services
from dq_assets.web.app import create_app

LOOPBACK = "127.0.0.1"
WEB_PORT = 8000
DAGSTER_PORT = 3000
START_SECONDS = 180
STOP_SECONDS = 30

HostOption = Annotated[str, typer.Option(help="Where the web app listens. Beyond loopback it needs DQ_API_TOKEN.")]
PortOption = Annotated[int, typer.Option(min=1, max=65535, help="The web app's port.")]


def serve(host: HostOption = LOOPBACK, port: PortOption = WEB_PORT) -> None:
    """Serve the web app alone."""
    with opened_workspace() as workspace, suppress(KeyboardInterrupt), web_app(workspace, host, port) as wait:
        wait(lambda: True)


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


def run_servers(workspace: "Workspace", host: str, port: int, dagster_port: int) -> None:
    if workspace.ledger.database.is_locked("daemon"):
        raise DqError("`dq up` is already running for this ledger.")
    with (
        suppress(KeyboardInterrupt),
        workspace.ledger.lock("daemon"),
        web_app(workspace, host, port, f"http://{LOOPBACK}:{dagster_port}") as wait,
        _dagster(workspace, dagster_port) as dagster,
    ):
        say("Ctrl-C stops everything.")
        wait(lambda: dagster.poll() is None)
        raise DqError(f"A server has stopped. See {workspace.settings.home / 'dagster.log'}.")


def listen(host: str, port: int, option: str) -> socket.socket:
    try:
        return socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET)
    except OSError as error:
        raise DqError(
            f"Cannot listen on {host}:{port} ({os.strerror(error.errno or 0)}). Choose another {option}."
        ) from None


@contextmanager
def web_app(
    workspace: "Workspace", host: str, port: int, dagster_url: str | None = None
) -> Iterator[Callable[[Callable[[], bool]], None]]:
    """Serves from a thread. Gives a way to wait for as long as it, and anything else, is alive."""

    if host not in (LOOPBACK, "localhost", "::1") and not workspace.settings.api_token:
        raise DqError("Set DQ_API_TOKEN before serving beyond this machine.")
    app = create_app(workspace, dagster_url)
    server = uvicorn.Server(uvicorn.Config(app, log_level="warning", timeout_graceful_shutdown=5))
    with listen(host, port, "--port") as listener:
        thread = threading.Thread(target=server.run, args=([listener],), daemon=True)
        thread.start()
        # Otherwise a request now and then waits while the collector walks every imported module.
        gc.freeze()
        say(f"Web app: http://{f'[{host}]' if ':' in host else host}:{port}")

        def wait(is_alive: Callable[[], bool]) -> None:
            while thread.is_alive() and is_alive():
                thread.join(0.5)

        try:
            yield wait
        finally:
            gc.unfreeze()
            server.should_exit = True
            thread.join(STOP_SECONDS)


@contextmanager
def _dagster(workspace: "Workspace", port: int) -> Iterator["subprocess.Popen[bytes]"]:

    listen(LOOPBACK, port, "--dagster-port").close()
    variables = os.environ | prepare_instance(workspace.settings)
    command = [sys.executable, "-m", "dagster", "dev", "-m", "dq_assets.definitions", "-h", LOOPBACK, "-p", str(port)]
    command += ["--log-level", "warning"]
    log = private_file(workspace.settings.home / "dagster.log")
    with (
        log.open("w") as output,
        subprocess.Popen(
            command, env=variables, stdin=subprocess.DEVNULL, stdout=output, stderr=output, start_new_session=True
        ) as process,
    ):
        try:
            with working("Starting Dagster"):
                if not _comes_up(process, port):
                    raise DqError(f"Dagster did not start: {workspace.settings.redact(log.read_text().strip()[-600:])}")
            say(f"Dagster: http://{LOOPBACK}:{port}")
            yield process
        finally:
            try:
                process.send_signal(signal.SIGINT)
                with suppress(subprocess.TimeoutExpired):
                    process.wait(STOP_SECONDS)
            finally:
                with suppress(ProcessLookupError):
                    os.killpg(process.pid, signal.SIGKILL)


def _comes_up(process: "subprocess.Popen[bytes]", port: int) -> bool:
    deadline = time.monotonic() + START_SECONDS
    while process.poll() is None and time.monotonic() < deadline:
        with suppress(OSError), socket.create_connection((LOOPBACK, port), timeout=1):
            return True
        time.sleep(0.2)
    return False
