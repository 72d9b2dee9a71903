"""Measures a table's row rules: on the whole table, on its loads, and for what the failing rows share."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from functools import cached_property, partial
from typing import TYPE_CHECKING

import psycopg

from dq_assets.model import Basis, Cause, Hold, Load, Measurement, Status, TableHistory, memory_name
from dq_assets.model.wording import count_of
from dq_assets.postgres.session import Snapshot
from dq_assets.postgres.slices import WHOLE, Slice
from dq_assets.scan import row_messages
from dq_assets.scan.blame import explain
from dq_assets.scan.causes import Search, find_causes
from dq_assets.scan.counting import LARGE_ROWS, Counting
from dq_assets.scan.failures import Failures, find_failures
from dq_assets.scan.loads.marks import Marking
from dq_assets.scan.plan import Plan, Step
from dq_assets.scan.row_sets import RowSet
from dq_assets.scan.samples import sample_of
from dq_assets.scan.sweep import Counts

if TYPE_CHECKING:
    from dq_assets.scan.loads.tracking import Tracked

# A load in which this share of the rows fail has no other rows to compare them with.
WHOLLY_BAD = 0.9
KEEPS_MENDING = 3


@dataclass(frozen=True)
class Finding:
    """What is known of one row rule's failing rows."""

    step: Step
    failures: Failures
    tracked: "Tracked | None"
    kept_holds: Sequence[Load] = ()
    """Bad loads that could not be judged again, because too many rows fail. They go on holding."""

    @property
    def affected(self) -> int:
        return self.tracked.affected if self.tracked else self.failures.rows.count

    @cached_property
    def held(self) -> Sequence[Load]:
        return self.tracked.holding(self.step) if self.tracked else self.kept_holds

    @property
    def bad_load(self) -> Load | None:
        return max(self.held, key=lambda load: (load.until, load.share), default=None)

    @property
    def exceeds(self) -> bool:
        return self.step.target.rule.tolerance.is_exceeded(self.affected, self.failures.checked)

    @property
    def is_failing(self) -> bool:
        return self.exceeds or bool(self.held)

    @cached_property
    def leading_rows(self) -> RowSet:
        """The rows that its message leads with."""
        if self.tracked is None:
            return self.failures.rows
        return self.tracked.rows_of([self.bad_load]) if self.bad_load else self.tracked.rows(accepted=False)


class RowRules:
    """The row rules of one table, on one snapshot."""

    def __init__(self, plan: Plan, steps: Sequence[Step], snapshot: Snapshot, count_all: Callable[[], int]) -> None:
        self._plan, self._steps, self._snapshot, self._count_all = plan, steps, snapshot, count_all
        self._counting = Counting(plan.scope, snapshot, count_all)
        self._marking: Marking | None = None

    def find(
        self, history: TableHistory, database: str, at: datetime
    ) -> tuple[int, dict[Step, Finding | psycopg.Error]]:
        """The number of rows in the whole table, and what each rule found."""
        counting, plan, snapshot = self._counting, self._plan, self._snapshot
        if self._steps and history.hash_key is not None and (history.is_stored or history.states):
            self._marking = Marking(plan, counting.extent, snapshot, self._steps[0].target.clock, database)
            counting.extras = self._marking.extras if history.is_stored else None
        outcomes = counting.count(self._steps)
        counted = {step: each for step, each in outcomes.items() if isinstance(each, Counts)}
        seen = next((counts.rows for counts in counted.values()), None)
        rows = self._count_all() if seen is None or seen == plan.scope.row_limit else seen
        errors = {step: each for step, each in outcomes.items() if isinstance(each, psycopg.Error)}
        found = find_failures(
            counted, counting.addressing if counted else None, plan, snapshot, wants_every_row=bool(self._marking)
        )
        errors |= {step: each for step, each in found.items() if isinstance(each, psycopg.Error)}
        failures = {step: each for step, each in found.items() if isinstance(each, Failures)}
        # A rule that checked no rows keeps its state, so that what was accepted outlasts a reload in two steps.
        to_track = {step: each for step, each in failures.items() if each.checked and not each.is_too_many}
        tracked: Mapping[Step, Tracked] = {}
        if self._marking and to_track:
            try:
                tracked = self._track(self._marking, history, to_track, at)
            except psycopg.Error as error:
                errors |= dict.fromkeys(to_track, error)

        def finding(step: Step) -> Finding:
            state = history.states.get(memory_name(step.key, step.target.rule)) if failures[step].is_too_many else None
            return Finding(
                step, failures[step], tracked.get(step), [load for load in state.loads if load.is_bad] if state else ()
            )

        return rows, {step: errors.get(step) or finding(step) for step in self._steps}

    def measure(self, found: Mapping[Step, Finding | psycopg.Error], table_rows: int) -> dict[Step, Measurement]:
        findings = {step: each for step, each in found.items() if isinstance(each, Finding)}
        causes = self._causes([each for each in findings.values() if each.is_failing])

        def measure(step: Step, reader: Snapshot) -> Measurement:
            try:
                if isinstance(outcome := found[step], psycopg.Error):
                    raise outcome
                return self._measurement(outcome, causes.get(step, ()), table_rows, reader)
            except psycopg.Error as error:
                return step.measurement(Status.ERROR, explain(step, error, reader))

        busy = [step for step, each in findings.items() if each.is_failing and table_rows >= LARGE_ROWS]
        measured = dict(zip(busy, self._snapshot.share([partial(measure, step) for step in busy]), strict=True))
        return {step: measured.get(step) or measure(step, self._snapshot) for step in found}

    @property
    def _slices(self) -> Sequence[Slice]:
        return self._counting.extent.slices() if self._counting.extent else WHOLE

    def _track(
        self, marking: Marking, history: TableHistory, failures: Mapping[Step, Failures], at: datetime
    ) -> "dict[Step, Tracked]":
        from dq_assets.scan.loads.tracking import Tracking

        plan, read = self._plan, next(iter(failures.values())).read
        names = {memory_name(step.key, step.target.rule) for step in plan.steps}
        names |= {memory_name(each.key, each.rule) for each in plan.errors}
        return Tracking(history, marking, marking.new_mark(at, read), self._slices, self._snapshot).track(
            failures, names
        )

    def _causes(self, findings: Sequence[Finding]) -> dict[Step, tuple[Cause, ...]]:
        """A bad load's causes are searched for once, when it is found, since its other rows cannot be told later."""
        searches, known = [], {}
        personal = {column.name for column in self._plan.personal_columns}
        for each in findings:
            load, tracked = each.bad_load, each.tracked
            if load and (not tracked or load.until != tracked.change.state.mark.at):
                known[each.step] = tuple(cause for cause in load.causes if personal.isdisjoint(cause.where))
                continue
            among = tracked.followed.populations.get(load.number) if load and tracked else None
            if load and among and load.affected_row_count < WHOLLY_BAD * load.checked_row_count:
                searches.append(Search(each.step, each.leading_rows, among, load.checked_row_count))
            else:
                searches.append(Search(each.step, each.leading_rows, "true", each.failures.checked))
        found = find_causes(searches, self._plan, self._slices, self._snapshot) if searches else {}
        for each in findings:
            if each.tracked and each.bad_load and found.get(each.step):
                each.tracked.keep_causes(each.bad_load, found[each.step])
        return known | found

    def _measurement(
        self, finding: Finding, causes: tuple[Cause, ...], table_rows: int, reader: Snapshot
    ) -> Measurement:
        step, failures, tracked = finding.step, finding.failures, finding.tracked
        status = Status.EMPTY if not table_rows else Status.FAIL if finding.is_failing else Status.PASS
        samples = failures.samples if status is Status.FAIL else ()
        if status is Status.FAIL and (samples is None or finding.leading_rows is not failures.rows):
            samples = sample_of(step, finding.leading_rows, self._plan.personal_columns, reader)
        latest = tracked.followed.latest if tracked and tracked.sizes else None
        parent = step.row_check.parent
        return step.measurement(
            status,
            self._message(finding, table_rows) if table_rows else "The table has no rows.",
            checked_row_count=failures.checked,
            affected_row_count=finding.affected,
            accepted_row_count=failures.rows.count - finding.affected,
            samples=samples or (),
            ids_are_opaque=all(step.scope.is_opaque(each.record_id) for each in samples or ()),
            is_personal=step.row_check.is_personal,
            is_limited=failures.read < table_rows,
            load=finding.bad_load or (latest and replace(latest, is_bad=False)),
            holds=tuple(Hold(load.until, load.share) for load in finding.held),
            is_held_only=bool(finding.held) and not finding.exceeds,
            state_change=tracked.change if tracked else None,
            keeps_mending=bool(tracked and len(tracked.change.state.mended_at) >= KEEPS_MENDING),
            causes=causes,
            parent_table=parent[0].label if parent else "",
        )

    def _message(self, finding: Finding, table_rows: int) -> str:
        step, failures, tracked = finding.step, finding.failures, finding.tracked
        figures = (finding.affected, failures.checked, step.description)
        if finding.bad_load:
            sentences = [
                row_messages.load_sentences(finding.bad_load, finding.held, *figures, step.target.clock.timezone)
            ]
        else:
            sentences = [row_messages.table_sentence(*figures, is_within=not finding.exceeds)]
        if accepted := failures.rows.count - finding.affected:
            sentences.append(f"Accepted, and not counted: {count_of(accepted, 'row')}.")
        if failures.read < table_rows:
            sentences.append(f"Limited to the latest {failures.read:,} of {table_rows:,} rows.")
        if self._marking:
            latest = tracked.followed.latest if tracked else None
            has_no_way = not self._counting.extent and not self._marking.column
            if failures.is_too_many:
                sentences.append(row_messages.TOO_MANY)
            elif has_no_way or (latest and latest.basis is Basis.TABLE):
                sentences.append(row_messages.LOAD_NOT_TOLD)
        return " ".join(sentences)
