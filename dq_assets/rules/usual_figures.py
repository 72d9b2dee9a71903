"""Learns the range of a daily figure from the days before it. Pure.

A figure may be a sum, an average or a rare count, so no shape is assumed for its noise. Each side of the range follows
how far the figure has strayed on that side, leaving out its one worst spell, which may have been a fault.
"""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from datetime import date
from itertools import groupby
from statistics import median

from dq_assets.rules.calendars import Calendar
from dq_assets.rules.forecast import caution, fewest_days, history_by_age, weekday_effects
from dq_assets.rules.monthly import monthly_peak

LEVEL_DAYS = 13
SPELL_DAYS = 7
# How far a side reaches: in common errors, which four days in five stay within, and in the worst error that counts.
FEWEST_COMMON_ERRORS, MOST_COMMON_ERRORS, WORST_ERRORS = 4, 20, 1.9
SMALLEST_SHARE = 0.15
# A figure is taken as a logarithm when it is above zero on this share of days.
MOSTLY_POSITIVE = 0.95
STEADY_TREND = 0.8
MOST_ABSENCES = 0.1
LARGEST = 1e150


@dataclass(frozen=True)
class UsualFigure:
    figure: float
    low: float
    high: float
    is_due: bool
    """It is so seldom absent that its absence is a fault."""


def usual_figure(figures: Mapping[date, float], day: date, calendar: Calendar, groups: int = 1) -> UsualFigure | None:
    """None with too little history."""
    figures = {each: figure for each, figure in figures.items() if each < day and abs(figure) < LARGEST}
    by_age = history_by_age(figures, day, calendar)
    if len(by_age) < fewest_days(calendar):
        return None
    is_due = _is_due(by_age, groups)
    is_log = sum(figure > 0 for figure in by_age.values()) >= MOSTLY_POSITIVE * len(by_age)
    if is_log:
        figures = {each: math.log(figure) for each, figure in figures.items() if figure > 0}
        by_age = history_by_age(figures, day, calendar)
    if sum(age % 7 == 0 for age in by_age) < 2:
        return None

    trend = _weekly_trend(by_age)
    grown = {age: value + trend * age / 7 for age, value in by_age.items()}
    weekdays = weekday_effects(grown)
    values = [value - weekdays[age % 7] for age, value in grown.items()]
    errors = {
        age: values[at] - median(values[max(at - LEVEL_DAYS, 0) : max(at, LEVEL_DAYS)]) for at, age in enumerate(grown)
    }
    level = median(values[-LEVEL_DAYS:]) + weekdays[0]
    # The errors were measured on the very days that the weekdays were fitted to, which flatters a short history.
    widening = (1 + (3 * len(weekdays) / len(values)) ** 2) * caution(groups)
    smallest = SMALLEST_SHARE * (1 if is_log else abs(level))
    fall, rise = (max(widening * _reach(errors, side), smallest) for side in (-1, 1))

    found = [level, level - fall, level + rise]
    if not calendar.month_days and (peak := monthly_peak(figures.get, day, max(fall, rise) / 2)):
        found = [level + peak.usual, level - fall + peak.least, level + rise + peak.most]
    figure, low, high = (math.exp(min(each, math.log(LARGEST))) if is_log else each for each in found)
    return UsualFigure(figure, low, high, is_due)


def _is_due(by_age: Mapping[int, float], groups: int) -> bool:
    ages = range(1, max(by_age) + 1)
    usual = {day for day in range(7) if 2 * sum(age % 7 == day for age in by_age) > sum(age % 7 == day for age in ages)}
    is_absent = [age not in by_age for age in ages if age % 7 in usual]
    spells = sum(absent for absent, _ in groupby(is_absent))
    return 0 in usual and spells <= MOST_ABSENCES / groups * len(is_absent)


def _weekly_trend(by_age: Mapping[int, float]) -> float:
    """Zero unless nearly all weeks move the same way."""
    changes = [value - by_age[age + 7] for age, value in by_age.items() if age + 7 in by_age]
    agreeing = max(sum(change > 0 for change in changes), sum(change < 0 for change in changes))
    return median(changes) if changes and agreeing >= STEADY_TREND * len(changes) else 0


def _reach(errors: Mapping[int, float], side: int) -> float:
    sizes = sorted(map(abs, errors.values()))
    common = sizes[len(sizes) * 4 // 5]
    worst_age = max(errors, key=lambda age: side * errors[age])
    worst = max((side * error for age, error in errors.items() if abs(age - worst_age) > SPELL_DAYS), default=0)
    # A figure that is nearly always the same has no common error to cap its range by.
    reach = min(WORST_ERRORS * worst, MOST_COMMON_ERRORS * common or math.inf)
    return max(reach, FEWEST_COMMON_ERRORS * common)
