"""Times dq beside its peers on a private PostgreSQL, and checks every count against one plain query a rule.

The table and the chart also show the workloads of earlier invocations. Delete .work/results.json to start afresh.
"""

import argparse
import compileall
import sys
import tempfile
import time
import traceback
from contextlib import ExitStack
from pathlib import Path

from benchmarks.contest import THIS_BUILD, Contest
from benchmarks.latency import delayed
from benchmarks.peer_installs import PEERS, install
from benchmarks.plans import PLANS, Entrants
from benchmarks.report import chart, table
from benchmarks.results import Row, save, saved_rows
from benchmarks.workloads import WORK, WORKLOADS, Workload
from dq_assets.demo.postgres import private_postgres


def measure(name: str, workload: Workload, entrants: Entrants) -> None:
    """On a server of its own. Each row is saved as it comes, so that a failure loses only those after it."""
    rows: list[Row] = []
    save(name, rows)
    with private_postgres() as server, tempfile.TemporaryDirectory() as folder, ExitStack() as stack:
        contest = Contest(name, workload, server, Path(folder))
        if workload.round_trip_ms:
            contest.connect_through(stack.enter_context(delayed(server.port, workload.round_trip_ms)))
        for row in PLANS[workload.plan](contest, entrants):
            rows.append(row)
            save(name, rows)
    print(table(rows), file=sys.stderr)


def measure_all(options: argparse.Namespace) -> list[str]:
    """Gives the names of the workloads that failed."""
    WORK.mkdir(exist_ok=True)
    for name in options.peers:
        install(name)
    # Every tool runs from compiled bytecode, as it would once installed.
    for build in filter(None, (THIS_BUILD, options.against)):
        compileall.compile_dir(build / "dq_assets", quiet=1)
    entrants = Entrants(options.rounds, options.peers, options.peer_rounds or options.rounds, options.against)
    failed = []
    for name in options.workloads or [each for each in WORKLOADS if each != "huge"]:
        print(f"Measuring {name}", file=sys.stderr)
        started = time.monotonic()
        try:
            measure(name, WORKLOADS[name].scaled(options.scale), entrants)
        except Exception:
            traceback.print_exc()
            failed.append(name)
        print(f"That took {time.monotonic() - started:.0f} s.\n", file=sys.stderr)
    return failed


def read_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("workloads", nargs="*", help=f"Of {', '.join(WORKLOADS)}. By default, all but huge.")
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--peers", nargs="*", choices=list(PEERS), default=list(PEERS))
    parser.add_argument("--peer-rounds", type=int, help="The peers take part in only this many of the rounds.")
    parser.add_argument(
        "--against",
        type=lambda text: Path(text).resolve(),
        metavar="DIR",
        help="Also time the first scans of the dq in this source tree.",
    )
    parser.add_argument("--scale", type=float, default=1, help="Multiplies the orders, in workloads that have any.")
    parser.add_argument("--report", action="store_true", help="Measure nothing, and report the saved results.")
    options = parser.parse_args()
    if unknown := set(options.workloads) - set(WORKLOADS):
        parser.error(f"There is no workload {unknown.pop()}.")
    if options.against and not (options.against / "dq_assets/__init__.py").exists():
        parser.error(f"There is no dq_assets package in {options.against}.")
    if options.rounds < 1 or options.scale <= 0:
        parser.error("--rounds and --scale must be above zero.")
    return options


def main() -> None:
    options = read_options()
    failed = [] if options.report else measure_all(options)
    if rows := saved_rows():
        (WORK / "performance.svg").write_text(chart(rows))
        print(table(rows))
        print(f"\nTimes are in seconds. In these rows every count was right. Each round and the chart are in {WORK}.")
    if failed:
        sys.exit(f"These workloads failed, so some or all of their rows are missing: {', '.join(failed)}.")
    if not rows:
        sys.exit("Nothing has been measured yet.")


if __name__ == "__main__":
    main()
