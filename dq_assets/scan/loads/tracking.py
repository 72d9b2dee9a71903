"""Fetches what a table's failing rows hash to, and follows each of its row rules from its last check."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Protocol

import numpy as np
from more_itertools import chunked

from dq_assets.model import Cause, Load, LoadState, Mark, StateChange, TableHistory, memory_name
from dq_assets.postgres.quoting import number_array
from dq_assets.postgres.slices import Slice
from dq_assets.postgres.snapshot import Snapshot
from dq_assets.scan.counting import RULES_A_PASS
from dq_assets.scan.failures import Failures
from dq_assets.scan.loads.following import Check, Followed, follow
from dq_assets.scan.loads.marks import Marking
from dq_assets.scan.loads.records import ACCEPTED, FOUND, Mask, Records, id_sql, record_sql
from dq_assets.scan.loads.sizes import LoadSizes, measure_load
from dq_assets.scan.plan import Step
from dq_assets.scan.row_sets import RowsAt, RowSet, RowsWhere


@dataclass
class Tracked:
    """One rule's failing rows, each known as accepted, as old, or as of a load."""

    step: Step
    failures: Failures
    found: Records
    followed: Followed
    sizes: LoadSizes | None
    hash_key: int
    change: StateChange = field(init=False)

    @property
    def affected(self) -> int:
        return self.followed.judge.table_affected

    def holding(self, step: Step) -> list[Load]:
        """The loads that are bad by this rule's own threshold."""
        judge = self.followed.judge
        return [
            load for load in self.change.state.loads if load.is_bad and judge.is_bad(load, step.target.rule.tolerance)
        ]

    def keep_causes(self, load: Load, causes: tuple[Cause, ...]) -> None:
        state = self.change.state
        loads = tuple(replace(each, causes=causes) if each.number == load.number else each for each in state.loads)
        self.change = replace(self.change, state=replace(state, loads=loads))

    def rows_of(self, loads: Sequence[Load]) -> RowSet:
        return self._rows(np.isin(self.followed.labels, [load.number for load in loads]))

    def rows(self, *, accepted: bool) -> RowSet:
        return self._rows((self.followed.labels == ACCEPTED) == accepted)

    def _rows(self, wanted: Mask) -> RowSet:
        every = self.failures.rows
        if wanted.all():
            return every
        if isinstance(every, RowsAt):
            return _only(every, wanted)
        assert isinstance(every, RowsWhere)
        listed = (
            f"{id_sql(self.step, self.hash_key)} = ANY ({number_array(np.unique(self.found['id'][wanted]).tolist())})"
        )
        return replace(every, condition=f"{every.condition} AND {listed}", count=int(wanted.sum()))


def _only(rows: RowsAt, wanted: Mask) -> RowsAt:
    return RowsAt(rows.addressing, np.frombuffer(rows.addresses, f"V{rows.addressing.size}")[wanted].tobytes())


class Shortcuts(Protocol):
    """What a short scan knows of the rows that have not changed since a mark. None where it knows nothing."""

    def slices_beyond(self, mark: Mark) -> Sequence[Slice] | None: ...

    def recall(self, step: Step, rows: RowsAt, mark: Mark) -> tuple[Records, Mask] | None: ...


@dataclass(frozen=True)
class Tracking:
    history: TableHistory
    marking: Marking
    mark: Mark
    slices: Sequence[Slice]
    shortcuts: Shortcuts | None
    snapshot: Snapshot
    _clean: dict[object, Followed] = field(default_factory=dict, init=False)

    def track(self, failures: Mapping[Step, Failures], names_in_sheet: set[str]) -> dict[Step, Tracked]:
        """Rules that differ only in their thresholds share one state, and one `Tracked`."""
        sharing = defaultdict(list)
        for step in failures:
            sharing[memory_name(step.key, step.target.rule)].append(step)
        states = self.history.states
        # An edited rule takes over from one with the same key that is no longer in the sheet.
        retired = {state.fingerprint: state for name, state in states.items() if name not in names_in_sheet}
        by_mark: dict[Mark | None, list[Step]] = defaultdict(list)
        for name, (step, *_) in sharing.items():
            if failures[step].rows.count:
                by_mark[states[name].mark if name in states else None].append(step)
        found: dict[Step, Records] = {}
        sizes: dict[Step, LoadSizes] = {}
        for mark, steps in by_mark.items():
            conditions = (self.marking.written_since(mark), self.marking.above(mark)) if mark else (None, None)
            found |= self._records({step: failures[step].rows for step in steps}, mark, conditions)
            if mark:
                slices = (self.shortcuts and self.shortcuts.slices_beyond(mark)) or self.slices
                sizes |= dict.fromkeys(
                    steps,
                    measure_load(steps, mark, conditions, self.mark.row_count, slices, self.snapshot),
                )
        tracked: dict[Step, Tracked] = {}
        for name, steps in sharing.items():
            step, own = steps[0], states.get(name)
            before = own or retired.get(step.key.fingerprint)
            records = found.get(step, np.empty(0, FOUND))
            tracked |= dict.fromkeys(steps, self._follow(steps, failures[step], records, sizes.get(step), before, own))
        return tracked

    def _follow(
        self,
        steps: Sequence[Step],
        failures: Failures,
        found: Records,
        sizes: LoadSizes | None,
        before: LoadState | None,
        own: LoadState | None,
    ) -> Tracked:
        tolerances = [step.target.rule.tolerance for step in steps]
        check = Check(
            steps[0], tolerances, failures.checked, found, self.mark, self.marking.column, self.history.imports
        )
        if len(found) or before is not own or (own and (own.records or own.loads)):
            followed = follow(check, before, sizes, is_edited=before is not own)
        else:
            followed = self._follow_clean(check, own)
        tracked = Tracked(steps[0], failures, found, followed, sizes, self._key)
        has_new_records = followed.state.records != (own.records if own else b"")
        tracked.change = StateChange(followed.state, own.version if own else None, has_new_records)
        return tracked

    def _follow_clean(self, check: Check, before: LoadState | None) -> Followed:
        """Most rules have no failing row, now or before. Those that are otherwise alike are followed only once."""
        past = before and (before.mark.mark_id, before.checked_row_count, before.load_count, before.mended_at)
        alike = (past, check.checked, *check.tolerances)
        if alike not in self._clean:
            self._clean[alike] = follow(check, before, None, is_edited=False)
        first = self._clean[alike]
        return replace(first, state=replace(first.state, fingerprint=check.step.key.fingerprint))

    @property
    def _key(self) -> int:
        assert self.history.hash_key is not None
        return self.history.hash_key

    def _records(
        self, rows: Mapping[Step, RowSet], mark: Mark | None, conditions: tuple[str | None, str | None]
    ) -> dict[Step, Records]:
        unknown, recalled = dict(rows), {}
        for step, own in rows.items():
            if (
                mark
                and self.shortcuts
                and isinstance(own, RowsAt)
                and (known := self.shortcuts.recall(step, own, mark))
            ):
                recalled[step], unknown[step] = known, _only(own, ~known[1])
        found = self._fetch(unknown, conditions)
        for step, (records, is_known) in recalled.items():
            records[~is_known] = found.get(step, np.empty(0, FOUND))
            found[step] = records
        return found

    def _fetch(self, rows: Mapping[Step, RowSet], conditions: tuple[str | None, str | None]) -> dict[Step, Records]:
        """Rows with addresses are read where they lie. Rules on a view share one pass, unless they join."""
        record = {step: record_sql(step, self._key, *conditions) for step in rows}
        located = {step: own for step, own in rows.items() if isinstance(own, RowsAt)}

        def read_at(step: Step, part: RowsAt, reader: Snapshot) -> list[tuple[Step, bytes]]:
            address = part.addressing.sql
            sql = (
                f"SELECT string_agg({address} || {record[step]}, '') FROM {step.scope.rows_sql} WHERE {part.parts()[0]}"
            )
            [(data,)] = reader.query(sql, in_order=True, binary=True)
            got = np.frombuffer(data, [("address", f"S{part.addressing.size}"), ("record", FOUND)])
            wanted, order = np.frombuffer(part.addresses, got.dtype["address"]), np.argsort(got["address"])
            return [(step, got["record"][order[np.searchsorted(got["address"], wanted, sorter=order)]].tobytes())]

        def read_where(steps: Sequence[Step], reader: Snapshot) -> list[tuple[Step, bytes]]:
            first = steps[0]
            parts = [
                f"string_agg({record[step]}, '')" + ("" if first.joins else f" FILTER (WHERE {step.failing_sql})")
                for step in steps
            ]
            where = first.failing_sql if first.joins else "true"
            sql = f"SELECT {', '.join(parts)} FROM {first.scope.rows_sql} WHERE {where}"
            [row] = reader.query(
                sql, has_free_sql=any(step.target.has_free_sql for step in steps), joins=first.joins, binary=True
            )
            return [(step, data or b"") for step, data in zip(steps, row, strict=True)]

        others = [step for step in rows if step not in located]
        groups = [
            *([step] for step in others if step.joins),
            *chunked((step for step in others if not step.joins), RULES_A_PASS),
        ]
        jobs = [partial(read_at, step, part) for step, own in located.items() for part in own.batches()]
        data = defaultdict(list)
        for results in self.snapshot.share([*jobs, *(partial(read_where, steps) for steps in groups)]):
            for step, part in results:
                data[step].append(part)
        return {step: np.frombuffer(b"".join(parts), FOUND) for step, parts in data.items()}
