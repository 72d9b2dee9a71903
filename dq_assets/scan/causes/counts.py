"""Counts every row that meets the conditions of the candidate causes."""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from functools import partial

from more_itertools import chunked

from dq_assets.postgres.quoting import all_of
from dq_assets.postgres.slices import Slice
from dq_assets.postgres.snapshot import Snapshot
from dq_assets.scan.causes.sampling import slices_for
from dq_assets.scan.causes.search import Search
from dq_assets.scan.scope import Scope

# Planning takes time by the square of a statement's aggregates.
COUNTS_A_PASS = 300


def count_failing(search: Search, conditions: Sequence[str], snapshot: Snapshot) -> Counter[str]:
    step = search.step
    return _count(conditions, step.scope, search.failing.parts(), snapshot, step.target.has_free_sql, joins=step.joins)


def count_populations(
    wanted: Mapping[Search, Sequence[str]], scope: Scope, slices: Sequence[Slice], snapshot: Snapshot
) -> dict[Search, dict[str, int]]:
    """Rules with the same `among` share one pass."""
    passes: dict[str, dict[Search, dict[str, str]]] = defaultdict(dict)
    for search, conditions in wanted.items():
        judged = search.step.judged_sql
        # A subquery would be run again for each count, so it goes in a WHERE of its own.
        where, rest = (all_of(search.among, judged), "") if search.step.target.has_subquery else (search.among, judged)
        passes[where][search] = {each: all_of(each, rest) for each in conditions}
    counts: dict[Search, dict[str, int]] = {}
    for where, filters in passes.items():
        parts = [all_of(each.sql, where) for each in slices_for(list(filters), slices)]
        has_free_sql = any(search.step.target.has_free_sql for search in filters)
        totals = _count(
            [each for own in filters.values() for each in own.values()], scope, parts, snapshot, has_free_sql
        )
        counts |= {search: {each: totals[sql] for each, sql in own.items()} for search, own in filters.items()}
    return counts


def _count(
    conditions: Sequence[str],
    scope: Scope,
    parts: Sequence[str],
    snapshot: Snapshot,
    has_free_sql: bool,
    *,
    joins: bool = False,
) -> Counter[str]:
    def read(batch: Sequence[str], part: str, reader: Snapshot) -> Counter[str]:
        counts = ", ".join(f"count(*) FILTER (WHERE {each})" for each in batch)
        sql = f"SELECT {counts} FROM {scope.rows_sql} WHERE {part}"
        [row] = reader.query(sql, has_free_sql=has_free_sql, joins=joins, in_order=len(parts) > 1)
        return Counter(dict(zip(batch, row, strict=True)))

    batches = chunked(dict.fromkeys(conditions), COUNTS_A_PASS)
    return sum(snapshot.share([partial(read, batch, part) for batch in batches for part in parts]), Counter())
