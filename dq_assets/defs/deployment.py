"""What `dq up` runs of Dagster: one code server, and the web server and the daemon that share it."""

import os
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any, Self

import dagster as dg
import requests
import sqlalchemy as sa
import yaml
from dagster._core.storage.tags import GRPC_INFO_TAG
from dagster_postgres.utils import DagsterPostgresException

from dq_assets.defs.instance import LOCATION, USERS_FOLDER, open_instance
from dq_assets.defs.processes import Server
from dq_assets.defs.watched import note_watched_tables, watched_tables
from dq_assets.ledger.workspace import Workspace
from dq_assets.model.errors import DqError
from dq_assets.model.paths import private_file

START_SECONDS = 180
LOOK_EVERY_SECONDS = 10
# Each of Dagster's daemons beats about twice a minute.
HEARTBEAT_SECONDS = 300
LOCATIONS = """{ workspaceOrError { ... on Workspace { locationEntries {
    displayMetadata { value }
    location: locationOrLoadError { ... on RepositoryLocation { name } ... on PythonError { message } }
} } } }"""
RELOAD = f'mutation {{ reloadRepositoryLocation(repositoryLocationName: "{LOCATION}") {{ __typename }} }}'


class Deployment:
    def __init__(self, workspace: Workspace, instance: dg.DagsterInstance, socket: Path, host: str, port: int) -> None:
        self._workspace, self._instance, self._socket = workspace, instance, socket
        self._url = f"http://{host}:{port}/graphql"
        self._log = private_file(workspace.settings.home / "dagster.log")
        self._declared: list[str] = []
        self._looked_at = 0.0
        folder, locations = Path(instance.root_directory), socket.with_name("workspace.yaml")
        locations.write_text(
            yaml.safe_dump({"load_from": [{"grpc_server": {"socket": str(socket), "location_name": LOCATION}}]})
        )

        def server(title: str, *arguments: str) -> Server:
            command = [sys.executable, "-m", *arguments, "--log-level", "warning"]
            return Server(title, command, folder, {**os.environ, USERS_FOLDER: str(Path.cwd())}, self._log)

        served = ("-m", "dq_assets.defs.served", "--socket", str(socket), "--location-name", LOCATION)
        self._code = server("code server", "dagster", "code-server", "start", *served)
        self._web = server("web server", "dagster_webserver", "-w", str(locations), "-h", host, "-p", str(port))
        self._daemon = server("daemon", "dagster._daemon", "run", "-w", str(locations))
        self._servers = (self._code, self._web, self._daemon)

    @classmethod
    @contextmanager
    def open(cls, workspace: Workspace, host: str, port: int) -> Iterator[Self]:
        """Stops the servers on the way out, the code server last."""
        with ExitStack() as stack:
            instance = stack.enter_context(open_instance(workspace))
            # The path of a socket may hold only about a hundred bytes, which DQ_HOME could use up.
            folder = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="dq-")))
            deployment = cls(workspace, instance, folder / "code", host, port)
            stack.callback(deployment._fail_lost_runs)
            for server in deployment._servers:
                stack.callback(server.stop)
            yield deployment

    def start(self) -> None:
        """Returns once our own web server answers on the port, with the definitions loaded."""
        self._log.write_text("")
        note_watched_tables(self._workspace)
        self._declared = watched_tables(self._workspace.settings)
        self._code.start()
        self._wait_for(self._socket.exists, self._code)
        self._web.start()
        self._daemon.start()
        self._wait_for(self._location, *self._servers)
        if problem := self._location().get("message"):
            raise DqError(f"Dagster did not start: {self._workspace.settings.redact(problem.strip())}")

    def supervise(self) -> Iterator[str]:
        """Call it every second or so. Gives a sentence for each server that has died."""
        for server in self._servers:
            if server.has_just_died():
                yield f"Dagster's {server.title} stopped, and will be started again. See {self._log}."
                if server is self._code:
                    self._fail_lost_runs()
            elif server.is_due_to_start:
                server.start()
        if time.monotonic() - self._looked_at > LOOK_EVERY_SECONDS:
            self._reload_if_needed()
            self._looked_at = time.monotonic()

    def is_working(self) -> bool:
        """Whether schedules and sensors can run. A daemon that is frozen still has a process, but no heartbeat."""
        if not (self._daemon.is_running and self._code.is_running):
            return False
        try:
            beats = self._instance.get_daemon_heartbeats()
        except (sa.exc.SQLAlchemyError, dg.DagsterError, DagsterPostgresException):
            return False
        # The heartbeat of an earlier process would hide a daemon that dies each time that it starts.
        since = time.time() - min(HEARTBEAT_SECONDS, self._daemon.seconds_since_start)
        recent = {name for name, beat in beats.items() if beat.timestamp > since}
        return recent.issuperset(self._instance.get_required_daemon_types())

    def _reload_if_needed(self) -> None:
        """To declare a table that is newly watched, or to replace the process that holds the definitions if it died."""
        tables, location = watched_tables(self._workspace.settings), self._location()
        if location and (tables != self._declared or "message" in location) and self._ask(RELOAD):
            self._declared = tables

    def _wait_for(self, is_ready: Callable[[], object], *servers: Server) -> None:
        deadline = time.monotonic() + START_SECONDS
        while not is_ready():
            if time.monotonic() > deadline or not all(server.is_running for server in servers):
                last_words = self._workspace.settings.redact(self._log.read_text(errors="replace")).strip()[-600:]
                raise DqError(f"Dagster did not start: {last_words}")
            time.sleep(0.2)

    def _location(self) -> dict[str, str]:
        """The code location's name, or the message of its error. Empty unless the port is held by our web server."""
        for entry in self._ask(LOCATIONS).get("workspaceOrError", {}).get("locationEntries", ()):
            if {"value": str(self._socket)} in entry["displayMetadata"]:
                return entry["location"] or {}
        return {}

    def _ask(self, query: str) -> dict[str, Any]:
        with requests.Session() as session:
            # Loopback is never reached through a proxy.
            session.trust_env = False
            try:
                return dict(session.post(self._url, json={"query": query}, timeout=30).json()["data"])
            except (requests.RequestException, LookupError, TypeError):
                return {}

    def _fail_lost_runs(self) -> None:
        """A run dies with the code server that started it, and Dagster would show it as running for hours."""
        started = dg.RunsFilter(statuses=[dg.DagsterRunStatus.STARTING, dg.DagsterRunStatus.STARTED])
        for run in self._instance.get_runs(started):
            if str(self._socket) in run.tags.get(GRPC_INFO_TAG, ""):
                self._instance.report_run_failed(run, "The run was cut short when its code server stopped.")
