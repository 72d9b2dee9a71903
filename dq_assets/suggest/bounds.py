"""Finds ranges for numbers and dates. A bound is round and lies well clear of the healthy values."""

import math
import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date
from decimal import ROUND_CEILING, ROUND_FLOOR, Decimal
from itertools import pairwise
from statistics import median

from dq_assets.postgres.snapshot import Snapshot
from dq_assets.postgres.tables import MOMENTS, NUMBERS, Kind
from dq_assets.rules.values import DAY, NUMBER
from dq_assets.suggest import names
from dq_assets.suggest.draft import Draft
from dq_assets.suggest.exemptions import FEWEST_EXPLAINED, find_exemption, find_states
from dq_assets.suggest.formats import DOMINANT
from dq_assets.suggest.profile import Field, Profile
from dq_assets.suggest.tails import LARGEST, NARROWEST, find_ceiling, with_true_tails

TAIL = 0.02
MOST_OUTSIDE = 0.05
# Beyond this many times the middle half's width, the largest values say little of the next ones.
LONG_TAIL = 4
SETTLED_CROSSINGS = 50
FEWEST_DISTINCT = 3
NATURAL_RANGES = {
    "month": (1, 12),
    "quarter": (1, 4),
    "week": (0, 53),
    "dayofmonth": (1, 31),
    "dayofweek": (0, 7),
    "weekday": (0, 7),
    "hour": (0, 24),
    "minute": (0, 59),
    "rating": (0, 5),
    "stars": (0, 5),
    "lat": (-90, 90),
    "latitude": (-90, 90),
    "lon": (-180, 180),
    "lng": (-180, 180),
    "longitude": (-180, 180),
}


Range = tuple[str, str]
"""A constraint and its reason."""


@dataclass(frozen=True)
class Spread:
    """How the sampled numbers of a column lie."""

    ordered: list[float]
    floor: int | None
    bottom: float
    top: float
    is_long_tailed: bool
    is_drifting: bool

    @property
    def is_compact(self) -> bool:
        return not self.is_long_tailed and not self.is_drifting and self.top - self.bottom >= NARROWEST


def find_ranges(
    fields: Sequence[Field], profile: Profile, today: date, snapshot: Snapshot | None = None
) -> list[Draft]:
    """With a snapshot, the ends of a long tail are read from every row."""
    found: dict[Field, Range | None] = {}
    wide: dict[Field, Spread] = {}
    states = find_states(profile)
    for field in fields:
        numbers = _numbers(field)
        if field.column.kind in MOMENTS:
            found[field] = _day_range(field, today)
        elif natural := _natural_range(numbers, field.name):
            found[field] = natural
        elif len(set(numbers)) >= FEWEST_DISTINCT and not _is_row_number(numbers):
            spread = _spread(numbers, is_signed=_is_signed(field, states, profile))
            if spread.is_compact:
                found[field] = _compact_range(spread)
            else:
                wide[field] = spread
    samples = {field: spread.ordered for field, spread in wide.items()}
    tails = with_true_tails(samples, profile, snapshot) if snapshot else samples
    found |= {field: _wide_range(spread, tails[field]) for field, spread in wide.items()}
    return [
        Draft((field.column,), "out_of_range", each[1], each[0], _filter(field), MOST_OUTSIDE)
        for field, each in found.items()
        if each
    ]


def _filter(field: Field) -> str:
    """In text, the rule would also flag whatever is no number, and the `format` rule already does that."""
    has_strays = field.column.kind is Kind.TEXT and field.share_matching(NUMBER) < 1
    return field.only_matching(NUMBER) if has_strays else field.filter


def _numbers(field: Field) -> list[float]:
    if not field.is_measure or (field.column.kind not in NUMBERS and field.share_matching(NUMBER) < DOMINANT):
        return []
    is_number = re.compile(NUMBER).fullmatch
    read = {value: float(value) for value in field.counts if is_number(value) and abs(float(value)) < LARGEST}
    return [read[value] for value in field.values if value in read]


def _is_row_number(numbers: Sequence[float]) -> bool:
    return all(before < after and after.is_integer() for before, after in pairwise(numbers))


def _is_signed(field: Field, states: Sequence[Field], profile: Profile) -> bool:
    """Whether values below zero are meant, going by the name or by a kind of row that has them."""
    if names.mentions(field.name, names.SIGNED):
        return True
    negatives = {row for row, cell in enumerate(field.real) if cell and cell[0] == "-"}
    if len(negatives) < FEWEST_EXPLAINED:
        return False
    # The kind may show only in the letter that starts an id, as with credit notes among invoices.
    series = [
        Field(each.column, tuple(cell and cell[0] for cell in each.cells))
        for each in profile.fields
        if each.column.kind is Kind.TEXT and names.ends_in(each.name, names.KEY)
    ]
    return find_exemption(negatives, [each for each in (*states, *series) if each is not field]) is not None


def _natural_range(numbers: list[float], name: str) -> Range | None:
    """The limits of a calendar, a scale or the globe, which hold whatever part of them the table covers today."""
    if not numbers or not (limits := NATURAL_RANGES.get("".join(names.words(name.rpartition(".")[2])))):
        return None
    low, high = limits
    if sum(not low <= number <= high for number in numbers) > MOST_OUTSIDE * len(numbers):
        return None
    return _range_cell(Decimal(low), Decimal(high)), "These are the natural limits of what the name says it holds."


def _spread(numbers: list[float], *, is_signed: bool) -> Spread:
    ordered = sorted(numbers)
    first, middle, third = (ordered[len(ordered) * quarter // 4] for quarter in (1, 2, 3))
    floor = None if is_signed else _natural_floor(ordered, third - first)
    bottom, top = _healthy_ends([number for number in ordered if floor is None or number >= floor])
    is_long_tailed = max(top - middle, middle - bottom) > LONG_TAIL * (third - first)
    # Values below zero that are meant are no outliers, however far they lie from the rest.
    is_split = is_signed and ordered[len(ordered) // 200] < min(0, 2 * bottom - top)
    return Spread(ordered, floor, bottom, top, is_long_tailed or is_split, _drifts(numbers, third - first))


def _compact_range(spread: Spread) -> Range:
    width = spread.top - spread.bottom
    low, high = _rounded(spread.bottom - width, width, ROUND_FLOOR), _rounded(spread.top + width, width, ROUND_CEILING)
    low = low if spread.floor is None else max(low, Decimal(spread.floor))
    return _range_cell(low, high), "Nearly all values lie well inside this range."


def _wide_range(spread: Spread, ordered: Sequence[float]) -> Range | None:
    def limit(descending: Sequence[float]) -> Decimal | None:
        # A column that drifts would outgrow any limit, so it gets one only to catch an outlier that is there today.
        ceiling = find_ceiling(descending, needs_outlier=spread.is_drifting)
        return None if ceiling is None else _rounded(ceiling, ceiling, ROUND_CEILING)

    high = limit(ordered[::-1])
    if spread.floor is None:
        low = (depth := limit([-number for number in ordered])) and -depth
    elif high is None:
        return f"{spread.floor}..", f"Nearly no value is below {spread.floor}."
    else:
        low = Decimal(spread.floor)
    reason = "Its values vary widely, and this range leaves room for that."
    return None if low is None and high is None else (_range_cell(low, high), reason)


def _range_cell(low: Decimal | None, high: Decimal | None) -> str:
    if low is not None and low < 0:
        # A spreadsheet would take a leading minus for a formula.
        return f">={low:f}" if high is None else f">={low:f} <={high:f}"
    return "..".join("" if end is None else f"{end:f}" for end in (low, high))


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


def _day_range(field: Field, today: date) -> Range | None:
    is_day = re.compile(DAY).fullmatch
    counts = Counter(value[:10] for value in field.values)
    ordered = sorted(
        Counter({date.fromisoformat(day).toordinal(): n for day, n in counts.items() if is_day(day)}).elements()
    )
    if not ordered:
        return None
    bottom, top = _healthy_ends(ordered)
    earliest = date.fromordinal(max(int(bottom - (top - bottom) / 2) - 365, 1)).replace(month=1, day=1)
    # Old rows may yet be loaded, so only stand-ins such as 1900-01-01 earn a lower bound.
    low = earliest.isoformat() if ordered[0] < earliest.toordinal() else ""
    # A day's grace, for clocks in other zones.
    if names.is_in_the_past(field.name) and sum(day > today.toordinal() + 1 for day in ordered) <= TAIL * len(ordered):
        return f"{low}..today+1d", "It records what has happened, so it is never in the future."
    return (f"{low}..", "A few dates lie far before all the others.") if low else None
