"""Turns a test that needs a window function into a condition that can stand in any WHERE clause."""

from collections.abc import Sequence

from dq_assets.postgres.tables import Column


def rows_where(test: str, columns: Sequence[Column], source: str, groups: Sequence[Column] = ()) -> str:
    """Finds the rows again by their values in `columns` and `groups`, because a view's rows have no address."""
    operands = [
        *(column.operand for column in columns),
        *(each for group in groups for each in group.null_safe_operands),
    ]
    values, names = ", ".join(operands), ", ".join(f"value_{index}" for index in range(len(operands)))
    tested = f"(SELECT {values}, {test} FROM {source}) AS dq_tested ({names}, is_hit)"
    return f"({values}) IN (SELECT {names} FROM {tested} WHERE is_hit)"
