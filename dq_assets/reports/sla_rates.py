"""The tables' SLAs as a data frame, with each table's rates over 30 days."""

from collections.abc import Sequence
from dataclasses import fields
from datetime import date, timedelta

import pandas as pd

from dq_assets.ledger.ledger import Ledger
from dq_assets.reports.slas import Grade, TableDay, sla_history

RATE_WINDOW = timedelta(days=30)
COLUMNS = ("source_table", *(each.name for each in fields(TableDay)), "availability", "pass_rate")


def read_slas(ledger: Ledger, since: date) -> pd.DataFrame:
    """By table, then day. Of a table's days among the last 30, `availability` is the share on which it could be read
    and had its rows, and `pass_rate` the share on which it passed overall."""
    tables = [_frame(table, days) for table, days in sorted(sla_history(ledger, since - RATE_WINDOW).items())]
    rows = pd.concat(tables, ignore_index=True) if tables else pd.DataFrame(columns=COLUMNS)
    rows = rows.loc[rows["check_date"] >= since, list(COLUMNS)].reset_index(drop=True).astype(object)
    return rows.where(rows.notna(), None)


def _frame(table: str, days: Sequence[TableDay]) -> pd.DataFrame:
    records = [
        {name: value.value if isinstance(value, Grade) else value for name, value in vars(day).items()} for day in days
    ]
    rows = pd.DataFrame(records, index=pd.to_datetime([day.check_date for day in days]), dtype=object)

    def share_of(is_good: "pd.Series[bool]") -> "pd.Series[float]":
        return is_good.astype(float).rolling(RATE_WINDOW).mean()

    lacks_rows = (rows["row_count"] == 0) & (rows["volume_status"] == Grade.FAIL)
    return rows.assign(
        source_table=table,
        availability=share_of(rows["row_count"].notna() & ~lacks_rows),
        pass_rate=share_of(rows["overall_status"] == Grade.PASS),
    )
