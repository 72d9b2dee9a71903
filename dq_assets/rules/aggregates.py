"""The query behind `Evidence.aggregate`."""

from collections.abc import Sequence


def aggregate_sql(
    rows_sql: str,
    figures: Sequence[str],
    where: str = "true",
    group_by: Sequence[str] = (),
    split_by: Sequence[str] = (),
) -> str:
    """`rows_sql` is what follows FROM, and ends in a WHERE clause."""
    keys = [*(str(at + 1) for at in range(len(group_by))), *split_by]
    grouping = f" GROUP BY {', '.join(keys)}" if keys else ""
    return f"SELECT {', '.join([*group_by, *figures])} FROM {rows_sql} AND ({where}){grouping}"
