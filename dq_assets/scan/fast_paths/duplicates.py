"""A fast path for `duplicate`: the scan returns a 64-bit word for each key, and NumPy finds those that repeat.

An integer is its own word. Any other key is hashed, so a repeat is only a candidate until PostgreSQL confirms it.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np

from dq_assets.postgres.quoting import number_array
from dq_assets.postgres.slices import Slice, in_blocks
from dq_assets.postgres.snapshot import Snapshot
from dq_assets.postgres.tables import Column, Kind
from dq_assets.scan.fast_paths.keys import (
    MOST_BLOCKS_GUESSED,
    Allowance,
    Keys,
    KeySet,
    likely_blocks,
    packed,
    place_of,
    repeated,
    unpack,
)
from dq_assets.scan.plan import Step
from dq_assets.scan.sweep import Place, Probe

MOST_CANDIDATES_LISTED = 50_000


class Repeats(Probe):
    def __init__(self, step: Step, allowance: Allowance) -> None:
        super().__init__(step)
        columns = step.row_check.shown
        self._is_exact = len(columns) == 1 and columns[0].kind is Kind.INTEGER
        self._word = columns[0].sql if self._is_exact else hash_of(columns)
        self._key = f"int8send({self._word})"
        self._is_hashable = all(column.is_hashable for column in columns)
        self._allowance = allowance
        self._keys: dict[Slice, Keys] = {}

    @property
    def _is_left_to_postgresql(self) -> bool:
        return not self._is_hashable or self._allowance.has_refused(self)

    def aggregates(self, among: Slice) -> Sequence[str]:
        return () if self._is_left_to_postgresql else (packed(self._key, self.step.judged_sql),)

    def take(self, among: Slice, values: Sequence[Any]) -> None:
        keys = self._keys[among] = unpack(values[0], words=1)
        if not self._allowance.grant(self, keys.nbytes):
            self._keys.clear()

    def places(self, slices: Sequence[Slice], snapshot: Snapshot) -> Sequence[Place] | None:
        if self._is_left_to_postgresql:
            return None
        candidates = repeated(list(self._keys.values()))
        if not len(candidates):
            return []
        known, places = KeySet(candidates), []
        likely: set[int] = set()
        for among in slices:
            keys = self._keys.pop(among)
            if len(positions := np.flatnonzero(known.contains(keys))):
                places.append(place_of(among, keys, positions, self._key, self.step.judged_sql))
                likely |= likely_blocks(among, positions, len(keys))
        if self._is_exact:
            return places
        # If the rows are spread evenly, a few blocks hold all the candidates. The count shows whether they did.
        all_blocks = sum(len(among.blocks or ()) for among in slices)
        attempts = [likely, set()] if 0 < len(likely) < all_blocks * MOST_BLOCKS_GUESSED else [set()]
        expected = sum(place.affected for place in places)
        return places if any(self._confirmed(candidates, each, snapshot) == expected for each in attempts) else None

    def _confirmed(self, candidates: Keys, blocks: set[int], snapshot: Snapshot) -> int:
        """Counts the candidate rows whose key really repeats, within these blocks if any are given."""
        step, condition = self.step, self.step.judged_sql
        if len(candidates) <= MOST_CANDIDATES_LISTED:
            condition += f" AND {self._word} = ANY ({number_array(candidates.view('>i8')[:, 0].tolist())})"
        keys = [column.comparable for column in step.row_check.shown]
        names = ", ".join(f"key_{index}" for index in range(len(keys)))
        source = f"(SELECT {', '.join(keys)} FROM {step.scope.rows_sql} WHERE {condition})"
        if blocks:
            source = in_blocks(step.scope.rows_sql, ", ".join(keys), condition, blocks)
        groups = f"SELECT count(*) FROM {source} AS dq_keys ({names}) GROUP BY {names} HAVING count(*) > 1"
        sql = f"SELECT coalesce(sum(count), 0) FROM ({groups}) AS dq_groups"
        return int(snapshot.query(sql, has_free_sql=step.target.has_free_sql)[0][0])


def hash_of(columns: Sequence[Column]) -> str:
    """Uses the functions of PostgreSQL's own hash joins, which give equal values the same hash in any collation."""

    def part(seed: int, column: Column) -> str:
        if column.type_name in ("text", "character varying"):
            return f"hashtextextended({column.sql}, {seed})"
        if column.kind is Kind.INTEGER:
            # PostgreSQL's own hash folds a bigint to 32 bits, which large ids would often share.
            return f"(hashint8extended({column.sql}, {seed}) # {column.sql})"
        if column.kind is Kind.UUID:
            return f"uuid_hash_extended({column.sql}, {seed})"
        return f"hash_record_extended(ROW({column.comparable}), {seed})"

    if len(columns) == 1:
        return part(0, columns[0])
    return f"({' # '.join(f'coalesce({part(seed, column)}, 0)' for seed, column in enumerate(columns, 1))})"
