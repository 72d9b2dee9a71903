"""Says which cell made a rule's SQL fail, and why, without quoting any row."""

import re

import psycopg

from dq_assets.model.wording import did_you_mean, one_line, shorten
from dq_assets.postgres.connection import cause_of
from dq_assets.postgres.quoting import parsed_only
from dq_assets.postgres.session import Snapshot
from dq_assets.rules.check import TableCheck
from dq_assets.scan.plan import Step


def explain(step: Step, error: psycopg.Error, snapshot: Snapshot) -> str:
    target = step.target
    own_cell = "constraint" if target.rule.constraint else "field_name"
    filter_alone = f"SELECT count(*) FROM {target.filtered_table}" if target.filter else None

    def failure_of(sql: str) -> psycopg.Error | None:
        try:
            snapshot.query(sql, has_free_sql=target.has_free_sql)
        except psycopg.Error as raised:
            return raised
        return None

    own_queries = step.check.queries if isinstance(step.check, TableCheck) else (step.failing_rows_sql,)
    for column, sql in (("filter", filter_alone), *((own_cell, sql) for sql in own_queries)):
        # No row is read, so here PostgreSQL's own words can quote only the rule.
        if sql and (refusal := failure_of(parsed_only(sql))):
            return target.rule.blame(column, _refusal(refusal, step))
    column = "filter" if filter_alone and failure_of(filter_alone) else own_cell
    return target.rule.blame(column, f"The rule failed while reading {target.table.label}: {cause_of(error)}.")


def _refusal(error: psycopg.Error, step: Step) -> str:
    text = shorten(one_line(error.diag.message_primary or cause_of(error)), 300)
    hint = ""
    if unknown := re.fullmatch(r'column "(.+)" does not exist', text):
        hint = did_you_mean(unknown[1], step.target.table.by_name)
        if hint and hint[2:] != hint[2:].lower():
            hint += " In SQL, a name with capitals needs double quotes."
    return f"PostgreSQL says: {text}.{hint}"
