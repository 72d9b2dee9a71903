"""Turns what counting found for each row rule into its set of failing rows."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import partial

import psycopg

from dq_assets.model import Sample
from dq_assets.postgres.snapshot import Snapshot
from dq_assets.scan.counting import LARGE_ROWS
from dq_assets.scan.locating import locate, locate_alone
from dq_assets.scan.plan import Plan, Step
from dq_assets.scan.row_sets import Addressing, RowSet, RowsWhere
from dq_assets.scan.samples import count_and_sample, sample
from dq_assets.scan.sweep import Counts, Place

MOST_ROWS_A_RULE = 5_000_000
MOST_ROWS_A_TABLE = 25_000_000


@dataclass(frozen=True)
class Failures:
    read: int
    """The rows that were in scope."""
    checked: int
    rows: RowSet
    is_too_many: bool = False
    """More rows fail than can be remembered."""
    samples: tuple[Sample, ...] | None = None
    """Where counting gave some already."""


def find_failures(
    counted: Mapping[Step, Counts],
    addressing: Addressing | None,
    plan: Plan,
    snapshot: Snapshot,
    *,
    wants_every_row: bool,
) -> dict[Step, Failures | psycopg.Error]:
    """Without `wants_every_row`, the rows of a rule that is within its threshold are only counted."""
    found: dict[Step, Failures | psycopg.Error] = {}
    joins = [step for step, counts in counted.items() if counts.places is None]
    jobs = [partial(_by_join, step, counted[step], addressing, plan) for step in joins]
    is_large = any(counts.rows >= LARGE_ROWS for counts in counted.values())
    found.update(zip(joins, snapshot.share(jobs) if is_large else [job(snapshot) for job in jobs], strict=True))
    room, to_locate = MOST_ROWS_A_TABLE, {}
    for step, counts in counted.items():
        if counts.places is None:
            continue
        affected = sum(place.affected for place in counts.places)
        is_failing = step.target.rule.tolerance.is_exceeded(affected, counts.checked)
        is_too_many = affected > min(MOST_ROWS_A_RULE, room)
        room -= 0 if is_too_many else affected
        if addressing and not is_too_many and (is_failing or wants_every_row):
            to_locate[step] = counts.places
        else:
            found[step] = _by_condition(step, counts, counts.places, is_too_many, is_failing, plan, snapshot)
    if addressing and to_locate:
        try:
            located = locate(to_locate, addressing, snapshot)
            found |= {step: Failures(counted[step].rows, counted[step].checked, rows) for step, rows in located.items()}
        except psycopg.Error:
            # The counts stand, and such rows can still be read by their rule's own condition.
            for step, places in to_locate.items():
                found[step] = _by_condition(step, counted[step], places, False, True, plan, snapshot)
    return found


def _by_join(
    step: Step, counts: Counts, addressing: Addressing | None, plan: Plan, reader: Snapshot
) -> Failures | psycopg.Error:
    try:
        if addressing and (rows := locate_alone(step, addressing, MOST_ROWS_A_RULE, reader)):
            return Failures(counts.rows, counts.checked, rows)
        affected, samples = count_and_sample(step, plan.personal_columns, reader)
    except psycopg.Error as error:
        return error
    return Failures(counts.rows, counts.checked, _where(step, affected), affected > MOST_ROWS_A_RULE, samples)


def _by_condition(
    step: Step,
    counts: Counts,
    places: Sequence[Place],
    is_too_many: bool,
    is_failing: bool,
    plan: Plan,
    snapshot: Snapshot,
) -> Failures | psycopg.Error:
    try:
        samples = sample(step, places, plan.personal_columns, snapshot) if is_failing else None
    except psycopg.Error as error:
        return error
    return Failures(
        counts.rows, counts.checked, _where(step, sum(place.affected for place in places)), is_too_many, samples
    )


def _where(step: Step, count: int) -> RowsWhere:
    readable = ", ".join(column.sql for column in step.scope.table.columns if column.is_readable)
    return RowsWhere(step.failing_sql, count, f"ROW({readable})::text")
