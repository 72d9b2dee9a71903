import math
import random
import statistics
from datetime import date, timedelta

import pytest

from dq_assets.rules.calendars import EVERY_DAY
from dq_assets.rules.forecast import forecast
from dq_assets.rules.usual_figures import usual_figure

SHOP, OFFICE = (1, 1.05, 1.1, 1, 0.9, 0.5, 0.4), (1, 1, 1, 1, 1, 0, 0)


def series(level, week=SHOP, noise=0.05, days=170):
    chance = random.Random(5)
    return {
        date(2025, 1, 6) + timedelta(day): round(level(day) * week[day % 7] * math.exp(chance.gauss(0, noise)))
        for day in range(days)
    }


def alarms(counts):
    return [index for index, day in enumerate(counts) if index >= 14 and not forecast(counts, day).admits(counts[day])]


@pytest.mark.parametrize(
    "counts",
    [
        series(lambda _: 5000, noise=0.09, days=300),
        series(lambda day: 500 * 1.02**day, days=300),
        series(lambda day: 5000 + 2500 * math.sin(day / 58), days=300),
        series(lambda _: 800, OFFICE, days=300),
    ],
    ids=["noisy", "growing", "seasonal", "closed at weekends"],
)
def test_catches_halved_days_with_half_the_false_alarms_of_three_sigma(counts):
    days = list(counts)[56:]
    expected = {day: forecast(counts, day) for day in days}
    assert statistics.mean(not expected[day].admits(counts[day] // 2) for day in days if counts[day]) >= 0.98
    weekdays = {day: [counts[day - timedelta(weeks=back)] for back in range(1, 9)] for day in days}
    three_sigma = sum(
        abs(counts[day] - statistics.mean(each)) > 3 * statistics.stdev(each) for day, each in weekdays.items()
    )
    assert sum(not expected[day].admits(counts[day]) for day in days) <= three_sigma / 2


@pytest.mark.parametrize(
    ("factor", "lasts", "alarming"), [(0.4, 6, 6), (0, 30, 30), (0.4, 20, 10), (0.5, 70, 10), (2, 70, 10)]
)
def test_learns_nothing_from_an_outage_and_settles_after_a_lasting_change(factor, lasts, alarming):
    counts = series(lambda day: 5000 * (factor if 100 <= day < 100 + lasts else 1))
    assert alarms(counts) == list(range(100, 100 + alarming))


def test_the_judged_day_and_later_ones_are_no_part_of_the_baseline():
    counts = series(lambda _: 5000)
    day = list(counts)[60]
    assert forecast(counts, day) == forecast({each: rows for each, rows in counts.items() if each < day}, day)


def is_last_weekday(day):
    return day.weekday() < 5 and (day + timedelta(3 if day.weekday() == 4 else 1)).month != day.month


def admits_figure(figures, day, figure):
    usual = usual_figure(figures, day, EVERY_DAY)
    return usual.low <= figure <= usual.high


@pytest.mark.parametrize("admits", [lambda counts, day, rows: forecast(counts, day).admits(rows), admits_figure])
@pytest.mark.parametrize(
    "is_peak",
    [lambda day: day.day in (1, 25), lambda day: (day + timedelta(1)).day == 1, is_last_weekday],
    ids=["from the start", "last day", "last weekday"],
)
def test_a_monthly_peak_is_expected_and_its_absence_is_a_fault(admits, is_peak):
    flat = series(lambda _: 5000, noise=0.03, days=420)
    counts = {day: rows * (3 if is_peak(day) else 1) for day, rows in flat.items()}
    days = list(counts)[200:]
    assert [day for day in days if not admits(counts, day, counts[day])] == []
    assert [day for day in days if is_peak(day) and admits(counts, day, flat[day])] == []


def test_one_of_many_groups_is_seldom_flagged_by_chance():
    chance = random.Random(2)
    days = [date(2025, 1, 6) + timedelta(day) for day in range(85)]
    groups = [{day: round(500 * math.exp(chance.gauss(0, 0.2))) for day in days} for _ in range(500)]
    alone, together = (
        sum(not forecast(each, days[-1], groups=size).admits(each[days[-1]]) for each in groups) for size in (1, 500)
    )
    assert (alone > 0, together) == (True, 0)


@pytest.mark.parametrize(
    "figure",
    [
        lambda chance, day: chance.gauss(0, 1),
        lambda chance, day: 1e6 + 5e4 * day + chance.gauss(0, 1000),
        lambda chance, day: chance.lognormvariate(0, 0.7),
        lambda chance, day: float(chance.random() < 0.1),
    ],
    ids=["around zero", "growing", "long-tailed", "rare"],
)
def test_a_learned_figure_seldom_alarms_and_is_not_blinded_by_an_old_fault(figure):
    chance = random.Random(3)
    figures = {date(2025, 1, 6) + timedelta(day): figure(chance, day) for day in range(300)}
    days = list(figures)
    assert statistics.mean(not admits_figure(figures, day, figures[day]) for day in days[56:]) <= 0.03
    fault = 100 * max(figures.values())
    assert not admits_figure(figures | dict.fromkeys(days[-30:-27], fault), days[-1], fault)
