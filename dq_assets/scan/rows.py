"""Streams every row that fails a rule, from the same SQL as its count."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import psycopg

from dq_assets.model import Key, Ruleset, SourceList
from dq_assets.model.errors import DqError
from dq_assets.model.wording import keyword
from dq_assets.postgres.connection import cause_of
from dq_assets.postgres.session import Interrupted, Session
from dq_assets.rules.check import Clock
from dq_assets.rules.sources import merge_sources
from dq_assets.rules.types import type_named
from dq_assets.rules.values import NUMBER
from dq_assets.scan.plan import Plan, Step, plan_table
from dq_assets.scan.selection import group_by_table
from dq_assets.settings import Settings

FORMULA = re.compile(rf"(?!{NUMBER}$)\s*[=+@-]|[\t\r]")


@dataclass(frozen=True)
class Wanted:
    """A sheet row, or the rules of a table, narrowed by whatever else is given."""

    table: str | None = None
    field: str | None = None
    rule_type: str | None = None
    fingerprint: str | None = None
    row: int | None = None

    @classmethod
    def of(cls, key: Key) -> "Wanted":
        return cls(key.source_table, fingerprint=key.fingerprint)

    def matches(self, key: Key) -> bool:
        return (
            (self.field is None or keyword(self.field) == keyword(key.field_name))
            and (self.rule_type is None or type_named(self.rule_type).name == key.error_type)
            and self.fingerprint in (None, key.fingerprint)
        )


def failing_rows(
    wanted: Wanted, ruleset: Ruleset, sources: SourceList, settings: Settings, clock: Clock
) -> Iterator[Sequence[str | None]]:
    """The column names, then each row that fails any of the wanted rules, once."""
    if not ruleset.rules:
        raise DqError(ruleset.provenance.faults[0].message)
    try:
        with Session(settings) as session:
            plan, steps = _plan(wanted, ruleset, sources, session, clock)
            # Apart, each rule keeps its own join. Under OR they would be run again for every row.
            selects = [
                " AND ".join(
                    [str(step.failing_rows_sql), *(f"({each.failing_sql}) IS NOT TRUE" for each in steps[:at])]
                )
                for at, step in enumerate(steps)
            ]
            with session.snapshot(plan.tables, allow_row_security=plan.source.allow_row_security) as snapshot:
                yield [column.name for column in plan.scope.table.columns]
                for step, select in zip(steps, selects, strict=True):
                    yield from snapshot.stream(
                        select, has_free_sql=any(each.target.has_free_sql for each in steps), joins=step.joins
                    )
    except (psycopg.Error, Interrupted) as error:
        raise DqError(f"The rows could not all be read: {cause_of(error)}.") from None


def _plan(
    wanted: Wanted, ruleset: Ruleset, sources: SourceList, session: Session, clock: Clock
) -> tuple[Plan, list[Step]]:
    label = session.catalog.label
    rules = [
        rule
        for rule in ruleset.rules
        if (rule.row == wanted.row if wanted.table is None else label(rule.source_table) == label(wanted.table))
    ]
    if not rules:
        raise DqError(
            f"The sheet has no active rule {f'on {wanted.table}' if wanted.table else f'in row {wanted.row}'}."
        )
    [work] = group_by_table(rules, merge_sources(ruleset, sources), label)
    plan = plan_table(work, session.catalog, clock)
    if broken := [error for error in plan.errors if error.rule.row and wanted.matches(error.key)]:
        raise DqError(broken[0].message)
    steps = [step for step in plan.steps if step.failing_rows_sql and wanted.matches(step.key)]
    if not steps:
        raise DqError(f"No such rule on {work.label} has failing rows to list. Rules about a whole table have none.")
    if sum(step.joins for step in steps) > 1 and wanted.fingerprint is None:
        raise DqError(f"Name one of these rules by its row: {', '.join(str(step.target.rule.row) for step in steps)}.")
    return plan, sorted(steps, key=lambda step: step.joins)


def spreadsheet_safe(row: Sequence[str | None]) -> list[str | None]:
    """A leading apostrophe keeps a spreadsheet from running a cell as a formula."""
    return [f"'{cell}" if cell and FORMULA.match(cell) else cell for cell in row]
