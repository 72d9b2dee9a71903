"""Reads samples of the failing rows and of their population. The same stored rows give the same samples."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any

from dq_assets.postgres.quoting import all_of
from dq_assets.postgres.slices import SLICE_BLOCKS, WHOLE, Extent, Slice, extent_of
from dq_assets.postgres.snapshot import Snapshot
from dq_assets.scan.causes.conditions import Attribute
from dq_assets.scan.causes.search import Search
from dq_assets.scan.row_sets import RowsWhere
from dq_assets.scan.scope import Scope

HASHES = 2**30
# Whole blocks are read, with this many rows for each that is kept, because neighbouring rows are much alike.
ROWS_READ_FOR_ONE = 40
FEWEST_BLOCKS = 50

Rows = list[tuple[Any, ...]]


@dataclass(frozen=True)
class Sample:
    size: int
    values: dict[Attribute, Sequence[str | None]]
    independent_size: int
    """How many independent rows it is worth. Rows that were picked with their block count as one."""


@dataclass
class Sampler:
    scope: Scope
    attributes: Sequence[Attribute]
    slices: Sequence[Slice]
    snapshot: Snapshot

    def failing(self, searches: Sequence[Search], size: int) -> Iterator[tuple[Search, Sample]]:
        # Rows that can only be found by reading the table share one pass. A join is quick only in its own WHERE.
        together = [each for each in searches if isinstance(each.failing, RowsWhere) and not each.step.joins]
        if together:
            picks = [each.failing.sample(size) for each in together]
            sql = self._select(picks, self.scope.rows_sql, _any_of(picks))
            rows = self.snapshot.query(sql, has_free_sql=_has_free_sql(together))
            yield from zip(together, self._split(rows, len(picks)), strict=True)
        for search in searches:
            if search not in together:
                sql = self._select([], self.scope.rows_sql, search.failing.sample(size))
                rows = self.snapshot.query(sql, has_free_sql=_has_free_sql([search]), joins=search.step.joins)
                yield search, self._sample(rows, len(rows))

    def populations(self, searches: Sequence[Search], size: int) -> dict[Search, Sample]:
        """Rules with the same `among` share one read, and as many of its rows as they all judge."""
        groups = defaultdict(list)
        for search in searches:
            groups[search.among].append(search)
        samples: dict[Search, Sample] = {}
        for group in groups.values():
            found = self._from_some_blocks(group, size) or self._from_all_rows(group, size)
            samples.update(zip(group, found, strict=True))
        return samples

    @cached_property
    def _extent(self) -> Extent | None:
        return None if self.scope.row_limit else extent_of(self.scope.table, self.snapshot)

    def _from_some_blocks(self, searches: Sequence[Search], size: int) -> list[Sample] | None:
        """Returns None if the slices are less to read, or if the population lies in too few blocks."""
        if self._extent is None:
            return None
        share = size * ROWS_READ_FOR_ONE / min(each.checked for each in searches)
        sliced_blocks = self._extent.blocks if self.slices == WHOLE else len(self.slices) * SLICE_BLOCKS
        if share >= 1 or share * self._extent.blocks >= sliced_blocks:
            return None
        source = f"{self.scope.table.sql} TABLESAMPLE SYSTEM ({100 * share}) REPEATABLE (0)"
        picks, where = _picks(searches, self._address_hash, size / share)
        sql = self._select([*picks, "tableoid, (ctid::text::point)[0]"], source, all_of(searches[0].among, where))
        rows = self.snapshot.query(sql, has_free_sql=_has_free_sql(searches), in_order=True)
        picked = [[row for row in rows if row[at]] for at in range(len(picks))]
        samples = [self._sample(own, len({row[len(picks) : len(picks) + 2] for row in own})) for own in picked]
        return samples if all(each.independent_size >= FEWEST_BLOCKS for each in samples) else None

    def _from_all_rows(self, searches: Sequence[Search], size: int) -> list[Sample]:
        among = searches[0].among
        if self._extent is None:
            # The rows have no address to hash, and hashing their values would cost more than the rules do.
            picks, where = _picks(searches, "hashint8(dq_number)", size)
            columns = ", ".join(each.sql for each in self.scope.table.columns if each.is_readable)
            numbered = f"SELECT {columns}, row_number() OVER () AS dq_number FROM {self.scope.rows_sql} WHERE {among}"
            statements = [self._select(picks, f"({numbered}) AS {self.scope.table.alias}", where)]
        else:
            picks, where = _picks(searches, self._address_hash, size)
            statements = [
                self._select(picks, self.scope.rows_sql, all_of(each.sql, among, where))
                for each in slices_for(searches, self.slices)
            ]
        read = partial(Snapshot.query, has_free_sql=_has_free_sql(searches), in_order=True)
        parts = self.snapshot.share([partial(read, sql=sql) for sql in statements])
        return self._split([row for part in parts for row in part], len(picks))

    @property
    def _address_hash(self) -> str:
        # Partitions repeat one another's addresses.
        has_members = self._extent is not None and len(self._extent.members) > 1
        return f"hashtidextended(ctid, {'tableoid::bigint' if has_members else 0})"

    def _select(self, first: Sequence[str], source: str, where: str) -> str:
        columns = ", ".join([*first, *(each.sampled_sql for each in self.attributes)])
        return f"SELECT {columns} FROM {source} WHERE {where}"

    def _split(self, rows: Rows, count: int) -> list[Sample]:
        """Each row starts with one flag for each sample, which says whether it belongs there."""
        picked = ([row for row in rows if row[at]] for at in range(count))
        return [self._sample(own, len(own)) for own in picked]

    def _sample(self, rows: Rows, independent_size: int) -> Sample:
        columns = list(zip(*rows, strict=True))[-len(self.attributes) :]
        return Sample(len(rows), dict(zip(self.attributes, columns, strict=False)), independent_size)


def slices_for(searches: Sequence[Search], slices: Sequence[Slice]) -> Sequence[Slice]:
    """A rule's subquery would be run again for every slice."""
    return WHOLE if any(each.step.target.has_subquery for each in searches) else slices


def _picks(searches: Sequence[Search], row_hash: str, size: float) -> tuple[list[str], str]:
    """For each search, a condition that about `size` rows of its population meet. Also one for any of them."""
    limits = [min(int(HASHES * size / each.checked), HASHES) for each in searches]
    below = f"{row_hash} & {HASHES - 1} <"
    picks = [all_of(f"{below} {limit}", each.step.judged_sql) for each, limit in zip(searches, limits, strict=True)]
    return picks, all_of(f"{below} {max(limits)}", _any_of(picks))


def _any_of(conditions: Sequence[str]) -> str:
    return f"({' OR '.join(dict.fromkeys(conditions))})"


def _has_free_sql(searches: Sequence[Search]) -> bool:
    return any(each.step.target.has_free_sql for each in searches)
