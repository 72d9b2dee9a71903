"""Finds, in up to 13 months of daily figures, whether a day of the month is a regular peak or dip. Pure."""

from calendar import monthrange
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass
from datetime import date
from functools import lru_cache
from statistics import median

from dq_assets.rules.calendars import WEEKDAYS
from dq_assets.rules.durations import DAY, WEEK

MONTHS = 13
MONTHLY_HISTORY_DAYS = MONTHS * 31
FEWEST_PEAKS, SHARE_OF_MONTHS = 2, 2 / 3


@dataclass(frozen=True)
class Peak:
    """How far the day stood from the same weekday in the weeks around it: usually, at least and at most."""

    usual: float
    least: float
    most: float


def monthly_peak(value_on: Callable[[date], float | None], day: date, smallest: float) -> Peak | None:
    """A day counts as a peak, or a dip, when it stands at least `smallest` from its neighbours."""
    best: tuple[tuple[float, bool], list[float]] | None = None
    heights: dict[date, float | None] = {}
    for counting, earlier in enumerate(_same_days(day)):
        heights |= {each: _height(value_on, each, day) for each in earlier if each not in heights}
        seen = {each: height for each in earlier if (height := heights[each]) is not None}
        for sign in (1, -1):
            peaks = {each: height for each, height in seen.items() if sign * height > smallest}
            if len(peaks) >= max(FEWEST_PEAKS, SHARE_OF_MONTHS * len(seen)):
                rank = len(peaks) / len(seen), _is_only_explanation(counting, peaks, day)
                if best is None or rank > best[0]:
                    best = rank, list(peaks.values())
    if best is None:
        return None
    (_, is_sure), found = best
    admitted = found if is_sure else [*found, 0]
    return Peak(median(found), min(admitted), max(admitted))


def months_before(day: date, months: int, month_days: Collection[int]) -> date:
    """The same one of `month_days` in an earlier month. A day that a short month lacks falls on its last."""
    number = min((each for each in month_days if each >= day.day), default=day.day)
    year, month = divmod(day.year * 12 + day.month - 1 - months, 12)
    return date(year, month + 1, min(number, monthrange(year, month + 1)[1]))


def _is_only_explanation(counting: int, peaks: Mapping[date, float], day: date) -> bool:
    """After two months of 31 days, a peak on the 25th is also one 6 days from the end, and either may come next."""
    for other, place in enumerate(_places(day)):
        places = {_places(each)[other] for each in peaks}
        if other != counting and len(places) == 1 and places.isdisjoint((place, None)):
            return False
    return True


def _height(value_on: Callable[[date], float | None], peak: date, before: date) -> float | None:
    value = value_on(peak)
    if value is None:
        return None
    around = [each for near in _neighbours(peak, before) if (each := value_on(near)) is not None]
    return value - median(around) if len(around) >= 2 else None


@lru_cache(maxsize=4096)
def _neighbours(day: date, before: date) -> tuple[date, ...]:
    return tuple(near for weeks in (-3, -2, -1, 1, 2, 3) if (near := day + weeks * WEEK) < before)


@lru_cache(maxsize=4096)
def _places(day: date) -> tuple[int | None, ...]:
    """The day's place in its month: from the start and from the end, and both again counting only weekdays."""
    length = monthrange(day.year, day.month)[1]
    if day.weekday() not in WEEKDAYS:
        return day.day, length - day.day, None, None
    weekdays = [number for number in range(1, length + 1) if day.replace(day=number).weekday() in WEEKDAYS]
    at = weekdays.index(day.day)
    return day.day, length - day.day, at, len(weekdays) - at


@lru_cache(maxsize=256)
def _same_days(day: date) -> tuple[tuple[date, ...], ...]:
    """For each way of counting, the earlier days that had this day's place in their month."""
    earlier = [day - back * DAY for back in range(1, MONTHLY_HISTORY_DAYS + 1)]
    return tuple(
        tuple(each for each in earlier if place is not None and _places(each)[counting] == place)
        for counting, place in enumerate(_places(day))
    )
