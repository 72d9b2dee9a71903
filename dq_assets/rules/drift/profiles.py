"""Reduces a batch of rows, which is a day's or a load's, to a small profile of each column.

PostgreSQL counts NULLs and blanks, and sorts each column once to pick evenly spaced values from it. Those give the
column's quantiles, and any value's share to within half a percentage point, however many rows and values there are.
"""

import json
import math
import re
from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from enum import StrEnum
from itertools import groupby
from statistics import fmean, median_low
from typing import Any

from dq_assets.postgres.quoting import literal
from dq_assets.postgres.tables import MOMENTS, NUMBERS, Column, Kind
from dq_assets.rules import values
from dq_assets.rules.check import Aggregate

PICKS = 200
FRACTIONS = literal("{" + ",".join(str((at + 0.5) / PICKS) for at in range(PICKS)) + "}") + "::float8[]"
# Each column is sorted in memory of its own, so this bounds what one statement takes from the server.
COLUMNS_A_STATEMENT = 20
LONGEST_TEXT = 100
LONGEST_SHAPE = 12
MOST_CATEGORIES = 20
MOST_OTHERS = 6
# Arithmetic on anything larger could overflow.
LARGEST_NUMBER = 1e100
TEXT_TYPES = ("boolean", "inet", "cidr", "macaddr", "citext")
WHITE_SPACE = literal(" \t\r\n")


class Share(StrEnum):
    """A part of a column's rows. Each is worded to follow a percentage."""

    NULL = "NULL"
    BLANK = "blank"
    COMMONEST = "hold one value"
    UPPER = "of the values with letters are in upper case"
    LOWER = "of the values with letters are in lower case"
    LETTERS = "have letters"
    PADDED = "start or end with a space"
    NOT_ASCII = "have characters outside ASCII"
    ZERO = "zero"
    NEGATIVE = "negative"
    FRACTION = "have decimals"
    NOT_FINITE = "NaN or infinite"


class Tally(StrEnum):
    VALUE = "value"
    SHAPE = "shape"
    LENGTH = "length"


@dataclass(frozen=True)
class Numbers:
    median: float
    mean: float
    """Of the middle 80%."""
    spread: float
    """From the 10th percentile to the 90th."""
    scale: float | None
    """The mean logarithm of the sizes of those that are not zero. A change of unit shifts it by the same for all."""
    scale_deviation: float


@dataclass(frozen=True)
class Profile:
    rows: int
    filled: int
    """The rows that are neither NULL nor blank. Every other share and figure is of these."""
    shares: Mapping[str, float]
    length: float | None = None
    length_deviation: float = 0

    # The rest holds values.
    tallies: Mapping[str, Mapping[str, float]] = field(default_factory=dict)
    """The shares of the commonest of each `Tally`, largest first. Under "" is the largest share that was left out."""
    numbers: Numbers | None = None
    position: float | None = None
    """The median or, for text, the median of the numbers in it. It tells an id that grows."""

    def rows_behind(self, share: Share) -> int:
        """How many rows a share was worked out from, which says how far chance can move it."""
        if share in (Share.NULL, Share.BLANK):
            return self.rows
        if share in (Share.COMMONEST, Share.ZERO, Share.NEGATIVE, Share.NOT_FINITE):
            return self.filled
        # These rows lie scattered through the sorted values, so they are known only from those picked.
        part = self.shares.get(Share.LETTERS, 0) if share in (Share.UPPER, Share.LOWER) else 1
        return math.ceil(min(self.filled, PICKS) * part)

    def counts_only(self) -> "Profile":
        return replace(self, tallies={}, numbers=None, position=None)


Profiles = dict[str, Profile]


def read_profiles(
    aggregate: Aggregate, columns: Sequence[Column], personal: Collection[str], where: str, group_by: Sequence[str] = ()
) -> dict[tuple[Any, ...], Profiles]:
    """The profiles of each group that has rows, by column."""
    found: dict[tuple[Any, ...], Profiles] = defaultdict(dict)
    for start in range(0, len(columns), COLUMNS_A_STATEMENT):
        figures = {column: _figures_sql(column) for column in columns[start : start + COLUMNS_A_STATEMENT]}
        for row in aggregate(["count(*)", *(sql for each in figures.values() for sql in each)], where, group_by):
            group, (rows, *rest) = row[: len(group_by)], row[len(group_by) :]
            answers = iter(rest)
            for column, asked in figures.items():
                profile = _profile(column, rows, *(next(answers) for _ in asked))
                found[group][column.name] = profile.counts_only() if column.name in personal else profile
    return {group: profiles for group, profiles in found.items() if any(each.rows for each in profiles.values())}


def _is_text(column: Column) -> bool:
    return column.kind in (Kind.TEXT, Kind.ENUM) or column.type_name in TEXT_TYPES


def _is_number(column: Column) -> bool:
    return column.kind in (*NUMBERS, Kind.CLOCK)


def _figures_sql(column: Column) -> list[str]:
    present = f"count({column.sql})"

    def picks(value: str, kept: str = "") -> str:
        # As one text, the answer takes an eighth of the memory until it is read.
        return f"to_json((percentile_disc({FRACTIONS}) WITHIN GROUP (ORDER BY {value}){kept})::text[])::text"

    if _is_text(column):
        text = f'({column.text}) COLLATE "C"'
        kept = f" FILTER (WHERE ltrim({text}, {WHITE_SPACE}) <> '')"
        lengths = [f"({function}(length({text})){kept})::float8" for function in ("avg", "stddev_pop")]
        return [present, picks(f"left({text}, {LONGEST_TEXT})", kept), f"count(*){kept}", *lengths]
    if column.kind is Kind.CLOCK:
        return [present, picks(f"date_part('epoch', {column.sql})")]
    if _is_number(column):
        return [present, picks(values.as_number(column))]
    return [present, picks(column.sql)] if column.kind in (*MOMENTS, Kind.UUID) else [present]


def _profile(
    column: Column,
    rows: int,
    present: int,
    picks_json: str | None = None,
    filled: int | None = None,
    length: float = 0,
    length_deviation: float = 0,
) -> Profile:
    filled = present if filled is None else filled
    shares: dict[str, float] = {Share.NULL: _share(rows - present, rows)}
    if _is_text(column):
        shares[Share.BLANK] = _share(present - filled, rows)
    if not picks_json:
        return Profile(rows, filled, shares)
    picks = json.loads(picks_json)
    # Equal numbers can be written differently, as 1.0 and 1.00 are.
    counts = (
        Counter(repr(float(each) + 0).removesuffix(".0") for each in picks) if _is_number(column) else Counter(picks)
    )
    # With few rows even a value that occurs once has a large share, which says nothing.
    shares[Share.COMMONEST] = _share(max(counts.values()), PICKS) if len(counts) < min(filled, PICKS) else 0
    profile = Profile(rows, filled, shares)
    if _is_text(column):
        return _with_text(replace(profile, length=_short(length), length_deviation=_short(length_deviation)), counts)
    if _is_number(column) and not column.is_serial:
        return _with_numbers(profile, counts)
    return profile


def _with_text(profile: Profile, counts: Counter[str]) -> Profile:
    shapes: Counter[str] = Counter()
    lengths: Counter[str] = Counter()
    for text, count in counts.items():
        shapes[shape_of(text)] += count
        lengths[str(len(text))] += count
    tests: dict[str, Callable[[str], bool]] = {
        Share.LETTERS: lambda text: text.upper() != text.lower(),
        Share.PADDED: lambda text: text != text.strip() and len(text) < LONGEST_TEXT,
        Share.NOT_ASCII: lambda text: not text.isascii(),
    }

    def picks_with(test: Callable[[str], bool]) -> int:
        return sum(count for text, count in counts.items() if test(text))

    shares = {name: _share(picks_with(test), PICKS) for name, test in tests.items()}
    if with_letters := picks_with(tests[Share.LETTERS]):
        shares[Share.UPPER] = _share(picks_with(str.isupper), with_letters)
        shares[Share.LOWER] = _share(picks_with(str.islower), with_letters)
    digits = [float(found[:30]) for text in counts if (found := re.sub("[^0-9]+", "", text))]
    return replace(
        profile,
        shares={**profile.shares, **shares},
        tallies={
            Tally.VALUE: _commonest(counts, MOST_CATEGORIES),
            Tally.SHAPE: _commonest(shapes, MOST_OTHERS),
            Tally.LENGTH: _commonest(lengths, MOST_OTHERS),
        },
        position=median_low(digits) if 2 * len(digits) > len(counts) else None,
    )


def _with_numbers(profile: Profile, counts: Counter[str]) -> Profile:
    numbers = sorted(number for number in map(float, counts.elements()) if abs(number) < LARGEST_NUMBER)
    shares = {
        **profile.shares,
        Share.ZERO: _share(numbers.count(0), PICKS),
        Share.NEGATIVE: _share(sum(each < 0 for each in numbers), PICKS),
        Share.FRACTION: _share(sum(not each.is_integer() for each in numbers), PICKS),
        Share.NOT_FINITE: _share(PICKS - len(numbers), PICKS),
    }
    tallies: dict[str, Mapping[str, float]] = {Tally.VALUE: _commonest(counts, MOST_CATEGORIES)}
    if not numbers:
        return replace(profile, shares=shares, tallies=tallies)
    middle = _middle(numbers)
    sizes = sorted(math.log(abs(each)) for each in numbers if each)
    scale = fmean(_middle(sizes)) if sizes else None
    deviation = math.sqrt(fmean((each - scale) ** 2 for each in sizes)) if scale is not None else 0
    median = median_low(numbers)
    figures = Numbers(
        median, _short(fmean(middle), 9), _short(middle[-1] - middle[0]), scale and _short(scale), _short(deviation)
    )
    return replace(profile, shares=shares, tallies=tallies, numbers=figures, position=median)


def shape_of(text: str) -> str:
    """`AB-1234x` has the shape `A-9a`."""

    def symbols() -> Iterator[str]:
        for each in text[: 4 * LONGEST_SHAPE]:
            yield "9" if each.isdigit() else "A" if each.isupper() else "a" if each.isalpha() else each

    return "".join(symbol for symbol, _ in groupby(symbols()))[:LONGEST_SHAPE]


def _middle(ordered: list[float]) -> list[float]:
    tenth = len(ordered) // 10
    return ordered[tenth : len(ordered) - tenth]


def _commonest(counts: Counter[str], most: int) -> dict[str, float]:
    ranked = counts.most_common()
    # In a column of many values, one that was picked once or twice is hardly commoner than those that were not.
    kept = [(name, count) for name, count in ranked[:most] if count > 2 or len(ranked) <= most]
    left_out = ranked[len(kept)][1] if len(kept) < len(ranked) else 0
    return {name: _share(count, PICKS) for name, count in [*kept, ("", left_out)]}


def _share(part: int, whole: int) -> float:
    return _short(part / whole) if whole else 0


def _short(number: float, digits: int = 5) -> float:
    return float(f"{number:.{digits}g}")
