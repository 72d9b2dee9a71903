"""Cuts a table into ranges of blocks, so that each statement is short and several can run at once."""

import math
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass

from dq_assets.postgres.quoting import all_of, literal, number_array
from dq_assets.postgres.snapshot import Interrupted, Snapshot
from dq_assets.postgres.tables import Table

SLICE_BLOCKS = 1024

SIZES = """
SELECT coalesce(pg_relation_size(oid), 0) / current_setting('block_size')::int,
       coalesce(pg_relation_size(reltoastrelid), 0) / current_setting('block_size')::int,
       relkind = 'p' OR relam = (SELECT oid FROM pg_catalog.pg_am WHERE amname = 'heap'), relhassubclass, oid::bigint
FROM pg_catalog.pg_class WHERE oid = {which}"""
FAMILY = """ANY (ARRAY(
    WITH RECURSIVE family (oid) AS (
        SELECT {table}::oid UNION SELECT inhrelid FROM pg_catalog.pg_inherits JOIN family ON inhparent = family.oid
    ) TABLE family))"""


@dataclass(frozen=True)
class Slice:
    sql: str
    """The condition that its rows meet."""
    blocks: range | None = None
    """The blocks that hold its rows, or None if it spans several partitions."""


WHOLE = (Slice("true"),)


@dataclass(frozen=True)
class Extent:
    """The size of a table and of its partitions or inheriting tables, which are its members."""

    blocks: int
    """The blocks of all members, including those of values stored out of line."""
    longest: int
    """The blocks of the longest member."""
    members: tuple[int, ...]
    """Their oids."""

    def slices(self, at_least: int = 1) -> Sequence[Slice]:
        """Every row is in exactly one slice. The last slice has no end, so a wrong size loses no row."""
        step = max(math.ceil(self.longest / max(self.blocks / SLICE_BLOCKS, at_least)), 1)
        slices = []
        for start in range(0, self.longest, step):
            end = min(start + step, self.longest)
            sql = all_of(f"ctid >= '({start},0)'" * (start > 0), f"ctid < '({end},0)'" * (end < self.longest))
            slices.append(Slice(sql, range(start, end) if len(self.members) == 1 else None))
        return slices or WHOLE


def extent_of(table: Table, snapshot: Snapshot) -> Extent | None:
    """Returns None for what cannot be read by ranges of blocks, such as a view or a foreign table."""
    if not table.has_addresses:
        return None
    itself = f"{literal(table.sql)}::regclass"
    members = snapshot.query(SIZES.format(which=itself))
    if any(has_children for *_, has_children, _oid in members):
        members = snapshot.query(SIZES.format(which=FAMILY.format(table=itself)))
    if not members:
        return None
    own, out_of_line, are_heaps, _, oids = zip(*members, strict=True)
    return Extent(sum(own) + sum(out_of_line), max(own), tuple(sorted(oids))) if all(are_heaps) else None


def in_blocks(rows_sql: str, selected: str, condition: str, blocks: Iterable[int]) -> str:
    """What follows FROM to read only these blocks of a table. An alias must follow it."""
    within = "ctid >= format('(%s,0)', dq_block)::tid AND ctid < format('(%s,0)', dq_block + 1)::tid"
    # OFFSET and CASE leave the planner nothing but a scan of each block.
    rows = f"SELECT {selected} FROM {rows_sql} WHERE {within} AND CASE WHEN {condition} THEN true END OFFSET 0"
    return f"unnest({number_array(sorted(blocks))}) AS dq_block, LATERAL ({rows})"


@contextmanager
def same_partitions(table: Table, snapshot: Snapshot) -> Iterator[None]:
    """ATTACH PARTITION does not wait for our lock, and only the later slices would see its rows."""

    def partitions() -> object:
        tree = f"SELECT relid::oid FROM pg_partition_tree({literal(table.sql)}) ORDER BY 1"
        return snapshot.query(tree) if table.relkind == "p" and table.is_readable else None

    before = partitions()
    yield
    if partitions() != before:
        raise Interrupted("its partitions kept changing")
