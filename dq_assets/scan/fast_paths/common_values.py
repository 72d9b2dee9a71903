"""A fast path for text with few values: those that a preview saw pass the rule are not tested again."""

from collections.abc import Sequence
from dataclasses import dataclass

from dq_assets.postgres.quoting import literal
from dq_assets.postgres.slices import Extent
from dq_assets.postgres.snapshot import Snapshot
from dq_assets.scan.plan import Step
from dq_assets.scan.sweep import Tally

PREVIEW_ROWS = 1500
PREVIEW_BLOCKS = 12
MOST_VALUES = 200
LONGEST_VALUE = 100
LEAST_COVERED = 0.8


@dataclass(frozen=True)
class Preview:
    """A summary of a few non-NULL values of a column. It chooses a fast path, and never affects a count."""

    rows: int
    passing: int
    mean_bytes: float
    common: Sequence[str]
    """Short values that came more than once and pass, the commonest first."""
    covered: int
    """The number of previewed rows that hold one of the common values."""


def preview(steps: Sequence[Step], extent: Extent | None, snapshot: Snapshot) -> dict[Step, Preview]:
    if not steps:
        return {}
    table = steps[0].scope.table
    share = min(100 * PREVIEW_BLOCKS / max(extent.blocks, 1), 100) if extent else None
    source = f"{table.sql} TABLESAMPLE SYSTEM ({share}) REPEATABLE (0)" if share else table.sql
    names = {step.row_check.shown[0].sql: f"dq_text_{index}" for index, step in enumerate(steps)}
    columns = ", ".join(f"{value} AS {name}" for value, name in names.items())
    summaries = " UNION ALL ".join(
        _summary(index, step, names[step.row_check.shown[0].sql]) for index, step in enumerate(steps)
    )
    sql = f"WITH dq_preview AS MATERIALIZED (SELECT {columns} FROM {source} LIMIT {PREVIEW_ROWS}) {summaries}"
    rows = snapshot.query(sql, has_free_sql=any(step.target.has_free_sql for step in steps), in_order=True)
    return {steps[index]: Preview(*figures) for index, *figures in rows if figures[0]}


def _summary(index: int, step: Step, name: str) -> str:
    is_common = f"passes AND seen > 1 AND place <= {MOST_VALUES} AND octet_length(value) <= {LONGEST_VALUE}"
    return f"""
        SELECT {index}, sum(seen)::int, coalesce(sum(seen) FILTER (WHERE passes), 0)::int, avg(octet_length(value)),
               array_agg(value::text COLLATE "C" ORDER BY place) FILTER (WHERE {is_common}),
               coalesce(sum(seen) FILTER (WHERE {is_common}), 0)::int
        FROM (SELECT {name}, count(*), ({step.row_check.broken_for(name)}) IS FALSE,
                     row_number() OVER (ORDER BY count(*) DESC)
              FROM dq_preview WHERE {name} IS NOT NULL GROUP BY 1) AS dq_values (value, seen, passes, place)"""


def skipping_common_values(step: Step, seen: Preview) -> Tally | None:
    if not seen.common or seen.covered < LEAST_COVERED * seen.passing:
        return None
    check = step.row_check
    listed = ", ".join(map(literal, seen.common))
    return Tally(step, f"({check.shown[0].sql} IN ({listed})) IS NOT TRUE AND {check.broken}")
