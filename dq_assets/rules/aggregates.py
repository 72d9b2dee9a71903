"""The query behind `Evidence.aggregate`."""

from collections.abc import Sequence

from dq_assets.rules.check import Target


def aggregate_sql(
    target: Target,
    figures: Sequence[str],
    where: str = "true",
    group_by: Sequence[str] = (),
    split_by: Sequence[str] = (),
) -> str:
    keys = [*(str(at + 1) for at in range(len(group_by))), *split_by]
    grouping = f" GROUP BY {', '.join(keys)}" if keys else ""
    return f"SELECT {', '.join([*group_by, *figures])} FROM {target.filtered_table} AND ({where}){grouping}"
