"""Calendars, rows that land late, and unequal tolerances."""

import pytest

from dq_assets_tests.rules.monitor import Monitor, add_rows, daily_rows
from dq_assets_tests.support import rule

# Up to Tuesday 2026-02-17. The day before it is a US holiday.
OFFICE = [*[100, 100, 100, 100, 100, 3, 0] * 8, 2, 100]
ABOUT_DAYS = [
    ("volume", "20%"),
    ("volume", "20% vs last week"),
    ("volume", ""),
    ("metric", "count(*) within 20% vs yesterday"),
    ("metric", "count(*) within 20%"),
    ("metric", "count(*) in 80..120"),
    ("metric", "count(*)"),
]


def test_days_that_do_not_count_are_neither_judged_nor_compared_with(db):
    daily_rows(db, [*OFFICE, 100, 100, 100, 3, 0, 100, 30], last="2026-02-24")
    db.write_rules(*(rule("t", "day", kind, f"{text} on weekdays except US holidays") for kind, text in ABOUT_DAYS))
    with Monitor("2026-02-15T06:00Z") as monitor:
        statuses = [{each.status for each in monitor.scan(days=1).measurements} for _ in range(10)]
    assert statuses == [{"pass"}] * 9 + [{"fail"}]
    assert {
        each.status for each in db.measure(rule("t", "day", "volume", "on weekdays"), as_of="2026-02-17T06:00Z")
    } == {"fail"}


def test_a_day_is_judged_only_after_its_wait(db):
    daily_rows(db, [100] * 40 + [30, 30, 30])
    db.write_rules(*(rule("t", "day", kind, f"{text} after 2d") for kind, text in ABOUT_DAYS))
    for at, status in (("2026-03-09T23:59Z", "pass"), ("2026-03-10T00:00Z", "fail")):
        assert {each.status for each in db.measure(as_of=at)} == {status}


@pytest.mark.parametrize(("day", "calendar"), [("03", "on day 3"), ("31", "on the last day of the month")])
@pytest.mark.parametrize(("rule_type", "constraint"), ABOUT_DAYS)
def test_a_monthly_load_fails_until_accepted_and_then_stays_accepted(db, rule_type, constraint, day, calendar):
    db.sql(f"""CREATE TABLE t AS SELECT (date '2025-01-{day}' + months * interval '1 month')::date AS day
               FROM generate_series(0, 13) months, generate_series(1, CASE months WHEN 13 THEN 40 ELSE 100 END)""")
    db.write_rules(rule("t", "day", rule_type, f"{constraint} {calendar}"))
    with Monitor("2026-02-02T06:00Z") as monitor:
        assert [monitor.measure().status, monitor.measure(days=2 if day == "03" else 27).status] == ["pass", "fail"]
        monitor.accept()
        assert [monitor.measure(days=8).status for _ in range(3)] == ["pass"] * 3


def test_a_total_is_not_judged_on_a_day_off(db):
    daily_rows(db, [100])
    db.write_rules(rule("t", "", "volume", "20% on weekdays"))
    with Monitor("2026-03-06T06:00Z") as monitor:
        monitor.scan()
        add_rows(db, "2026-03-07", 100)
        assert [monitor.measure(days=1).status for _ in range(3)] == ["unjudged", "unjudged", "fail"]


@pytest.mark.parametrize(
    ("margin", "passing", "failing"),
    [
        ("-10% +50%", (90, 150), (89, 151)),
        ("within +50%, -10%", (90, 150), (89, 151)),
        ("-10%", (90, 900), (89,)),
        ("+50%", (1, 150), (151,)),
        ("+/-10%", (90, 110), (89, 111)),
        ("-0%", (100, 101), (99,)),
    ],
)
def test_a_fall_and_a_rise_have_their_own_tolerances(db, margin, passing, failing):
    db.write_rules(rule("t", "day", "volume", margin), rule("t", "day", "metric", f"count(*) {margin} vs yesterday"))
    for rows in (*passing, *failing):
        daily_rows(db, [100, rows])
        found = db.measure(as_of="2026-03-10T06:00Z")
        assert {each.status for each in found} == {"pass" if rows in passing else "fail"}, found
        assert "None" not in found[0].message
