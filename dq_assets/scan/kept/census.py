"""Counts a table's rows, lists those written since the kept mark, and finds which of the kept rows still stand."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

from dq_assets.postgres.slices import Extent, Slice, same_partitions
from dq_assets.postgres.snapshot import Snapshot
from dq_assets.postgres.tables import Table
from dq_assets.scan.kept.addresses import as_array, look_up, slices_of, union
from dq_assets.scan.kept.store import KeptWork
from dq_assets.scan.row_sets import Addressing, RowsAt

# A row that is fetched by its address costs many times as much as one that a pass comes by.
MOST_SHARE = 0.1
MOST_ROWS = 2_000_000
DENSE_SHARE = 0.05
SAMPLE_BLOCKS = 100


@dataclass(frozen=True)
class Census:
    rows: int
    counts: Mapping[str, int]
    """By aggregate."""
    recent: RowsAt
    slices: Sequence[Slice]
    """They hold the recent rows, and no others. There is at least one."""
    has_lost_rows: bool
    """Some row has been updated or deleted."""
    standing: Mapping[str, bytes]
    """For each kept condition, those of its rows that are still there, unchanged."""


def most_listed(rows: int) -> int:
    """Past this many, a pass over the table is quicker than reading rows by their addresses."""
    return min(int(rows * MOST_SHARE), MOST_ROWS)


def take_census(
    table: Table, extent: Extent, kept: KeptWork, written: str, counts: Sequence[str], snapshot: Snapshot
) -> Census | None:
    """None if so many rows are recent that a full scan is quicker."""
    addressing, most, slices = Addressing.of(extent), most_listed(kept.mark.row_count), extent.slices()
    percent = min(100 * SAMPLE_BLOCKS / max(extent.blocks, 1), 100)
    sample = f"SELECT count(*) FROM {table.sql} TABLESAMPLE SYSTEM ({percent}) WHERE {written}"
    if snapshot.query(sample, in_order=True)[0][0] * 100 / percent > 2 * most:
        return None
    sql = f"SELECT {', '.join([addressing.packed(written), 'count(*)', *counts])} FROM {table.sql} WHERE "
    found: list[int] = []

    def read(among: Slice, reader: Snapshot) -> Sequence[Any]:
        if sum(found) > most:
            return ()
        [(addresses, *row)] = reader.query(sql + among.sql, has_free_sql=bool(counts), in_order=True, binary=True)
        found.append((recent := RowsAt(addressing, addresses or b"")).count)
        return recent, *row

    with same_partitions(table, snapshot):
        by_slice = snapshot.share([partial(read, among) for among in slices])
    if sum(found) > most:
        return None
    recent, rows, *others = zip(*by_slice, strict=True)
    is_dense = [own.count > DENSE_SHARE * every for own, every in zip(recent, rows, strict=True)]
    scattered = b"".join(own.addresses for own, dense in zip(recent, is_dense, strict=True) if not dense)
    holding = slices_of(RowsAt(addressing, scattered))
    holding += [Slice(f"{among.sql} AND {written}") for among, dense in zip(slices, is_dense, strict=True) if dense]
    has_lost_rows = sum(rows) - sum(found) != kept.mark.row_count
    return Census(
        rows=sum(rows),
        counts=dict(zip(counts, map(sum, others), strict=True)),
        recent=RowsAt(addressing, b"".join(own.addresses for own in recent)),
        slices=holding or [Slice("false")],
        has_lost_rows=has_lost_rows,
        standing=_standing(kept.rows, table, addressing, written, snapshot) if has_lost_rows else kept.rows,
    )


def _standing(
    kept: Mapping[str, bytes], table: Table, addressing: Addressing, written: str, snapshot: Snapshot
) -> dict[str, bytes]:
    """A row that is gone may have left its address to a recent one."""

    def read(among: Slice, reader: Snapshot) -> bytes:
        sql = f"SELECT {addressing.packed(f'NOT {written}')} FROM {table.sql} WHERE {among.sql}"
        return reader.query(sql, in_order=True, binary=True)[0][0] or b""

    every = union(addressing, kept.values())
    alive = as_array(addressing, b"".join(snapshot.share([partial(read, among) for among in slices_of(every)])))
    listed = as_array(addressing, every.addresses)
    gone = listed[~look_up(listed, alive)[0]]
    arrays = {name: as_array(addressing, addresses) for name, addresses in kept.items()}
    return {name: own[~look_up(own, gone)[0]].tobytes() for name, own in arrays.items()}
