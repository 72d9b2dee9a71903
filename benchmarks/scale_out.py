"""Runs the shop on Redis and two workers, kills one in mid-scan, and compares the issues with one process's."""

import json
import os
import secrets
import signal
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, contextmanager, suppress
from dataclasses import replace
from pathlib import Path

import psycopg

from benchmarks.contest import DQ, Contest
from benchmarks.workloads import HERE, WORKLOADS
from dq_assets.demo.postgres import free_port, private_postgres

# A worker's connections carry its role's name.
READER_OF_ORDERS = """
SELECT usename FROM pg_stat_activity WHERE usename LIKE 'worker%' AND query LIKE '%FILTER%"order_id"%'"""


@contextmanager
def running(command: Sequence[object], environment: Mapping[str, str], log: Path) -> Iterator[int]:
    """Gives the id of its process group."""
    with (
        log.open("w") as output,
        subprocess.Popen(
            list(map(str, command)),
            env=environment,
            cwd=log.parent,
            stdout=output,
            stderr=output,
            start_new_session=True,
        ) as process,
    ):
        try:
            yield process.pid
        finally:
            with suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)


def issues_of(run: "subprocess.Popen[str]") -> list[dict[str, object]]:
    output, notices = run.communicate()
    if run.returncode or notices:
        sys.exit(f"dq run exited with {run.returncode}: {notices}")
    return [issue | {"detected_at": None} for issue in json.loads(output)["issues"]]


def main() -> None:
    with private_postgres() as server, tempfile.TemporaryDirectory() as name:
        folder, port, password = Path(name), free_port(), secrets.token_hex(16)
        contest = Contest("shop", replace(WORKLOADS["shop"], orders=1_000_000), server, folder)
        alone = contest.environment | {"DQ_LEDGER_URL": server.create_database("ledger")}
        shared = alone | {
            "DQ_CELERY_URL": f"redis://:{password}@127.0.0.1:{port}/0",
            "DQ_CELERY_REDELIVERY_SECONDS": "20",
        }

        def start(environment: Mapping[str, str]) -> "subprocess.Popen[str]":
            pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
            return subprocess.Popen([DQ, "run", "--format", "json"], env=environment, cwd=folder, text=True, **pipes)

        def worker(role: str) -> AbstractContextManager[int]:
            contest.shell(
                f"psql -Xc \"CREATE ROLE {role} LOGIN PASSWORD '{server.password}' IN ROLE pg_read_all_data\""
            )
            url = server.url("shop").replace("//postgres:", f"//{role}:")
            own = shared | {"DQ_DATABASE_URL": url, "DQ_HOME": str(folder / role)}
            return running([DQ, "worker"], own, folder / f"{role}.log")

        started = time.monotonic()
        expected = issues_of(start(alone))
        print(f"One process: {len(expected)} issues in {time.monotonic() - started:.0f} s.")
        redis = ["redis-server", HERE.parent / "deploy/redis.conf", "--port", port, "--requirepass", password]
        with (
            running(redis, alone, folder / "redis.log"),
            worker("worker1") as first,
            worker("worker2") as second,
            psycopg.connect(server.url(), autocommit=True) as connection,
        ):
            time.sleep(15)
            for kills in (False, True):
                started, run = time.monotonic(), start(shared)
                while kills and not (readers := connection.execute(READER_OF_ORDERS).fetchall()):
                    if run.poll() is not None:
                        sys.exit(f"No worker was seen to scan the orders. {run.communicate()[1]}")
                    time.sleep(0.02)
                if kills:
                    os.killpg({"worker1": first, "worker2": second}[readers[0][0]], signal.SIGKILL)
                if issues_of(run) != expected:
                    sys.exit("The workers found other issues than one process did.")
                how = "one killed while it scanned the orders" if kills else "both alive"
                print(f"Two workers, {how}: the same issues and samples in {time.monotonic() - started:.0f} s.")


if __name__ == "__main__":
    main()
