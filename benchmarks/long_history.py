"""Times the commands on a ledger of 10,000 incidents and a year of daily scans, with no service configured."""

import os
import subprocess
import tempfile
import time
from dataclasses import replace
from datetime import timedelta
from pathlib import Path

from benchmarks.contest import DQ, THIS_BUILD, Contest
from benchmarks.past_scans import real_scan, record_days_earlier
from benchmarks.workloads import WORKLOADS
from dq_assets.demo.postgres import private_postgres
from dq_assets.ledger.workspace import Workspace
from dq_assets.model import Scan, Status
from dq_assets.settings import load_settings

DAYS = 365
# Each rule breaks for three days in every 73, so 2,000 rules make 10,000 incidents in a year.
CYCLE_DAYS, BROKEN_DAYS = 73, 3


def as_on_day(real: Scan, day: int) -> Scan:
    measurements = tuple(
        replace(each, status=Status.FAIL, affected_row_count=10 + phase)
        if (phase := (index + day) % CYCLE_DAYS) < BROKEN_DAYS
        else replace(each, status=Status.PASS, affected_row_count=0)
        for index, each in enumerate(real.measurements)
    )
    return replace(real, measurements=measurements)


def main() -> None:
    with private_postgres() as server, tempfile.TemporaryDirectory() as folder:
        contest = Contest("many_tables", WORKLOADS["many_tables"], server, Path(folder))
        os.chdir(folder)
        os.environ.clear()
        os.environ.update(contest.environment, PYTHONPATH=str(THIS_BUILD))
        settings = load_settings()
        real = real_scan(settings)
        for day in range(DAYS):
            record_days_earlier(settings, as_on_day(real, day), DAYS - day)
        with Workspace(settings, read_only=True) as workspace:
            print(f"{len(workspace.ledger.source_tables()):,} incidents, {len(workspace.ledger.events()):,} events.")
        a_year_ago = (real.started_at - timedelta(days=DAYS)).date()
        for command in ("run", "run", "incidents list", "incidents list --all", f"weekly --from {a_year_ago}"):
            started = time.perf_counter()
            subprocess.run([DQ, *command.split(), "--format", "json"], stdout=subprocess.DEVNULL, check=True)
            print(f"| `dq {command}` | {time.perf_counter() - started:.1f} |", flush=True)
        print(f"The ledger takes {sum(each.stat().st_size for each in settings.home.glob('ledger*')) / 1e6:.0f} MB.")


if __name__ == "__main__":
    main()
