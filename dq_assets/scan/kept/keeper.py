"""Decides how much of a table's kept work a scan may use, and checks the short scan against a full one each week."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import datetime, timedelta
from functools import cached_property

import psycopg

from dq_assets.model import Mark, TableHistory
from dq_assets.postgres.clock import with_clock
from dq_assets.postgres.plain_sql import is_plain_type
from dq_assets.postgres.slices import Extent, Slice
from dq_assets.postgres.snapshot import Snapshot
from dq_assets.postgres.tables import Table
from dq_assets.scan.failures import Failures
from dq_assets.scan.kept.addresses import union
from dq_assets.scan.kept.census import take_census
from dq_assets.scan.kept.hashes import recall
from dq_assets.scan.kept.keeping import Keeping
from dq_assets.scan.kept.parents import Parent, count_parent
from dq_assets.scan.kept.short_scan import ShortScan
from dq_assets.scan.kept.signatures import Signature, signature_of
from dq_assets.scan.kept.store import KeptWork, Store, name_of
from dq_assets.scan.loads.marks import Marking
from dq_assets.scan.loads.records import Mask, Records
from dq_assets.scan.plan import Plan, Step
from dq_assets.scan.row_sets import RowsAt
from dq_assets.scan.sweep import Counts, Extras, Probe, count_unjudged, sweep
from dq_assets.settings import Settings

# Raise it when the files or the hashes of keys change, so that older work is not read.
FORMAT = 1
FULL_SCAN_EVERY = timedelta(days=7)
# An import's check runs only some of a table's rules. For this long it leaves the work of all of them in place.
FULLER_WORK_STANDS = timedelta(days=2)


@dataclass
class Keeper:
    """One table on one snapshot."""

    plan: Plan
    steps: Sequence[Step]
    extent: Extent
    marking: Marking
    history: TableHistory
    settings: Settings
    at: datetime
    snapshot: Snapshot

    def __post_init__(self) -> None:
        assert self.history.hash_key is not None
        self._key, self._table = self.history.hash_key, self.plan.scope.table
        self._salt = f"{self._key} {self.marking.database} {FORMAT}"
        self._store = Store(
            self.settings.home / "kept", [self.marking.database, self._table.sql], self.settings.max_kept_mb * 10**6
        )
        self._parents: dict[str, Parent | None] = {}
        self._short: ShortScan | None = None
        self._counted: dict[Step, Counts] = {}
        self._mark: Mark | None = None

    def count(self) -> dict[Step, Counts]:
        """The counts of those rules that need no full scan."""
        # A rule that fails with an error is found, and blamed, by the full scan.
        with suppress(psycopg.Error):
            self._counted = self._count_short()
        return {} if self._is_due else self._counted

    def slices_beyond(self, mark: Mark) -> Sequence[Slice] | None:
        """Slices that hold every row which is beyond the mark, if fewer will do than the whole table's."""
        short = self._short_since(mark)
        return short.slices_with(self.marking.future) if short else None

    def recall(self, step: Step, rows: RowsAt, mark: Mark) -> tuple[Records, Mask] | None:
        """A record for each failing row, and which of them are known without reading the row."""
        short = self._short_since(mark)
        return recall(step, rows, self._beyond, short.kept, self._key) if short else None

    def _short_since(self, mark: Mark) -> ShortScan | None:
        return self._short if mark == self._mark and not self._is_due else None

    @cached_property
    def _beyond(self) -> RowsAt:
        assert self._short
        recent = self._short.census.recent
        return union(recent.addressing, [recent.addresses, self._short.standing(self.marking.future).addresses])

    def finish(self, failures: Mapping[Step, Failures], records: Mapping[Step, Records], mark: Mark) -> list[Step]:
        """Keeps this scan's work, and returns the rules for which a short and a full scan disagreed."""
        compared = [step for step in self._counted if step in failures and self._is_due]
        disagreeing = [step for step in compared if not _agree(self._counted[step], failures[step])]
        with suppress(OSError, psycopg.Error):
            if disagreeing:
                self._store.discard()
            if self._replaces_work and self._signature:
                short = None if self._is_due else self._short
                keeping = Keeping(self.plan, self.extent, short, self._store, self._key, self.snapshot)
                found = {step: failures[step] for step in self._steady if step in failures}
                full_at = short.kept.full_at if short else self.at
                empty = KeptWork(replace(mark, highest=None), full_at, self._signature, self._names, {}, {})
                keeping.keep(
                    empty,
                    found,
                    {step: records[step] for step in found if step in records},
                    self.marking.future,
                    self._parent,
                )
        return disagreeing

    @cached_property
    def _signature(self) -> Signature | None:
        with suppress(psycopg.Error):
            return signature_of(self._table, self.extent, self._salt, self.snapshot)
        return None

    @cached_property
    def _kept(self) -> KeptWork | None:
        """Only if some of it still holds. Its mark lists the members that it holds for."""
        kept = None if self.history.is_full or not self.settings.max_kept_mb else self._store.read()
        if kept is None or self._signature is None:
            return None
        mark = replace(kept.mark, members=self._signature.unchanged_members(kept.signature))
        return replace(kept, mark=mark) if mark.members and self.marking.written_since(mark) else None

    @cached_property
    def _steady(self) -> list[Step]:
        return [step for step in self.steps if self._signature and _is_steady(step, self._signature)]

    @cached_property
    def _names(self) -> frozenset[str]:
        return frozenset(name_of(step.failing_sql) for step in self._steady)

    @cached_property
    def _replaces_work(self) -> bool:
        kept = self._kept
        is_fuller = kept and self._names < kept.rules and self.at - kept.mark.at < FULLER_WORK_STANDS
        return self.history.is_stored and not is_fuller

    @cached_property
    def _is_due(self) -> bool:
        return bool(self._kept and self._replaces_work and abs(self.at - self._kept.full_at) >= FULL_SCAN_EVERY)

    def _count_short(self) -> dict[Step, Counts]:
        kept = self._kept
        if kept is None or not (steps := [step for step in self._steady if name_of(step.failing_sql) in kept.rows]):
            return {}
        written = self.marking.written_since(kept.mark)
        assert written
        # Where too many rows are left unjudged for their addresses to be kept, they are counted afresh.
        counts = [count_unjudged(step) for step in steps if name_of(step.unjudged_sql) not in kept.rows]
        census = take_census(self._table, self.extent, kept, written, list(dict.fromkeys(counts)), self.snapshot)
        if census is None:
            return {}
        short = ShortScan(kept, census, self._store, self._key, self._parent)
        counted, self._short = short.count(steps, self.snapshot), short
        if name_of(self.marking.future) in kept.rows:
            marks = (state.mark for state in self.history.states.values())
            self._mark = next((mark for mark in marks if mark.mark_id == kept.mark.mark_id), None)
        if self._mark and self.history.is_stored and (beyond := self.slices_beyond(self._mark)):
            extras = Extras(self.marking.extras.aggregates)
            sweep([Probe(steps[0])], beyond, self.snapshot, extras=extras)
            self.marking.extend(self._mark, extras, has_lost_rows=census.has_lost_rows)
        return counted

    def _parent(self, table: Table, reader: Snapshot) -> Parent | None:
        if table.sql not in self._parents:
            kept_xid = self._kept.mark.xid if self._kept else None
            new_xid = self.marking.unsettled_from if self.history.is_stored else None
            self._parents[table.sql] = count_parent(table, self._salt, kept_xid, new_xid, reader)
        return self._parents[table.sql]


def _is_steady(step: Step, signature: Signature) -> bool:
    """Whether a row that passed must pass again while it, and the keys that it is compared with, are unchanged."""
    check, target = step.row_check, step.target
    return (
        (not check.joins or check.is_unique_key or check.parent is not None)
        and not (target.has_free_sql and (signature.has_own_operators or not target.has_only_plain_sql))
        and all(map(is_plain_type, (*check.shown, *(check.parent[1] if check.parent else ()))))
        and with_clock(step.failing_sql, "") == step.failing_sql
    )


def _agree(short: Counts, full: Failures) -> bool:
    places = short.places or ()
    if (short.rows, short.checked, sum(each.affected for each in places)) != (full.read, full.checked, full.rows.count):
        return False
    if not isinstance(full.rows, RowsAt):
        return True
    found = union(full.rows.addressing, [each.rows for each in places if isinstance(each.rows, bytes)])
    return found.addresses == union(full.rows.addressing, [full.rows.addresses]).addresses
