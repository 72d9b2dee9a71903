"""A row is affected when another row has the same key. NULL parts compare equal; a wholly NULL key is skipped."""

from dq_assets.model import Dimension
from dq_assets.postgres.tables import Column, Kind
from dq_assets.rules.check import RowCheck, RuleType, Target


def build(target: Target) -> RowCheck:
    columns = target.columns()
    target.refuse_constraint()
    keys = [column.comparable for column in columns]
    repeated = f"FROM {target.filtered_table} GROUP BY {', '.join(keys)} HAVING count(*) > 1"
    if len(columns) == 1:
        judged, broken = columns[0].is_not_null, f"{columns[0].operand} IN (SELECT {columns[0].operand} {repeated})"
    else:
        judged = f"({' OR '.join(column.is_not_null for column in columns)})"
        parts = ", ".join(map(_null_safe, columns))
        broken = f"({parts}) IN (SELECT {parts} {repeated})"
    subject = target.field_name if len(columns) == 1 else f"the combination of {target.field_name}"
    return RowCheck(f"{subject} must be unique", judged, broken, shown=columns, joins=True, is_unique_key=True)


def _null_safe(column: Column) -> str:
    """Inside arrays NULLs are equal, and can still be hash-joined, which IS NOT DISTINCT FROM cannot."""
    key = column.comparable
    # Wrapping a NULL array and wrapping an empty array give the same result.
    return f"ARRAY[{key}], {key} IS NULL" if column.kind is Kind.ARRAY else f"ARRAY[{key}]"


TYPE = RuleType("duplicate", ("duplicates", "no duplicates", "unique", "uniqueness"), build, Dimension.UNIQUENESS)
