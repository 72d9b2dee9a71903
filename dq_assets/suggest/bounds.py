"""Finds ranges for numbers and dates. A bound is round and lies well clear of the healthy values."""

import math
import re
from collections.abc import Sequence
from datetime import date
from decimal import ROUND_CEILING, ROUND_FLOOR, Decimal
from itertools import pairwise
from statistics import median

from dq_assets.postgres.tables import MOMENTS, NUMBERS, Kind
from dq_assets.rules.values import DAY, NUMBER
from dq_assets.suggest import names
from dq_assets.suggest.draft import Draft
from dq_assets.suggest.profile import Field

TAIL = 0.02
MOST_OUTSIDE = 0.05
# Beyond this many times the middle half's width, the largest values say little of the next ones.
LONG_TAIL = 4
SETTLED_CROSSINGS = 50
FEWEST_DISTINCT = 3
# Beyond these, a bound would be a long run of zeros.
NARROWEST, LARGEST = 1e-9, 1e15


def find_range(field: Field, today: date) -> Draft | None:
    kind = field.column.kind
    numbers = [float(value) for value in field.values if re.fullmatch(NUMBER, value)]
    days = [date.fromisoformat(found[0]).toordinal() for value in field.values if (found := re.match(DAY, value))]
    # In text, the rule also flags whatever is no number, and the `format` rule already does that.
    if field.is_measure and (kind in NUMBERS or (kind is Kind.TEXT and len(numbers) == len(field.values))):
        found_range = _number_range([number for number in numbers if abs(number) < LARGEST], field.name)
    elif kind in MOMENTS and days:
        found_range = _day_range(days, field.name, today)
    else:
        return None
    if found_range is None:
        return None
    constraint, reason = found_range
    return Draft((field.column,), "out_of_range", reason, constraint, field.filter, MOST_OUTSIDE)


def _number_range(numbers: list[float], name: str) -> tuple[str, str] | None:
    if len(set(numbers)) < FEWEST_DISTINCT:
        return None
    ordered = sorted(numbers)
    first, middle, third = (ordered[len(ordered) * quarter // 4] for quarter in (1, 2, 3))
    floor = None if names.mentions(name, names.SIGNED) else _natural_floor(ordered, third - first)
    bottom, top = _healthy_ends([number for number in ordered if floor is None or number >= floor])
    is_long_tailed = max(top - middle, middle - bottom) > LONG_TAIL * (third - first)
    if is_long_tailed or top - bottom < NARROWEST or _drifts(numbers, third - first):
        return None if floor is None else (f"{floor}..", f"Nearly no value is below {floor}.")
    spread = top - bottom
    low, high = _rounded(bottom - spread, spread, ROUND_FLOOR), _rounded(top + spread, spread, ROUND_CEILING)
    low = low if floor is None else max(low, Decimal(floor))
    # A spreadsheet would take a leading minus for a formula.
    constraint = f"{low:f}..{high:f}" if low >= 0 else f">={low:f} <={high:f}"
    return constraint, "Nearly all values lie well inside this range."


def _natural_floor(ordered: Sequence[float], width: float) -> int | None:
    """Finds the natural lower bound: 1 for things counted from one, and 0 for what is never negative."""
    negatives = [number for number in ordered if number < 0]
    # Varied and small, they are the tail of a quantity that runs through zero, such as a temperature.
    is_tail = len(set(negatives)) >= FEWEST_DISTINCT and negatives[0] > -2 * width
    if len(negatives) > TAIL * len(ordered) or is_tail:
        return None
    ones = ordered.count(1)
    is_count = all(number.is_integer() for number in ordered) and ones >= max(MOST_OUTSIDE * len(ordered), 20)
    return 1 if is_count and ordered.count(0) <= TAIL * ones else 0


def _healthy_ends(ordered: Sequence[float]) -> tuple[float, float]:
    """Walks outwards from the bulk, and stops at a gap as wide as the bulk itself."""
    low = int(TAIL * len(ordered))
    high = len(ordered) - 1 - low
    gap = ordered[high] - ordered[low]
    while low > 0 and ordered[low] - ordered[low - 1] <= gap:
        low -= 1
    while high < len(ordered) - 1 and ordered[high + 1] - ordered[high] <= gap:
        high += 1
    return ordered[low], ordered[high]


def _drifts(numbers: Sequence[float], width: float) -> bool:
    """A counter outgrows any bound, and so may a series that has seldom come back to its middle."""
    third, middle = len(numbers) // 3, median(numbers)
    crossings = sum((before > middle) != (after > middle) for before, after in pairwise(numbers))
    has_moved = abs(median(numbers[-third:]) - median(numbers[:third])) > width / 2
    return has_moved or crossings < min(len(numbers) / 4, SETTLED_CROSSINGS)


def _rounded(number: float, spread: float, direction: str) -> Decimal:
    step = Decimal(10) ** math.floor(math.log10(spread))
    return (Decimal(repr(number)) / step).to_integral_value(direction) * step + 0


def _day_range(days: list[int], name: str, today: date) -> tuple[str, str] | None:
    ordered = sorted(days)
    bottom, top = _healthy_ends(ordered)
    earliest = date.fromordinal(max(int(bottom - (top - bottom) / 2) - 365, 1)).replace(month=1, day=1)
    # Old rows may yet be loaded, so only stand-ins such as 1900-01-01 earn a lower bound.
    low = earliest.isoformat() if ordered[0] < earliest.toordinal() else ""
    # A day's grace, for clocks in other zones.
    if names.is_in_the_past(name) and sum(day > today.toordinal() + 1 for day in days) <= TAIL * len(days):
        return f"{low}..today+1d", "It records what has happened, so it is never in the future."
    return (f"{low}..", "A few dates lie far before all the others.") if low else None
