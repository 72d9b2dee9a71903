"""Turns a test that needs a window function into a condition that can stand in any WHERE clause."""

from collections.abc import Sequence

from dq_assets.postgres.tables import Column


def rows_where(test: str, columns: Sequence[Column], source: str) -> str:
    """Finds the rows again by their values in `columns`, because a view's rows have no address."""
    values = ", ".join(column.operand for column in columns)
    names = ", ".join(f"value_{index}" for index in range(len(columns)))
    tested = f"(SELECT {values}, {test} FROM {source}) AS dq_tested ({names}, is_hit)"
    return f"({values}) IN (SELECT {names} FROM {tested} WHERE is_hit)"
