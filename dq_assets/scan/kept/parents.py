"""Whether the parent of a `referential` rule still has every row that it had, so that no old row can be an orphan."""

from dataclasses import dataclass
from functools import partial

from dq_assets.postgres.slices import Slice, extent_of, same_partitions
from dq_assets.postgres.snapshot import Snapshot
from dq_assets.postgres.tables import Table
from dq_assets.scan.kept.signatures import Signature, signature_of
from dq_assets.scan.loads.marks import written_from


@dataclass(frozen=True)
class Parent:
    signature: Signature
    rows: int
    old_rows: int
    """Those written before the kept mark."""
    is_settled: bool
    """All were written before the new mark, so that the loss of any will show in the next count of old rows."""


def count_parent(
    table: Table, salt: str, kept_xid: int | None, new_xid: int | None, snapshot: Snapshot
) -> Parent | None:
    extent = extent_of(table, snapshot)
    if extent is None or (signature := signature_of(table, extent, salt, snapshot)) is None:
        return None
    later = ("0" if xid is None else f"count(*) FILTER (WHERE {written_from(xid)})" for xid in (kept_xid, new_xid))
    sql = f"SELECT count(*), {', '.join(later)} FROM {table.sql} WHERE "

    def count(among: Slice, reader: Snapshot) -> tuple[int, ...]:
        return reader.query(sql + among.sql, in_order=True)[0]

    with same_partitions(table, snapshot):
        by_slice = snapshot.share([partial(count, among) for among in extent.slices()])
    rows, recent, unsettled = map(sum, zip(*by_slice, strict=True))
    return Parent(signature, rows, rows - recent, not unsettled)
