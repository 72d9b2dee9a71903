"""Follows one rule from its last check to this one: which rows newly fail, in which load, and what still holds."""

import re
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import timedelta

import numpy as np

from dq_assets.model import Basis, Decision, Import, Load, LoadState, Mark, Tolerance
from dq_assets.postgres.quoting import all_of
from dq_assets.postgres.tables import Column, Kind
from dq_assets.scan.loads.judging import MOST_IMPORTS, Judge
from dq_assets.scan.loads.records import ACCEPTED, KNOWN, NEW, REMEMBERED, Labels, Mask, Records, match, remembered
from dq_assets.scan.loads.sizes import LoadSizes
from dq_assets.scan.plan import Step

MENDED_REMEMBERED_FOR = timedelta(days=14)
MOST_MENDED = 10
# Such a time rises when an old row is touched, so it proves no row new.
CHANGE_TIME = re.compile("updat|modif|chang|edit|sync", re.IGNORECASE)


@dataclass(frozen=True)
class Check:
    """What today's check found for the rules that share one state."""

    step: Step
    tolerances: Sequence[Tolerance]
    checked: int
    found: Records
    mark: Mark
    mark_column: Column | None
    imports: tuple[Import, ...]


@dataclass(frozen=True)
class Followed:
    state: LoadState
    labels: Labels
    """Of each failing row."""
    judge: Judge
    latest: Load | None
    """The load since the last check, bad or not."""
    populations: Mapping[int, str]
    """For each new load that can still be found on this snapshot, the condition for its rows."""


def follow(check: Check, before: LoadState | None, sizes: LoadSizes | None, *, is_edited: bool) -> Followed:
    """Without `sizes`, no row fails or the rule is new or edited."""
    ids = tuple(column.name for column in check.step.scope.id_columns)
    state = before or LoadState(check.step.key.fingerprint, check.mark, ids, 0, 0)
    old, loads = _after_decision(state)
    labels = _match(check, state, old, sizes, ids, is_edited)
    judge = Judge(check.tolerances, int((labels != ACCEPTED).sum()))
    kept = judge.still_kept(loads, _counts(labels), check.mark.at)
    has_mended = sum(load.is_bad for load in kept) < sum(load.is_bad for load in loads) and not is_edited
    latest, populations, number = None, {}, state.load_count
    for load, rows, population in _new_loads(check, state, labels, sizes, judge) if before and not is_edited else ():
        number += 1
        load = replace(load, number=number)
        labels[rows], latest = number, latest or load
        kept, renumbered = judge.add(kept, load)
        for earlier, later in renumbered.items():
            labels[labels == earlier] = later
        if number not in renumbered.values():
            populations[number] = population
    labels[(labels != ACCEPTED) & ~np.isin(labels, [load.number for load in kept])] = KNOWN
    mended_at = [*state.mended_at, *[check.mark.at] * has_mended]
    after = replace(
        state,
        mark=check.mark,
        id_columns=ids,
        usual_share=judge.table_affected / check.checked,
        checked_row_count=check.checked,
        records=remembered(check.found, labels),
        loads=tuple(kept),
        load_count=number,
        mended_at=tuple(at for at in mended_at if check.mark.at - at < MENDED_REMEMBERED_FOR)[-MOST_MENDED:],
        decision=None,
    )
    return Followed(after, labels, judge, latest, populations)


def _after_decision(state: LoadState) -> tuple[Records, list[Load]]:
    old = np.frombuffer(state.records, REMEMBERED).copy()
    labels, loads = old["label"], list(state.loads)
    if state.decision is Decision.ACCEPT:
        labels[:], loads = ACCEPTED, []
    elif state.decision is Decision.ACCEPT_LOADS:
        labels[np.isin(labels, [load.number for load in loads if load.is_bad])] = ACCEPTED
        loads = [load for load in loads if not load.is_bad]
    elif state.decision is Decision.TAKE_BACK:
        labels[labels == ACCEPTED] = KNOWN
    return old, loads


def _match(
    check: Check, state: LoadState, old: Records, sizes: LoadSizes | None, ids: tuple[str, ...], is_edited: bool
) -> Labels:
    column = check.mark_column
    proves_new = bool(
        sizes and sizes.above and column and column.kind is not Kind.INTEGER and not CHANGE_TIME.search(column.name)
    )
    return match(
        old,
        check.found,
        # An edited rule may read other columns.
        by_id_alone=is_edited,
        # In a replacement that is being tried, other rows that fail alike must not pass for the accepted ones.
        may_have_new_ids=ids != state.id_columns or not (check.step.target.replacement or (sizes and sizes.written)),
        has_ids=bool(ids),
        surely_new=check.found["is_above"] & proves_new,
    )


def _new_loads(
    check: Check, state: LoadState, labels: Labels, sizes: LoadSizes | None, judge: Judge
) -> Iterator[tuple[Load, Mask, str]]:
    """Each load since the last check, with its newly failing rows and the condition for all its rows."""
    is_new = labels == NEW
    usual = _usual_share(state)

    def load_of(basis: Basis, rows: Mask, checked: int, population: str) -> tuple[Load, Mask, str]:
        is_old = basis is Basis.OLD_ROWS
        load = Load(0, state.mark.at, check.mark.at, basis, checked, int(rows.sum()), 0 if is_old else usual)
        carried = judge.table_affected - load.affected_row_count if basis is Basis.TABLE else 0
        return (
            judge.rated(replace(load, imports=check.imports[-MOST_IMPORTS:], carried_row_count=carried)),
            rows,
            population,
        )

    if sizes is None:
        # No row fails, so the load was not counted. It has at least the rows by which the table grew.
        if (growth := check.checked - state.checked_row_count) > 0:
            yield load_of(Basis.WRITTEN, is_new, growth, "true")
        return
    if not sizes.written and not sizes.above:
        yield load_of(Basis.TABLE, is_new, check.checked, "true")
        return
    step, is_written, is_above = check.step, is_new & check.found["is_written"], is_new & check.found["is_above"]
    written = (
        load_of(Basis.WRITTEN, is_written, sizes.checked(step, written=True), sizes.written) if sizes.written else None
    )
    above = load_of(Basis.COLUMN, is_above, sizes.checked(step, above=True), sizes.above) if sizes.above else None
    chosen = [written or above]
    if written and above and _is_diluted(above[0], written[0]):
        rest = all_of(written[2], f"NOT {above[2]}")
        chosen = [
            above,
            load_of(Basis.WRITTEN, is_written & ~is_above, sizes.checked(step, written=True, above=False), rest),
        ]
    is_outside = is_new.copy()
    for each in filter(None, chosen):
        is_outside &= ~each[1]
        if step.row_check.is_unique_key:
            # An old row begins to fail when its twin is loaded. That is the load's doing, and no second fault.
            is_outside &= ~np.isin(check.found["values"], check.found["values"][each[1]])
        if each[0].checked_row_count:
            yield each
    if is_outside.any():
        yield load_of(Basis.OLD_ROWS, is_outside, check.checked, "true")


def _usual_share(state: LoadState) -> float:
    """The table's share at the last check, less what has been accepted since."""
    if state.decision is Decision.ACCEPT:
        return 0
    held = (
        sum(load.affected_row_count for load in state.loads if load.is_bad)
        if state.decision is Decision.ACCEPT_LOADS
        else 0
    )
    return max(state.usual_share - held / max(state.checked_row_count, 1), 0)


def _is_diluted(new_rows: Load, written: Load) -> bool:
    """Whether old rows that were written again hide how bad the new ones are."""
    is_small_part = 2 * new_rows.checked_row_count < written.checked_row_count
    return new_rows.is_bad and new_rows.share > written.share and (is_small_part or not written.is_bad)


def _counts(labels: Labels) -> Counter[int]:
    numbers, counts = np.unique(labels[labels > KNOWN], return_counts=True)
    return Counter(dict(zip(numbers.tolist(), counts.tolist(), strict=True)))
