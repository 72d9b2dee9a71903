"""Turns a table's rules into SQL, before any row is read."""

from dataclasses import dataclass
from functools import cached_property

from dq_assets.model import Key, Measurement, Rule, Source, Status
from dq_assets.model.errors import CellError, DqError
from dq_assets.model.wording import one_line
from dq_assets.postgres.catalog import Catalog
from dq_assets.postgres.quoting import all_of
from dq_assets.postgres.tables import Column, Table
from dq_assets.rules.check import Check, Clock, RowCheck, Target, cell
from dq_assets.rules.types import TYPES, key_of
from dq_assets.scan.scope import Scope, scope_of


@dataclass(frozen=True)
class Work:
    """One table's share of a scan."""

    label: str
    source: Source
    rules: list[Rule]


@dataclass(frozen=True, eq=False)
class Step:
    """A rule that is ready to run."""

    target: Target
    check: Check
    scope: Scope

    @property
    def key(self) -> Key:
        return _key_of(self.target)

    @property
    def description(self) -> str:
        rule = self.target.rule
        return self.check.description + (f" where {one_line(rule.filter)}" if rule.filter else "")

    @property
    def joins(self) -> bool:
        return isinstance(self.check, RowCheck) and self.check.joins

    @property
    def row_check(self) -> RowCheck:
        assert isinstance(self.check, RowCheck)
        return self.check

    @property
    def judged_sql(self) -> str:
        return all_of(self.target.filter, self.row_check.judged)

    @property
    def failing_sql(self) -> str:
        """The rule's one definition. Counts, samples and the query for people all use it."""
        return all_of(self.target.filter, self.row_check.judged, self.row_check.broken)

    @property
    def failing_rows_sql(self) -> str | None:
        if not isinstance(self.check, RowCheck):
            return None
        return f"SELECT * FROM {self.scope.rows_sql} WHERE {self.failing_sql}"


@dataclass(frozen=True)
class Plan:
    scope: Scope
    source: Source
    steps: tuple[Step, ...]
    errors: tuple[Measurement, ...]

    @cached_property
    def personal_columns(self) -> set[Column]:
        checks = [step.check for step in self.steps if isinstance(step.check, RowCheck)]
        return {column for check in checks if check.is_personal for column in check.shown}

    @property
    def tables(self) -> list[Table]:
        return [self.scope.table, *(table for step in self.steps for table in step.target.other_tables)]


def plan_table(work: Work, catalog: Catalog, clock: Clock) -> Plan:
    """Raises DqError if the table itself cannot be found."""
    table = catalog.table(work.label)
    scope, broken_settings = scope_of(table, work.source)
    steps, errors = [], []
    for rule in [*work.rules, *broken_settings]:
        target = Target(rule, table, catalog, clock)
        target.label()
        try:
            if rule.problem:
                raise DqError(rule.problem)
            with cell("constraint"):
                check = TYPES[rule.rule_type].build(target)
            _ = target.filter
            steps.append(Step(target, check, scope))
        except DqError as error:
            message = rule.blame(error.column, str(error)) if isinstance(error, CellError) else str(error)
            errors.append(Measurement(rule, _key_of(target), Status.ERROR, message))
    return Plan(scope, work.source, tuple(steps), tuple(errors))


def _key_of(target: Target) -> Key:
    return key_of(target.rule, target.table.label, target.field_name)
