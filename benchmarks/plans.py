"""What is timed on each workload, and in what order. Each plan gives its rows as soon as they are measured."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from statistics import median

from benchmarks.contest import Contest
from benchmarks.results import Measure, Row
from benchmarks.timing import Timing
from benchmarks.workloads import Plan

# A peer this much slower than the fastest is stopped, or is not run again.
STOPPED_AT, DROPPED_AT = 1.5, 1.2
DAY_OF_ORDERS, DAY_OF_CUSTOMERS = "shapes/day_of_orders.sql", "shapes/day_of_customers.sql"


@dataclass(frozen=True)
class Entrants:
    rounds: int
    peers: list[str]
    peer_rounds: int
    other_build: Path | None


def first_scan(contest: Contest, entrants: Entrants) -> Iterator[Row]:
    yield _take_turns(contest, entrants)


def shop_days(contest: Contest, entrants: Entrants) -> Iterator[Row]:
    """A run, and then ordinary days, on each of which 1% of the orders are appended and 0.1% are updated.

    The first scan and the peers are timed after the first day's changes, in turns with `dq check`. The peers keep
    nothing between runs, so the later rows use those same times, although each further day adds 1% to the data.
    """
    title, rounds = contest.workload.title, range(entrants.rounds)
    contest.first_run()
    contest.change(DAY_OF_ORDERS, day=1)
    checks: list[Timing] = []
    first = _take_turns(contest, entrants, lambda: checks.append(contest.time_check()))
    yield first
    yield Row(f"{title}: ordinary day", checks, 12, peers=first.peers)

    # A run stores its work, so each needs a new day.
    runs = [contest.time_run()]
    for day in range(2, entrants.rounds + 1):
        contest.change(DAY_OF_ORDERS, day=day)
        runs.append(contest.time_run())
    yield Row(f"{title}: ordinary day, dq run", runs, 4, peers=first.peers)

    contest.change(DAY_OF_ORDERS, DAY_OF_CUSTOMERS, day=entrants.rounds + 1)
    yield Row(f"{title}: customers change too", [contest.time_check() for _ in rounds], 12, peers=first.peers)

    contest.change("shapes/rewrite.sql")
    rewritten = Row(f"{title}: every row rewritten", [], 1.1, Measure.FIRST_SCANS)
    for _ in rounds:
        rewritten.ours.append(contest.time_check())
        rewritten.first_scan.append(contest.time_first_scan())
    yield rewritten


def one_large_day(contest: Contest, entrants: Entrants) -> Iterator[Row]:
    """A full scan takes minutes here, so the first scan and the shop's fastest peer each run once."""
    contest.first_run()
    contest.change(DAY_OF_ORDERS, day=1)
    soda4 = [name for name in entrants.peers if name == "soda4"]
    first = _take_turns(contest, replace(entrants, rounds=1, peers=soda4))
    yield replace(first, target=None)
    checks = [contest.time_check() for _ in range(entrants.rounds)]
    yield Row(f"{contest.workload.title}: ordinary day", checks, 20, peers=first.peers, peak_mb_limit=1000)


def second_run(contest: Contest, _: Entrants) -> Iterator[Row]:
    contest.first_run()
    yield Row(f"{contest.workload.title}: second dq run", [contest.time_run()], 10, Measure.SECONDS)


def _take_turns(contest: Contest, entrants: Entrants, also: Callable[[], None] = lambda: None) -> Row:
    """Times first scans. The tools take turns, so that a busy moment falls on all alike."""
    row = Row(f"{contest.workload.title}: first scan", [], contest.workload.target)
    for number in range(entrants.rounds):
        row.ours.append(contest.time_first_scan())
        also()
        if entrants.other_build:
            row.other_build.append(contest.time_first_scan(entrants.other_build))
        for name in entrants.peers if number < entrants.peer_rounds else ():
            _give_turn(contest, name, row.peers)
    return row


def _give_turn(contest: Contest, name: str, timings: dict[str, list[Timing]]) -> None:
    so_far = {peer: median(run.seconds for run in runs) for peer, runs in timings.items()}
    best = min(so_far.values(), default=0)
    if name not in so_far:
        timings[name] = [
            contest.time_peer(name, best * STOPPED_AT if best and not contest.workload.is_reference else None)
        ]
    elif so_far[name] <= best * DROPPED_AT and not timings[name][0].was_stopped:
        timings[name].append(contest.time_peer(name, None))


PLANS: dict[Plan, Callable[[Contest, Entrants], Iterator[Row]]] = {
    Plan.FIRST_SCAN: first_scan,
    Plan.SHOP_DAYS: shop_days,
    Plan.ONE_LARGE_DAY: one_large_day,
    Plan.SECOND_RUN: second_run,
}
