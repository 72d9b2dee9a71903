"""Sets of a table's rows that SQL can find again on the same snapshot."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass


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
