"""Runs one table's plan on one snapshot, and turns the results into measurements."""

from collections.abc import Mapping
from functools import partial

import psycopg

from dq_assets.model import Measurement, Memory, Sample, Status
from dq_assets.model.errors import DqError
from dq_assets.model.wording import count_of, percent
from dq_assets.postgres.connection import cause_of
from dq_assets.postgres.session import Snapshot
from dq_assets.rules.check import RowCheck
from dq_assets.scan.blame import explain
from dq_assets.scan.counting import LARGE_ROWS, Counting
from dq_assets.scan.plan import Plan, Step
from dq_assets.scan.samples import count_and_sample, sample
from dq_assets.scan.sweep import Counts
from dq_assets.scan.table_rules import measure_table_rule


class Unreadable(Exception):
    """The table cannot be read, whatever the rules. The text says why."""


def measure_table(plan: Plan, snapshot: Snapshot, memories: Mapping[str, Memory]) -> tuple[int, list[Measurement]]:
    """Returns the number of rows in the whole table, and a measurement for each step."""
    row_steps = [step for step in plan.steps if isinstance(step.check, RowCheck)]
    counted = Counting(plan.scope, snapshot, partial(_count_all, plan, snapshot)).count(row_steps)
    seen = next((counts.rows for counts in counted.values() if isinstance(counts, Counts)), None)
    rows = _count_all(plan, snapshot) if seen is None or seen == plan.scope.row_limit else seen

    def measure(step: Step, reader: Snapshot) -> Measurement:
        try:
            outcome = counted.get(step)
            if isinstance(outcome, psycopg.Error):
                raise outcome
            return (
                _row_rule(step, outcome, rows, plan, reader)
                if outcome
                else measure_table_rule(step, rows, memories, reader)
            )
        except psycopg.Error as error:
            return step.measurement(Status.ERROR, explain(step, error, reader))
        except DqError as error:
            return step.measurement(Status.ERROR, step.target.rule.blame("constraint", str(error)))

    # A `sql` rule may be timed, so it does not compete with the others.
    shared = [step for step in plan.steps if rows >= LARGE_ROWS and step.target.rule.rule_type != "sql"]
    measured = dict(zip(shared, snapshot.share([partial(measure, step) for step in shared]), strict=True))
    return rows, [measured.get(step) or measure(step, snapshot) for step in plan.steps]


def _count_all(plan: Plan, snapshot: Snapshot) -> int:
    try:
        return int(snapshot.query(f"SELECT count(*) FROM {plan.scope.table.sql}")[0][0])
    except psycopg.Error as error:
        if "row-level security" in (error.diag.message_primary or ""):
            raise Unreadable(
                "row-level security would hide rows from this role. Grant it BYPASSRLS, "
                "or set allow_row_security for this source to check only the rows that it sees"
            ) from None
        raise Unreadable(cause_of(error)) from None


def _row_rule(step: Step, counts: Counts, table_rows: int, plan: Plan, snapshot: Snapshot) -> Measurement:
    tolerance = step.target.rule.tolerance
    samples: tuple[Sample, ...] = ()
    if counts.places is None:
        affected, samples = count_and_sample(step, plan.personal_columns, snapshot)
    elif tolerance.is_exceeded(affected := sum(place.affected for place in counts.places), counts.checked):
        samples = sample(step, counts.places, plan.personal_columns, snapshot)

    if table_rows == 0:
        status, message = Status.EMPTY, "The table has no rows."
    else:
        status = Status.FAIL if tolerance.is_exceeded(affected, counts.checked) else Status.PASS
        checked = count_of(counts.checked, "row")
        message = f"{affected:,} of {checked} ({percent(affected, counts.checked)}) break the rule: {step.description}."
        if not affected:
            message = f"No row of {counts.checked:,} breaks the rule: {step.description}."
        elif status is Status.PASS:
            message += " That is within its threshold."
        if counts.rows < table_rows:
            message += f" Limited to the latest {counts.rows:,} of {table_rows:,} rows."
    return step.measurement(
        status,
        message,
        checked_row_count=counts.checked,
        affected_row_count=affected,
        samples=samples if status is Status.FAIL else (),
        ids_are_opaque=all(step.scope.is_opaque(each.record_id) for each in samples),
        is_personal=step.row_check.is_personal,
        is_limited=counts.rows < table_rows,
    )
