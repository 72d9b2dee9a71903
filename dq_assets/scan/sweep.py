"""One pass over a table, slice by slice, in which each row rule has a probe that asks for what it needs."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

from dq_assets.postgres.quoting import all_of
from dq_assets.postgres.session import Snapshot
from dq_assets.postgres.slices import Slice
from dq_assets.scan.plan import Step

ROWS = "count(*)"


@dataclass(frozen=True)
class Place:
    """Where affected rows are, and how to find samples there."""

    among: Slice
    affected: int
    failing: str
    """A condition that the first affected rows meet, and that no passing row meets."""


@dataclass(frozen=True)
class Counts:
    rows: int
    checked: int
    places: Sequence[Place] | None
    """In the order of storage. None for a rule that has to be counted by its own statement."""


class Probe:
    """Collects what one rule needs from a pass. This base class collects nothing, so its rule is counted apart."""

    def __init__(self, step: Step) -> None:
        self.step = step

    def aggregates(self, among: Slice) -> Sequence[str]:
        return ()

    def take(self, among: Slice, values: Sequence[Any]) -> None:
        """Receives the values of this probe's aggregates for one slice. It is called from several threads."""

    def places(self, slices: Sequence[Slice], snapshot: Snapshot) -> Sequence[Place] | None:
        return None


class Tally(Probe):
    """Counts the rows that are broken, by the rule's own condition or by a quicker one that is equal to it."""

    def __init__(self, step: Step, broken: str = "") -> None:
        super().__init__(step)
        check = step.row_check
        # These are tested from left to right, and most rows are not broken.
        self._failing = all_of(step.target.filter, broken or check.broken, check.judged)
        self._affected: dict[Slice, int] = {}

    def aggregates(self, among: Slice) -> Sequence[str]:
        return (f"count(*) FILTER (WHERE {self._failing})",)

    def take(self, among: Slice, values: Sequence[Any]) -> None:
        self._affected[among] = sum(values)

    def places(self, slices: Sequence[Slice], snapshot: Snapshot) -> Sequence[Place] | None:
        return [Place(among, self._affected[among], self._failing) for among in slices if self._affected[among]]


def plain_probe(step: Step) -> Probe:
    return Probe(step) if step.joins else Tally(step)


def _count_unjudged(step: Step) -> str:
    """Few rows are left out, so it is cheaper to count those. PostgreSQL shares a NOT's count with a `null` rule."""
    if step.target.filter:
        return f"count(*) FILTER (WHERE ({step.judged_sql}) IS NOT TRUE)"
    return f"count(*) FILTER (WHERE NOT ({step.judged_sql}))" if step.row_check.judged else "0"


def sweep(
    probes: Sequence[Probe], slices: Sequence[Slice], snapshot: Snapshot, *, in_order: bool = True
) -> dict[Step, Counts]:
    """Reads each slice once for all probes. Without `in_order`, PostgreSQL may use its parallel workers."""
    rows_sql = probes[0].step.scope.rows_sql
    has_free_sql = any(probe.step.target.has_free_sql for probe in probes)
    unjudged = {probe: _count_unjudged(probe.step) for probe in probes}
    counted = list(dict.fromkeys([ROWS, *unjudged.values()]))

    def read(among: Slice, reader: Snapshot) -> list[int]:
        asked = {probe: probe.aggregates(among) for probe in probes}
        columns = list(dict.fromkeys([*counted, *(each for own in asked.values() for each in own)]))
        sql = f"SELECT {', '.join(columns)} FROM {rows_sql} WHERE {among.sql}"
        if len(slices) > 1:
            reader.keep_memory()
        [row] = reader.query(sql, has_free_sql=has_free_sql, in_order=in_order, binary=True)
        values = dict(zip(columns, row, strict=True))
        for probe, own in asked.items():
            if own:
                probe.take(among, [values[each] for each in own])
        return list(row[: len(counted)])

    by_slice = snapshot.share([partial(read, among) for among in slices])
    totals = dict(zip(counted, map(sum, zip(*by_slice, strict=True)), strict=True))
    rows = totals[ROWS]
    return {
        probe.step: Counts(rows, rows - totals[unjudged[probe]], probe.places(slices, snapshot)) for probe in probes
    }
