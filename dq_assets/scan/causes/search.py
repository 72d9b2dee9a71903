"""The question that is asked for one failing rule."""

from dataclasses import dataclass

from dq_assets.scan.plan import Step
from dq_assets.scan.row_sets import RowSet


@dataclass(frozen=True, eq=False)
class Search:
    step: Step
    """A row rule."""
    failing: RowSet
    """The failing rows to explain. All of them are in the population."""
    among: str
    """A condition that is safe to put beside AND. The population is the rows that meet it and that the rule judges."""
    checked: int
    """The size of the population."""
    has_every_failing_row: bool = False
    """`failing` is all the rows that meet the rule's own condition."""
