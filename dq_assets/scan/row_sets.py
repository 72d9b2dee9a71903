"""Sets of a table's rows that SQL can find again on the same snapshot."""

import random
import struct
from abc import ABC, abstractmethod
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from dq_assets.postgres.slices import Extent

ADDRESSES_A_QUERY = 50_000


class RowSet(ABC):
    """Conditions are over the table's own columns, and safe to put beside AND."""

    count: int

    @abstractmethod
    def sample(self, size: int) -> str:
        """A condition met by about this many of the rows, picked at random, or by all if there are no more."""

    @abstractmethod
    def parts(self) -> Sequence[str]:
        """Conditions that between them select each row once."""


@dataclass
class RowsWhere(RowSet):
    """Rows known only by a condition, so that each use reads the table."""

    condition: str
    count: int
    row_sql: str
    """The whole row as text. Its hash picks the same sample from the same rows."""

    def sample(self, size: int) -> str:
        if self.count <= size:
            return self.condition
        is_picked = f"hashtext({self.row_sql}) & 1073741823 < {2**30 * size // self.count}"
        return f"{self.condition} AND {is_picked}"

    def parts(self) -> Sequence[str]:
        return [self.condition]


@dataclass(frozen=True)
class Addressing:
    """How the addresses of a table's rows are packed. They sort as the rows are stored, and hold for one snapshot."""

    has_members: bool

    @classmethod
    def of(cls, extent: Extent) -> "Addressing":
        return cls(has_members=len(extent.members) > 1)

    @property
    def sql(self) -> str:
        return "oidsend(tableoid) || tidsend(ctid)" if self.has_members else "tidsend(ctid)"

    @property
    def size(self) -> int:
        return 10 if self.has_members else 6

    def packed(self, condition: str) -> str:
        """An aggregate of the addresses of the rows that meet a condition."""
        return f"string_agg({self.sql}, '') FILTER (WHERE {condition})"

    def condition(self, addresses: bytes) -> str:
        if not self.has_members:
            return _among(struct.iter_unpack(">IH", addresses))
        places = defaultdict(list)
        for oid, block, line in struct.iter_unpack(">IIH", addresses):
            places[oid].append((block, line))
        # The planner sees only the first test, by which it fetches those places from every member.
        everywhere = _among({place for own in places.values() for place in own})
        return f"{everywhere} AND {self._exactly(addresses)}"

    def _exactly(self, addresses: bytes) -> str:
        count = len(addresses) // self.size
        each = f"substr('\\x{addresses.hex()}'::bytea, dq_at * {self.size} + 1, {self.size})"
        return f"({self.sql}) IN (SELECT {each} FROM generate_series(0, {count - 1}) AS dq_at)"


class RowsAt(RowSet):
    """Rows known by their addresses, so that reading them costs no pass over the table."""

    def __init__(self, addressing: Addressing, addresses: bytes) -> None:
        self.addressing, self.addresses = addressing, addresses
        self.count = len(addresses) // addressing.size

    def pick(self, positions: Iterable[int]) -> "RowsAt":
        size, addresses = self.addressing.size, self.addresses
        return RowsAt(self.addressing, b"".join([addresses[at * size : (at + 1) * size] for at in positions]))

    def sample(self, size: int) -> str:
        picked = (
            self.pick(sorted(random.Random(self.count).sample(range(self.count), size))) if self.count > size else self
        )
        return self.addressing.condition(picked.addresses)

    def batches(self) -> "list[RowsAt]":
        step = ADDRESSES_A_QUERY * self.addressing.size
        return [RowsAt(self.addressing, self.addresses[at : at + step]) for at in range(0, len(self.addresses), step)]

    def parts(self) -> Sequence[str]:
        return [self.addressing.condition(batch.addresses) for batch in self.batches()]


def _among(places: Iterable[tuple[int, ...]]) -> str:
    listed = ",".join([f'"({block},{line})"' for block, line in places])
    # A long constant list would be planned as a scan of the whole table.
    return f"ctid = ANY ((SELECT '{{{listed}}}'::tid[])::tid[])"
