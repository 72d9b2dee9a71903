"""What a table rule may ask about the loads of its table."""

from typing import Protocol

from dq_assets.model import Basis, Mark


class Loads(Protocol):
    @property
    def mark(self) -> Mark:
        """How far the table has been written now."""

    def basis(self, mark: Mark) -> Basis:
        """The best way to tell the rows that came after a mark."""

    def since(self, mark: Mark, basis: Basis) -> str | None:
        """A condition for the rows that came after a mark, or None if they cannot be told in that way."""
