"""Reads the first rows that fail a rule. The same stored rows give the same samples."""

from collections import Counter
from collections.abc import Collection, Sequence
from operator import itemgetter

from dq_assets.model import LONGEST_SAMPLE, SAMPLE_SIZE, Sample
from dq_assets.postgres.snapshot import Snapshot
from dq_assets.postgres.tables import Column
from dq_assets.scan.plan import Step
from dq_assets.scan.row_sets import RowsAt, RowSet
from dq_assets.scan.sweep import Place


def sample(step: Step, places: Sequence[Place], personal: Collection[Column], snapshot: Snapshot) -> tuple[Sample, ...]:
    """Reads only the slices in which the count found failing rows."""
    samples: list[Sample] = []
    for place in places:
        if (wanted := min(place.affected, SAMPLE_SIZE - len(samples))) <= 0:
            break
        # The CASE keeps an index from changing the order.
        condition = f"{place.among.sql} AND CASE WHEN {place.failing} THEN true END"
        sql = f"SELECT {_id_and_value(step, personal)} FROM {step.scope.rows_sql} WHERE {condition} LIMIT {wanted}"
        rows = snapshot.query(sql, has_free_sql=step.target.has_free_sql, in_order=True)
        samples += [_sample(step, *row) for row in rows]
    return tuple(samples)


def sample_of(step: Step, rows: RowSet, personal: Collection[Column], snapshot: Snapshot) -> tuple[Sample, ...]:
    """The first of some failing rows."""
    shown, has_addresses = _id_and_value(step, personal), isinstance(rows, RowsAt)
    first = rows.pick(range(min(rows.count, SAMPLE_SIZE))) if isinstance(rows, RowsAt) else rows
    order = "tableoid, ctid" if has_addresses else "1, 2"
    sql = f"SELECT {shown} FROM {step.scope.rows_sql} WHERE {first.parts()[0]} ORDER BY {order} LIMIT {SAMPLE_SIZE}"
    found = snapshot.query(
        sql, has_free_sql=step.target.has_free_sql, joins=step.joins and not has_addresses, in_order=True
    )
    return tuple(_sample(step, *row) for row in found)


def sample_by_rank(
    step: Step, parts: Sequence[str], rank_sql: str, personal: Collection[Column], snapshot: Snapshot
) -> list[tuple[int, Sample]]:
    """Takes the first row of each rank, then the second of each, and so on. Rows whose rank is NULL are left out."""
    scope, found = step.scope, []
    order = "tableoid, ctid" if scope.has_addresses else scope.record_id_sql
    for part in parts:
        turn = f"row_number() OVER (PARTITION BY {rank_sql} ORDER BY {order})"
        sql = (
            f"SELECT {turn}, {rank_sql}, {_id_and_value(step, personal)} FROM {scope.rows_sql} "
            f"WHERE {part} AND {rank_sql} IS NOT NULL ORDER BY 1, 2 LIMIT {SAMPLE_SIZE}"
        )
        found += snapshot.query(sql, has_free_sql=step.target.has_free_sql, joins=step.joins, in_order=True)
    turns: Counter[int] = Counter()
    in_turn = []
    for _, rank, record_id, value in found:
        turns[rank] += 1
        in_turn.append(((turns[rank], rank), _sample(step, record_id, value)))
    return [(rank, each) for (_, rank), each in sorted(in_turn, key=itemgetter(0))[:SAMPLE_SIZE]]


def count_and_sample(step: Step, personal: Collection[Column], snapshot: Snapshot) -> tuple[int, tuple[Sample, ...]]:
    """Counts and samples in one statement, so that a join runs only once."""
    scope, shown = step.scope, _id_and_value(step, personal)
    address = ["tableoid", "ctid"] if scope.has_addresses else []
    columns, order = ", ".join([*address, shown]), ", ".join(address) or "dq_id, dq_value"
    # The rows are numbered as they stream by, and the sort keeps only the last one, whose number is the count, and the
    # samples. count(*) OVER () would make the server store every failing row first.
    kept = (
        f"SELECT row_number() OVER () AS dq_number, lead(false, 1, true) OVER () AS dq_is_last, {columns} "
        f"FROM {scope.rows_sql} WHERE {step.failing_sql} ORDER BY dq_is_last DESC, {order} LIMIT {SAMPLE_SIZE + 1}"
    )
    rows = snapshot.query(
        f"SELECT max(dq_number) OVER (), dq_id, dq_value FROM ({kept}) AS dq_kept ORDER BY {order} LIMIT {SAMPLE_SIZE}",
        has_free_sql=step.target.has_free_sql,
        joins=True,
    )
    return rows[0][0] if rows else 0, tuple(_sample(step, record_id, text) for _, record_id, text in rows)


def _sample(step: Step, record_id: str | None, value: str | None) -> Sample:
    # In a row that holds personal data, the id may be an email address or a card number too.
    hides_id = step.row_check.is_personal and not step.scope.is_opaque(record_id)
    return Sample(None if hides_id else record_id, value)


def _id_and_value(step: Step, personal: Collection[Column]) -> str:
    """The two expressions to select for a sample. One that would show a personal column is NULL."""
    shown, scope = step.row_check.shown, step.scope
    hides_id = any(column in personal for column in scope.id_columns)
    if any(column in personal for column in shown):
        value = "NULL"
    elif len(shown) == 1:
        value = shown[0].text
    else:
        value = " || ', ' || ".join(f"coalesce({column.sql}::text, 'NULL')" for column in shown) or "NULL"
    record_id = "NULL" if hides_id else scope.record_id_sql
    return f"left({record_id}, {LONGEST_SAMPLE}) AS dq_id, left({value}, {LONGEST_SAMPLE}) AS dq_value"
