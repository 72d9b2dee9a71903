"""Times the commands on a ledger of 10,000 incidents and a year of daily scans, with no service configured."""

import os
import subprocess
import tempfile
import time
from dataclasses import replace
from datetime import UTC, datetime, timedelta
from pathlib import Path

from benchmarks.compare import DQ, Contest
from benchmarks.workloads import WORKLOADS
from dq_assets.demo.postgres import private_postgres
from dq_assets.ledger.record import record_scan
from dq_assets.ledger.workspace import Workspace
from dq_assets.model import Scan, SourceList, Status, Trigger
from dq_assets.reports.slas import TableHistory, record_slas
from dq_assets.rules.check import Clock
from dq_assets.scan.run import scan
from dq_assets.scoring.issues import score_scan
from dq_assets.services.inputs import load_rules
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
    started_at = real.started_at - timedelta(days=DAYS - day)
    return replace(real, scan_id=f"day {day}", started_at=started_at, measurements=measurements)


def over_the_year(history: TableHistory) -> TableHistory:
    [today] = history.days
    days = (replace(today, check_date=today.check_date - timedelta(days=ago)) for ago in range(DAYS, -1, -1))
    return replace(history, days=tuple(days))


def main() -> None:
    with private_postgres() as server, tempfile.TemporaryDirectory() as folder:
        contest = Contest("many_tables", WORKLOADS["many_tables"], server, Path(folder))
        os.chdir(folder)
        os.environ.clear()
        os.environ.update(contest.environment)
        settings = load_settings()
        real = scan(load_rules(settings), SourceList(), settings, Clock(datetime.now(UTC), settings.timezone))
        with Workspace(settings) as workspace:
            for day in range(DAYS):
                record_scan(workspace.ledger, score_scan(as_on_day(real, day), settings), Trigger())
            record_slas(workspace, real)
            slas = workspace.ledger.shelf("table slas", TableHistory)
            slas.put_many({table: over_the_year(history) for table, history in slas.all().items()})
            print(f"{len(workspace.ledger.source_tables()):,} incidents, {len(workspace.ledger.events()):,} events.")
        a_year_ago = (real.started_at - timedelta(days=DAYS)).date()
        for command in ("run", "run", "incidents list", "incidents list --all", f"weekly --from {a_year_ago}"):
            started = time.perf_counter()
            subprocess.run([DQ, *command.split(), "--format", "json"], stdout=subprocess.DEVNULL, check=True)
            print(f"| `dq {command}` | {time.perf_counter() - started:.1f} |", flush=True)
        print(f"The ledger takes {sum(each.stat().st_size for each in settings.home.glob('ledger*')) / 1e6:.0f} MB.")


if __name__ == "__main__":
    main()
