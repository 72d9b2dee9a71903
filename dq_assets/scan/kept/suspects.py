"""Finds the suspects: the rows that were written since the kept mark, and those whose addresses were kept."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from dq_assets.postgres.session import Snapshot
from dq_assets.postgres.slices import Extent, Slice, same_partitions
from dq_assets.postgres.tables import Table
from dq_assets.scan.row_sets import Addressing, RowsAt

# A row that is fetched by its address costs several times as much as one that a pass comes by.
MOST_SHARE = 0.1
MOST_ROWS = 2_000_000
SAMPLE_BLOCKS = 100


@dataclass(frozen=True)
class Census:
    rows: int
    recent: RowsAt
    counts: Mapping[str, int]
    """By aggregate."""


def most_suspects(rows: int) -> int:
    """The limit for the recent rows, and again for the kept ones."""
    return min(int(rows * MOST_SHARE), MOST_ROWS)


def take_census(
    table: Table, extent: Extent, written: str, most: int, counts: Sequence[str], snapshot: Snapshot
) -> Census | None:
    """Counts the table's rows and lists the recent ones, unless there are more than `most`."""
    addressing = Addressing.of(extent)
    found: list[int] = []
    percent = min(100 * SAMPLE_BLOCKS / max(extent.blocks, 1), 100)
    sample = f"SELECT count(*) FROM {table.sql} TABLESAMPLE SYSTEM ({percent}) WHERE {written}"
    if snapshot.query(sample, in_order=True)[0][0] * 100 / percent > 2 * most:
        return None
    sql = f"SELECT {', '.join([addressing.packed(written), 'count(*)', *counts])} FROM {table.sql} WHERE "

    def read(among: Slice, reader: Snapshot) -> Sequence[Any]:
        if sum(found) > most:
            return ()
        [row] = reader.query(sql + among.sql, has_free_sql=bool(counts), in_order=True, binary=True)
        found.append(len(row[0] or b"") // addressing.size)
        return row

    with same_partitions(table, snapshot):
        by_slice = snapshot.share([partial(read, among) for among in extent.slices()])
    if sum(found) > most:
        return None
    recent, rows, *others = zip(*by_slice, strict=True)
    addresses = RowsAt(addressing, b"".join(filter(None, recent)))
    return Census(sum(rows), addresses, dict(zip(counts, map(sum, others), strict=True)))


def union(addressing: Addressing, parts: Iterable[bytes]) -> RowsAt:
    """Each row once, in the order of storage."""
    addresses = np.sort(np.frombuffer(b"".join(parts), f"S{addressing.size}"), kind="stable")
    is_first = np.ones(len(addresses), np.bool_)
    is_first[1:] = addresses[1:] != addresses[:-1]
    return RowsAt(addressing, addresses[is_first].tobytes())


def slices_of(rows: RowsAt) -> list[Slice]:
    return [Slice(part) for part in rows.parts() or ["false"]]
