"""Tables and links for Dagster's UI."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from typing import Any, TypeVar

import dagster as dg
import pandas as pd

from dq_assets.model import Severity
from dq_assets.model.records import Record
from dq_assets.model.wording import one_line, shorten

T = TypeVar("T")
Checked = Iterator[dg.Output[T] | dg.AssetCheckResult]

ROWS_SHOWN = 100
MARKDOWN = re.compile(r"([\\`*_\[\]<>|#!~&:.@])")


def frame(records: Iterable[Record], columns: Sequence[str]) -> pd.DataFrame:
    return pd.DataFrame(list(records), columns=list(columns), dtype=object)


def describe(rows: pd.DataFrame, title: str) -> dict[str, Any]:
    """The row count, the columns and the first rows."""
    columns = [
        dg.TableColumn(str(name), pd.api.types.infer_dtype(rows[name]).replace("empty", "string")) for name in rows
    ]
    return {
        "dagster/row_count": len(rows),
        "dagster/column_schema": dg.TableSchema(columns),
        title: markdown_table(rows),
    }


def markdown_table(rows: pd.DataFrame) -> dg.MarkdownMetadataValue:
    if rows.empty:
        return dg.MetadataValue.md("None.")
    lines = [list(map(_cell, rows.columns)), ["---"] * len(rows.columns)]
    lines += [
        [_link(value) if str(name).endswith("_url") else _cell(value) for name, value in zip(rows, row, strict=True)]
        for row in rows.head(ROWS_SHOWN).itertuples(index=False)
    ]
    more = f"\n\nAnd {len(rows) - ROWS_SHOWN:,} more." if len(rows) > ROWS_SHOWN else ""
    return dg.MetadataValue.md("\n".join(f"| {' | '.join(line)} |" for line in lines) + more)


def severity_counts(severities: Iterable[Severity]) -> dict[str, int]:
    counts = Counter(severities)
    return {severity.lower(): counts[severity] for severity in Severity}


def plain(text: str) -> str:
    """For a place that Dagster renders as Markdown."""
    return MARKDOWN.sub(r"\\\1", text)


def _cell(value: Any) -> str:
    return "" if pd.isna(value) is True else plain(shorten(one_line(str(value)), 300))


def _link(url: Any) -> str:
    return f"[{_cell(url.rpartition('/')[2])}](<{url}>)" if isinstance(url, str) else ""
