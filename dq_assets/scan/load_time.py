"""Finds the column that tells when a table's rows were loaded."""

import re
from contextlib import suppress

from dq_assets.model import Source
from dq_assets.model.errors import DqError
from dq_assets.postgres.tables import MOMENTS, Column, Table

# The first is the best: a row may have been created in another system long before it was loaded here.
VERBS = ("loaded", "load", "ingested", "ingestion", "imported", "import", "inserted", "insert", "created", "creation")
NAME = re.compile(rf"(?:etl|dw|row|date)?({'|'.join(VERBS)})(?:at|on|date|time|datetime|timestamp|ts|dt)?(?:utc)?")


def load_time_column(table: Table, source: Source) -> Column | None:
    """The source's `timestamp_column`, of whatever type, else a date or time named like `loaded_at` or `createdAt`."""
    # A mistyped setting is reported when the table is planned.
    with suppress(DqError):
        if source.timestamp_column and (chosen := table.column_list(source.timestamp_column)[0]).is_readable:
            return chosen
    ranks = {
        column: VERBS.index(named[1])
        for column in table.columns
        if column.kind in MOMENTS and column.is_readable
        if (named := NAME.fullmatch(re.sub(r"[\W_]", "", column.name.casefold())))
    }
    return min(ranks, key=ranks.__getitem__, default=None)
