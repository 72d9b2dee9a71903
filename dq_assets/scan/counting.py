"""Counts a table's row rules by the fastest way that applies. A rule that fails is found and set aside."""

import mmap
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property, partial

import psycopg

from dq_assets.postgres.slices import WHOLE, Extent, extent_of, same_partitions
from dq_assets.postgres.snapshot import Snapshot
from dq_assets.scan.blame import filter_failure, known_filter_timeout
from dq_assets.scan.fast_paths.common_values import preview, skipping_common_values
from dq_assets.scan.fast_paths.line_batches import in_line_batches
from dq_assets.scan.fast_paths.unique_indexes import proven_unique
from dq_assets.scan.plan import Step
from dq_assets.scan.row_sets import Addressing
from dq_assets.scan.scope import Scope
from dq_assets.scan.sweep import Addresses, Counts, Extras, Probe, plain_probe, sweep

# Planning takes time by the square of a statement's aggregates.
RULES_A_PASS = 200
# With this many, even a small table is worth sharing among connections.
MANY_RULES = 100
# Below these, a fast path costs more to set up than it saves.
LARGE_BLOCKS = 512
LARGE_ROWS = 50_000
# A view cannot be sliced, so the server holds all its keys at once.
MOST_VIEW_KEYS = 16_000_000
# With less room than this, importing NumPy can end the process from inside OpenBLAS, where nothing can catch it.
NUMPY_BYTES = 256 * 2**20

Outcomes = Iterator[tuple[Step, Counts | psycopg.Error]]


@dataclass
class Counting:
    scope: Scope
    snapshot: Snapshot
    refuse_unreadable: Callable[[], object]
    """Raises if the table cannot be read at all, in which case no rule is to blame."""
    extras: Extras | None = None

    @cached_property
    def extent(self) -> Extent | None:
        return None if self.scope.row_limit else extent_of(self.scope.table, self.snapshot)

    @cached_property
    def addressing(self) -> Addressing | None:
        return Addressing.of(self.extent) if self.extent else None

    @cached_property
    def _addresses(self) -> Addresses | None:
        return Addresses(self.addressing) if self.addressing else None

    def count(self, steps: Sequence[Step]) -> dict[Step, Counts | psycopg.Error]:
        counted: dict[Step, Counts | psycopg.Error] = {}
        # A subquery would be run again for every slice.
        for has_subquery in (False, True):
            group = [step for step in steps if step.target.has_subquery is has_subquery]
            for start in range(0, len(group), RULES_A_PASS):
                counted.update(self._isolate(group[start : start + RULES_A_PASS], plainly=has_subquery))
        return counted

    def finish_extras(self, step: Step) -> None:
        """Computes them in a pass of their own, if there was none for them to ride on."""
        if self.extras and self.extras.by_slice is None:
            sweep([Probe(step)], self.extent.slices() if self.extent else WHOLE, self.snapshot, extras=self.extras)

    def _isolate(self, steps: Sequence[Step], *, plainly: bool, table_is_sound: bool = False) -> Outcomes:
        """Counts the steps in one pass. If that fails, splits them until the rule at fault stands alone."""
        known = {step: error for step in steps if (error := known_filter_timeout(step.target, self.snapshot))}
        yield from known.items()
        if not (steps := [step for step in steps if step not in known]):
            return
        try:
            yield from (self._plainly(steps) if plainly else self._quickly(steps)).items()
        except psycopg.Error as error:
            if not table_is_sound:
                self.refuse_unreadable()
            timed_out = isinstance(error, psycopg.errors.QueryCanceled)
            if len(steps) > 1:
                middle = len(steps) // 2
                for part in self._split_after_timeout(steps) if timed_out else (steps[:middle], steps[middle:]):
                    yield from self._isolate(part, plainly=plainly, table_is_sound=True)
            elif plainly or timed_out:
                yield steps[0], error
            else:
                # The error may be a fast path's own, so the rule is blamed only if its plain SQL fails too.
                yield from self._isolate(steps, plainly=True, table_is_sound=True)

    def _split_after_timeout(self, steps: Sequence[Step]) -> Sequence[Sequence[Step]]:
        """Splits by filter, and then into single rules. Halving would spend the timeout again at every level."""
        by_filter = defaultdict(list)
        for step in steps:
            by_filter[step.target.filter].append(step)
        if len(by_filter) > 1:
            return list(by_filter.values())
        # If the filter that they share times out alone, the snapshot remembers it, and none of them is run again.
        filter_failure(steps[0].target, self.snapshot)
        return [[step] for step in steps]

    def _plainly(self, steps: Sequence[Step]) -> dict[Step, Counts]:
        return sweep([plain_probe(step) for step in steps], WHOLE, self.snapshot, in_order=False, extras=self.extras)

    def _quickly(self, steps: Sequence[Step]) -> dict[Step, Counts]:
        if self.scope.row_limit:
            return self._plainly(steps)
        if self.extent is None:
            return self._unsliced(steps)
        shortcuts = self._for_text(steps) | self._for_keys(steps) if self.extent.blocks >= LARGE_BLOCKS else {}
        slices = self.extent.slices(
            at_least=3 if len(steps) >= MANY_RULES and self.extent.blocks >= LARGE_BLOCKS / 4 else 1
        )
        probes = [shortcuts.get(step) or plain_probe(step) for step in steps]
        for probe in probes:
            probe.addresses = self._addresses
        with same_partitions(self.scope.table, self.snapshot):
            return sweep(probes, slices, self.snapshot, extras=self.extras)

    def _unsliced(self, steps: Sequence[Step]) -> dict[Step, Counts]:
        """Each key gets a pass of its own: PostgreSQL can share only the counts among its workers."""
        shortcuts = self._for_text(steps)
        counted = sweep(
            [shortcuts.get(step) or plain_probe(step) for step in steps],
            WHOLE,
            self.snapshot,
            in_order=False,
            extras=self.extras,
        )
        rows, keys = counted[steps[0]].rows, sum(len(step.row_check.shown) for step in steps if step.joins)
        if rows >= LARGE_ROWS and rows * keys <= MOST_VIEW_KEYS:
            probes = [probe for probe in self._for_keys(steps).values() if probe]
            for own in self.snapshot.share([partial(sweep, [probe], WHOLE) for probe in probes]):
                counted |= own
        return counted

    def _for_text(self, steps: Sequence[Step]) -> dict[Step, Probe | None]:
        costly = [step for step in steps if step.row_check.runs_regex and step.row_check.shown[0].is_plain_text]
        return {
            step: skipping_common_values(step, seen)
            or (in_line_batches(step, seen, self.snapshot) if self.extent else None)
            for step, seen in preview(costly, self.extent, self.snapshot).items()
        }

    def _for_keys(self, steps: Sequence[Step]) -> dict[Step, Probe | None]:
        keyed = [step for step in steps if step.row_check.is_unique_key or step.row_check.parent]
        if not keyed or not _can_allocate(NUMPY_BYTES):
            return {}
        # NumPy takes as long to import as a small table takes to check.
        from dq_assets.scan.fast_paths.duplicates import Repeats
        from dq_assets.scan.fast_paths.keys import Allowance
        from dq_assets.scan.fast_paths.orphans import looking_up_parents

        allowance = Allowance()
        return {
            step: looking_up_parents(step, allowance, self.snapshot)
            if step.row_check.parent
            else proven_unique(step, self.snapshot) or Repeats(step, allowance)
            for step in keyed
        }


def _can_allocate(size: int) -> bool:
    try:
        mmap.mmap(-1, size).close()
    except OSError:
        return False
    return True
