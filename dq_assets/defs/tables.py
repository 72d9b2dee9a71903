"""Rows as Dagster's table metadata."""

import math
import re
from collections.abc import Iterable, Sequence
from typing import Any

import dagster as dg
import pandas as pd

from dq_assets.defs.columns import column
from dq_assets.model.records import Record
from dq_assets.model.wording import one_line, shorten

Metadata = dict[str, Any]

ROWS_SHOWN = 100
DECIMALS = 4
MARKDOWN = re.compile(r"([\\`*_\[\]<>|#!~&:.@])")


def frame(records: Iterable[Record], columns: Sequence[str]) -> pd.DataFrame:
    return pd.DataFrame(list(records), columns=list(columns), dtype=object)


def describe(rows: pd.DataFrame, title: str) -> Metadata:
    """The row count, the columns and the first rows."""
    shown = table(rows)
    if len(rows) > ROWS_SHOWN:
        title += f" (first {ROWS_SHOWN})"
    return {"dagster/row_count": len(rows), "dagster/column_schema": shown.schema, title: shown}


def table(rows: pd.DataFrame) -> dg.TableMetadataValue:
    """The first rows."""
    columns = [column(str(name)) for name in rows]
    records = [
        dg.TableRecord({each.name: _cell(value) for each, value in zip(columns, row, strict=True)})
        for row in rows.head(ROWS_SHOWN).itertuples(index=False)
    ]
    return dg.MetadataValue.table(records, dg.TableSchema(columns))


def plain(text: str) -> str:
    """For a place that Dagster renders as Markdown."""
    return MARKDOWN.sub(r"\\\1", text)


def _cell(value: Any) -> str | float | None:
    if pd.isna(value) is True:
        return None
    if isinstance(value, float) and math.isfinite(value):
        # A share is never rounded to all or none.
        rounded = round(float(value), DECIMALS)
        return float(value) if rounded in (0, 1) else rounded
    return value if isinstance(value, int) else shorten(one_line(str(value)), 300)
