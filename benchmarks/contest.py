"""One workload in a database of its own, on which each tool is timed and its answer is checked."""

import csv
import json
import os
import re
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from functools import cached_property
from pathlib import Path

import psycopg

from benchmarks.peer_installs import PEERS
from benchmarks.timing import Timing, time_command
from benchmarks.workloads import HERE, WORK, Workload
from dq_assets.demo.postgres import Server

DQ = Path(sys.executable).with_name("dq")
THIS_BUILD = HERE.parent
COUNTING_CONNECTIONS = 2


class ContestError(Exception):
    """A tool failed, or gave a wrong count."""


class Contest:
    def __init__(self, name: str, workload: Workload, server: Server, folder: Path) -> None:
        self.workload, self.server, self.folder = workload, server, folder
        self.sheet, self.url = folder / "rules.csv", server.create_database(name)
        inherited = {key: value for key, value in os.environ.items() if not key.startswith(("DQ_", "PG", "PYTHON"))}
        self.environment = inherited | {
            "PATH": f"{server.programs}:{inherited['PATH']}",
            "PGHOST": "127.0.0.1",
            "PGPORT": str(server.port),
            "PGUSER": "postgres",
            "PGPASSWORD": server.password,
            "PGDATABASE": name,
            "DQ_DATABASE_URL": self.url,
            "DQ_RULES": str(self.sheet),
            "DQ_HOME": str(folder / "home"),
        }
        with self.sheet.open("w", newline="") as file:
            writer = csv.DictWriter(file, list(workload.rules[0]))
            writer.writeheader()
            writer.writerows(workload.rules)
        self.change(*workload.scripts)
        self.shell("psql -Xq -c 'VACUUM ANALYZE' -c CHECKPOINT")

    def shell(self, command: str) -> str:
        done = subprocess.run(command, shell=True, env=self.environment, capture_output=True, text=True)
        if done.returncode:
            raise ContestError(f"{command} failed:\n{done.stderr}")
        return done.stdout

    def change(self, *scripts: str, day: int = 0) -> None:
        files = " ".join(f"-f '{HERE / script}'" for script in scripts)
        sizes = f"-v orders={self.workload.orders} -v tables={self.workload.tables} -v day={day}"
        self.shell(f"psql -Xq -v ON_ERROR_STOP=1 {sizes} {files} -c CHECKPOINT")
        self.__dict__.pop("expected", None)

    def connect_through(self, port: int) -> None:
        """For the tools. The plain queries still go straight to the server."""
        url = self.url.replace(f":{self.server.port}/", f":{port}/")
        self.environment |= {"PGPORT": str(port), "DQ_DATABASE_URL": url}

    @cached_property
    def expected(self) -> list[int]:
        """Each rule's count by one plain query, on the data as they are now."""
        self._command_of("sql")
        queries = list(enumerate((self.folder / "sql/rules.sql").read_text().splitlines()))
        remaining, counts = iter(queries), [0] * len(queries)

        def count(_: int) -> None:
            with psycopg.connect(self.url, autocommit=True) as connection:
                for index, query in remaining:
                    counts[index] = connection.execute(query).fetchall()[0][-1]

        with ThreadPoolExecutor(COUNTING_CONNECTIONS) as pool:
            list(pool.map(count, range(COUNTING_CONNECTIONS)))
        return counts

    def time_first_scan(self, build: Path = THIS_BUILD) -> Timing:
        return self.time_check(build, home="empty")

    def time_check(self, build: Path = THIS_BUILD, home: str = "home") -> Timing:
        # Counting comes first, so that no tool pays for the first read of new rows.
        expected = self.expected
        timing, counts = self._time_dq("check", "results", build, home)
        self._require_equal(f"dq check from {build}", counts, expected)
        return timing

    def time_run(self) -> Timing:
        expected = sorted(filter(None, self.expected))
        timing, counts = self._time_dq("run", "issues", THIS_BUILD, "home")
        self._require_equal("dq run", sorted(counts), expected)
        return timing

    def first_run(self) -> None:
        """Creates the ledger, Dagster's storage and whatever else a run keeps for the next."""
        self._time_dq("run", "issues", THIS_BUILD, "home")

    def time_peer(self, name: str, limit: float | None) -> Timing:
        output, peer = self.folder / f"{name}.out", PEERS[name]
        environment = self.environment | {"PATH": f"{WORK / name / 'bin'}:{self.environment['PATH']}"}
        timing = time_command(self._command_of(name), environment, self.server, output, limit)
        text = output.read_text()
        has_all = not peer.counted or sum(map(int, re.findall(peer.counted, text))) == len(self.workload.rules)
        if re.search(peer.broken, text) or not (timing.was_stopped or (has_all and re.search(peer.finished, text))):
            raise ContestError(f"{name} did not run every rule.\n{text[-3000:]}")
        return timing

    def _command_of(self, peer: str) -> str:
        return self.shell(f"'{sys.executable}' '{HERE}/peers.py' {peer} '{self.sheet}' '{self.folder / peer}'").strip()

    def _time_dq(self, verb: str, counted: str, build: Path, home: str) -> tuple[Timing, list[int]]:
        answer, notices = self.folder / "dq.json", self.folder / "dq.out"
        environment = self.environment | {"PYTHONPATH": str(build), "DQ_HOME": str(self.folder / home)}
        command = f"cd '{self.folder}' && '{DQ}' {verb} --format json > '{answer}'"
        timing = time_command(command, environment, self.server, notices)
        print(notices.read_text()[-3000:], end="", file=sys.stderr)
        if not (text := answer.read_text()):
            raise ContestError(f"dq {verb} from {build} gave no answer.")
        return timing, [each["affected_row_count"] for each in json.loads(text)[counted]]

    def _require_equal(self, tool: str, counts: list[int], expected: list[int]) -> None:
        if counts != expected:
            raise ContestError(f"{tool} counted {counts}, and plain SQL {expected}.")
