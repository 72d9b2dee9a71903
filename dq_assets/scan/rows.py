"""Lists every row that fails a rule, from the same SQL as its count."""

import json
import re
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass
from typing import IO

import psycopg

from dq_assets.model import Key, Rule, Ruleset, SourceList
from dq_assets.model.errors import DqError
from dq_assets.model.wording import keyword
from dq_assets.postgres.connection import cause_of
from dq_assets.postgres.quoting import all_of
from dq_assets.postgres.retries import with_retries
from dq_assets.postgres.session import Interrupted, Session
from dq_assets.postgres.tables import Column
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
    wanted: Wanted,
    ruleset: Ruleset,
    sources: SourceList,
    settings: Settings,
    clock: Clock,
    *,
    withhold_personal: bool = False,
) -> Iterator[Sequence[str | None]]:
    """Yields the column names, then each row that fails any of the wanted rules, once.

    All rows go to a private temporary file first. So a slow reader holds no lock, and an error comes before any row.
    With `withhold_personal`, the columns that a `pii` rule covers are left out.
    """
    if not ruleset.rules:
        raise DqError(ruleset.provenance.faults[0].message)

    def spool(_alone: bool) -> None:
        file.seek(0)
        file.truncate()
        plan, steps = _plan(wanted, ruleset, sources, session, clock)
        withheld = plan.personal_columns if withhold_personal else set()
        _write_rows(plan, steps, [each for each in plan.scope.table.columns if each not in withheld], session, file)

    try:
        with tempfile.TemporaryFile("w+", encoding="utf-8") as file:
            with Session(settings) as session:
                with_retries(session, spool)
            file.seek(0)
            yield from map(json.loads, file)
    except (psycopg.Error, Interrupted) as error:
        raise DqError(f"The rows could not all be read: {cause_of(error)}.") from None
    except OSError as error:
        raise DqError(f"The rows could not be put in a temporary file: {error.strerror}.") from None


def _write_rows(plan: Plan, steps: Sequence[Step], columns: Sequence[Column], session: Session, file: IO[str]) -> None:
    """Writes the header and the rows as lines of JSON, which keeps NULL apart from empty text."""
    if not columns:
        raise DqError(f"Every column of {plan.scope.table.label} may hold personal data, so no row can be listed.")
    print(json.dumps([column.name for column in columns]), file=file)
    has_free_sql = any(step.target.has_free_sql for step in steps)
    tables = [plan.scope.table, *(table for step in steps for table in step.target.other_tables)]
    with session.snapshot(tables, allow_row_security=plan.source.allow_row_security) as snapshot:
        for at, step in enumerate(steps):
            # Each rule gets its own query. Under OR, a rule's join would be run again for every row.
            failing = all_of(step.failing_sql, *(f"({each.failing_sql}) IS NOT TRUE" for each in steps[:at]))
            select = f"SELECT {', '.join(each.sql for each in columns)} FROM {plan.scope.rows_sql} WHERE {failing}"
            with closing(snapshot.stream(select, has_free_sql=has_free_sql, joins=step.joins)) as rows:
                file.writelines(f"{json.dumps(row)}\n" for row in rows)


def _plan(
    wanted: Wanted, ruleset: Ruleset, sources: SourceList, session: Session, clock: Clock
) -> tuple[Plan, list[Step]]:
    """Plans all the rules of the table, since any of them may mark a column as personal, and picks the wanted steps."""
    label = session.catalog.label

    def is_wanted(rule: Rule) -> bool:
        return rule.row == wanted.row if wanted.table is None else label(rule.source_table) == label(wanted.table)

    works = group_by_table(ruleset.rules, merge_sources(ruleset, sources), label)
    work = next((work for work in works if any(map(is_wanted, work.rules))), None)
    if work is None:
        raise DqError(
            f"The sheet has no active rule {f'on {wanted.table}' if wanted.table else f'in row {wanted.row}'}."
        )
    plan = plan_table(work, session.catalog, clock)
    if broken := [
        error for error in plan.errors if error.rule.row and is_wanted(error.rule) and wanted.matches(error.key)
    ]:
        raise DqError(broken[0].message)
    steps = [
        step
        for step in plan.steps
        if step.failing_rows_sql and is_wanted(step.target.rule) and wanted.matches(step.key)
    ]
    if not steps:
        raise DqError(f"No such rule on {work.label} has failing rows to list. Rules about a whole table have none.")
    if sum(step.joins for step in steps) > 1 and wanted.fingerprint is None:
        raise DqError(f"Name one of these rules by its row: {', '.join(str(step.target.rule.row) for step in steps)}.")
    return plan, sorted(steps, key=lambda step: step.joins)


def spreadsheet_safe(row: Sequence[str | None]) -> list[str | None]:
    """A leading apostrophe keeps a spreadsheet from running a cell as a formula."""
    return [f"'{cell}" if cell and FORMULA.match(cell) else cell for cell in row]
