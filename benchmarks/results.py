"""What was measured, kept on disk so that separate invocations add up to one table."""

from dataclasses import dataclass, field
from enum import StrEnum, auto

from pydantic import TypeAdapter

from benchmarks.timing import Timing
from benchmarks.workloads import WORK, WORKLOADS

FILE = WORK / "results.json"


class Measure(StrEnum):
    SPEED = auto()
    """How many times as fast as the fastest peer. More is better."""
    FIRST_SCANS = auto()
    """How many times as long as our own first scan."""
    SECONDS = auto()


@dataclass(frozen=True)
class Row:
    """One line of the table. Each list has a timing for each round."""

    title: str
    ours: list[Timing]
    target: float | None
    measure: Measure = Measure.SPEED
    peers: dict[str, list[Timing]] = field(default_factory=dict)
    first_scan: list[Timing] = field(default_factory=list)
    other_build: list[Timing] = field(default_factory=list)
    peak_mb_limit: int | None = None


_BY_WORKLOAD = TypeAdapter(dict[str, list[Row]])


def save(workload: str, rows: list[Row]) -> None:
    """Replaces this workload's rows, and keeps the others'."""
    FILE.write_bytes(_BY_WORKLOAD.dump_json(_load() | {workload: rows}, indent=1))


def saved_rows() -> list[Row]:
    saved = _load()
    return [row for workload in WORKLOADS for row in saved.get(workload, [])]


def _load() -> dict[str, list[Row]]:
    return _BY_WORKLOAD.validate_json(FILE.read_bytes()) if FILE.exists() else {}
