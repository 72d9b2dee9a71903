"""Loads: the rows written to a table between two checks of a rule."""

from dataclasses import dataclass
from datetime import datetime
from enum import StrEnum

from dq_assets.model.causes import Cause


class Basis(StrEnum):
    """How a load's rows were told from the others."""

    WRITTEN = "written"
    """PostgreSQL says that they were written since the last check."""
    COLUMN = "column"
    """They lie above the last check's highest time or id."""
    TABLE = "table"
    """They could not be told, so the whole table counts as the load."""
    OLD_ROWS = "old_rows"
    """They are rows outside the load that began to fail, as when their parent is deleted."""


@dataclass(frozen=True)
class Import:
    """What a loader reported, in the import table or by its call."""

    row_count: int | None
    timestamp: str | None


@dataclass(frozen=True)
class Load:
    number: int
    """Counts up for each rule. The ledger marks the load's failing rows with it."""
    since: datetime
    """The check before it."""
    until: datetime
    """The check that found it."""
    basis: Basis
    checked_row_count: int
    affected_row_count: int
    """Its newly failing rows that still fail."""
    usual_share: float
    """The share of the table's rows that failed before it."""
    is_bad: bool = False
    imports: tuple[Import, ...] = ()
    causes: tuple[Cause, ...] = ()
    carried_row_count: int = 0
    """Where the table is its own load, the rows that were failing already."""
