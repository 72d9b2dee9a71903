"""What the failing rows of a rule have in common."""

from collections.abc import Mapping
from dataclasses import dataclass


@dataclass(frozen=True)
class Cause:
    where: Mapping[str, str]
    """One to three conditions, by column. Each is a value as text, a day, or a time and `..` for "from then on"."""
    affected_row_count: int
    """The failing rows that meet the conditions."""
    checked_row_count: int
    """All the rows that meet them, in the load or the table that was searched."""
    failing_row_count: int
    """The failing rows that were searched, whether they meet the conditions or not."""
    shareable_columns: tuple[str, ...] = ()
    """Those of its columns whose values may be said outside."""
