"""Weighs how strongly some conditions set the failing rows apart, against what chance would give."""

import math
from collections.abc import Sequence
from typing import NamedTuple

from dq_assets.scan.causes.conditions import Condition

FEWEST_ROWS = 5
LEAST_COVERED = 0.2
# The share of the failing rows that meet a cause must exceed the share of all rows by this much.
LEAST_GAIN = 0.1
LEAST_ODDS_RATIO = 2
# Chance may produce a cause once in this many searches. The bound that is used makes it rarer still.
BEYOND_CHANCE = math.log(100)
# The starts of "from then on" overlap so much that they count as this many independent tries.
STARTS_TRIED = 50
# A further condition must add this share to the evidence.
FURTHER_CONDITION = 0.04


class Split(NamedTuple):
    """How many of the failing rows, and of the others, meet some conditions. Estimates need not be whole."""

    failing_inside: float
    failing: float
    others_inside: float
    others: float

    @property
    def evidence(self) -> float:
        """The log-likelihood ratio against failures that ignore the conditions. Chance reaches x once in e**x."""
        if self.failing_inside * self.others <= self.others_inside * self.failing:
            return 0
        together = _log_likelihood(self.failing_inside + self.others_inside, self.failing + self.others)
        apart = _log_likelihood(self.failing_inside, self.failing) + _log_likelihood(self.others_inside, self.others)
        return apart - together

    @property
    def is_marked(self) -> bool:
        """Whether the difference is large enough to be worth telling, however certain it is. For exact counts."""
        covered = self.failing_inside / self.failing
        overall = (self.failing_inside + self.others_inside) / (self.failing + self.others)
        return (
            self.failing_inside >= FEWEST_ROWS
            and covered >= LEAST_COVERED
            and covered - overall >= LEAST_GAIN
            and self.failing_inside * (self.others - self.others_inside)
            >= LEAST_ODDS_RATIO * self.others_inside * (self.failing - self.failing_inside)
        )


def log_tries(condition: Condition, share: float, columns: int) -> float:
    """The logarithm of how many such conditions could have been named. `share` is of the rows that meet this one.

    A column has at most 1 / share values that are this common, whether or not a sample saw them.
    """
    return math.log(columns * (STARTS_TRIED if condition.is_onward else 1 / share))


def merit(conditions: Sequence[Condition], evidence: float, tries: float) -> float:
    """What causes are ranked by. `tries` is the sum of their conditions' `log_tries`."""
    preference = math.prod(each.preference for each in conditions) / (1 + FURTHER_CONDITION) ** (len(conditions) - 1)
    return evidence * preference - tries


def _log_likelihood(inside: float, rows: float) -> float:
    return sum(part * math.log(part / rows) for part in (inside, rows - inside) if part > 0)
