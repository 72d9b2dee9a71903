"""Counts row rules by judging only the suspects. Every other row passed last time, and has not changed."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import Any

from more_itertools import chunked

from dq_assets.postgres.quoting import all_of
from dq_assets.postgres.session import Snapshot
from dq_assets.postgres.slices import WHOLE, Slice
from dq_assets.postgres.tables import Kind, Table
from dq_assets.scan.counting import RULES_A_PASS
from dq_assets.scan.fast_paths.orphans import equal_as_bytes
from dq_assets.scan.fast_paths.unique_indexes import proven_unique
from dq_assets.scan.kept.key_index import entries_sql, sharing_a_hash
from dq_assets.scan.kept.parents import Parent
from dq_assets.scan.kept.store import DAMAGED, KeptWork, Store, name_of
from dq_assets.scan.kept.suspects import MOST_ROWS, Census, slices_of, union
from dq_assets.scan.plan import Step
from dq_assets.scan.row_sets import RowsAt
from dq_assets.scan.sweep import Addresses, Counts, Extras, Place, Probe, Tally, count_unjudged, sweep


class RecentKeys(Probe):
    def __init__(self, step: Step, aggregate: str) -> None:
        super().__init__(step)
        self._aggregate = aggregate
        self.parts: list[bytes] = []

    def aggregates(self, among: Slice) -> Sequence[str]:
        return (self._aggregate,)

    def take(self, among: Slice, values: Sequence[Any]) -> None:
        self.parts.append(values[0] or b"")


@dataclass
class ShortScan:
    kept: KeptWork
    census: Census
    written: str
    slices: Sequence[Slice]
    """They hold the suspects."""
    store: Store
    hash_key: int
    parent_of: Callable[[Table, Snapshot], Parent | None]
    recent_keys: dict[Step, bytes] = field(default_factory=dict)
    """For each `duplicate` rule whose stored keys were used, the entries to add to them."""

    def count(self, steps: Sequence[Step], extras: Extras | None, snapshot: Snapshot) -> dict[Step, Counts]:
        """Leaves out the rules that need a full scan after all."""
        probes = [self._probe(step) for step in steps]
        swept: dict[Step, Counts] = {}
        for some in chunked(probes, RULES_A_PASS):
            swept |= sweep(some, self.slices, snapshot, extras=extras)
        joining = [probe for probe in probes if probe.step.joins]
        joined = snapshot.share([partial(self._join, probe) for probe in joining])
        places = {step: counts.places for step, counts in swept.items()}
        places |= {probe.step: own for probe, own in zip(joining, joined, strict=True)}
        rows = self.census.rows

        def checked(step: Step) -> int:
            among_suspects = swept[step].rows - swept[step].checked
            return rows - self.census.counts.get(count_unjudged(step), among_suspects)

        return {step: Counts(rows, checked(step), own) for step, own in places.items() if own is not None}

    def _probe(self, step: Step) -> Probe:
        addressing = self.census.recent.addressing
        if name_of(step.failing_sql) in self.kept.keys:
            return RecentKeys(step, entries_sql(step, addressing, self.hash_key, self.written))
        probe = Probe(step) if step.joins else Tally(step)
        probe.addresses = Addresses(addressing)
        return probe

    def _join(self, probe: Probe, reader: Snapshot) -> Sequence[Place] | None:
        step = probe.step
        if isinstance(probe, RecentKeys):
            sql = self._repeats_sql(step, b"".join(probe.parts))
        elif step.row_check.parent:
            sql = self._orphans_sql(step, reader)
        else:
            return [] if proven_unique(step, reader) else None
        if sql is None:
            return None
        found = reader.query(sql, has_free_sql=step.target.has_free_sql, joins=True, in_order=True, binary=True)
        rows = union(self.census.recent.addressing, [found[0][0] or b""])
        return [Place(WHOLE[0], rows.count, step.failing_sql, rows.addresses)] if rows.count else []

    def _repeats_sql(self, step: Step, recent: bytes) -> str | None:
        """Rows that share a key either did so last time, or one of them is recent."""
        name, addressing = name_of(step.failing_sql), self.census.recent.addressing
        try:
            alike = sharing_a_hash(recent, self.store.read_keys(self.kept.keys[name]), addressing)
        except DAMAGED:
            return None
        rows = union(addressing, [self.kept.rows[name], alike])
        if rows.count > MOST_ROWS:
            return None
        self.recent_keys[step] = recent
        source, keys = _keys_of(step, rows)
        groups = f"SELECT string_agg(dq_address, '') FROM {source} GROUP BY {', '.join(keys)} HAVING count(*) > 1"
        return f"SELECT string_agg(dq_addresses, '') FROM ({groups}) AS dq_groups (dq_addresses)"

    def _orphans_sql(self, step: Step, reader: Snapshot) -> str | None:
        """While the parent has lost no row, an orphan either was one last time, or is recent."""
        assert step.row_check.parent
        (table, parent_keys), name = step.row_check.parent, name_of(step.failing_sql)
        parent = self.parent_of(table, reader) if name in self.kept.parents else None
        if parent is None or (parent.signature, parent.old_rows) != self.kept.parents[name]:
            return None
        recent = self.census.recent
        rows = union(recent.addressing, [self.kept.rows[name], recent.addresses])
        if not all(map(equal_as_bytes, step.row_check.shown, parent_keys)):
            orphans = _selecting(recent.addressing.sql, step, rows, step.failing_sql)
            return f"SELECT string_agg(dq_address, '') FROM ({orphans}) AS dq_orphans (dq_address)"
        # An outer join lets PostgreSQL hash the few suspects. For NOT EXISTS it would hash the whole parent.
        source, keys = _keys_of(step, rows)
        matches = (
            f"{key} = {each.of('dq_parent').sql}" + ' COLLATE "C"' * (each.kind is Kind.TEXT)
            for key, each in zip(keys, parent_keys, strict=True)
        )
        joined = f"{source} LEFT JOIN {table.sql} AS dq_parent ON {all_of(*matches)}"
        return f"SELECT string_agg(dq_rows.dq_address, '') FROM {joined} WHERE dq_parent.tableoid IS NULL"


def _keys_of(step: Step, rows: RowsAt) -> tuple[str, list[str]]:
    """What follows FROM to read the address and the key of each of these rows that is judged, and the key's parts."""
    keys: Mapping[str, str] = {f"dq_key_{at}": each.comparable for at, each in enumerate(step.row_check.shown)}
    selected = _selecting(", ".join([rows.addressing.sql, *keys.values()]), step, rows, step.judged_sql)
    return f"({selected} OFFSET 0) AS dq_rows (dq_address, {', '.join(keys)})", [f"dq_rows.{key}" for key in keys]


def _selecting(selected: str, step: Step, rows: RowsAt, condition: str) -> str:
    return " UNION ALL ".join(
        f"SELECT {selected} FROM {step.scope.rows_sql} WHERE {among.sql} AND {condition}" for among in slices_of(rows)
    )
