"""Which days a rule about a period judges: the last finished one, and those that still wait for their data."""

from collections.abc import Mapping
from datetime import date, timedelta

from dq_assets.model import Memory
from dq_assets.rules.calendars import EVERY_DAY, Calendar
from dq_assets.rules.check import Clock
from dq_assets.rules.durations import DAY

WEEK = timedelta(weeks=1)
CATCH_UP_DAYS = 14
MOST_OWED_DAYS = 100


def days_to_judge(memory: Memory, clock: Clock, calendar: Calendar = EVERY_DAY) -> list[date]:
    """Oldest first. Days on which no scan ran are caught up with."""
    last = calendar.last_to_judge(clock.now.astimezone(clock.timezone))
    missed = min((last - memory.last_day).days, CATCH_UP_DAYS) if memory.last_day else 1
    owed = sorted(day for day in days_in(memory.failing) if day <= last)[:MOST_OWED_DAYS]
    return sorted({last, *owed, *filter(calendar.counts, (last - back * DAY for back in range(missed)))})


def days_in(findings: Mapping[str, str]) -> set[date]:
    return set(map(day_in, findings))


def day_in(name: str) -> date:
    """The name of a finding starts with its day."""
    return date.fromisoformat(name.partition(" ")[0])


def recent(findings: Mapping[str, str], clock: Clock) -> dict[str, str]:
    """Those that a day still to be judged may be compared with."""
    return {name: text for name, text in findings.items() if clock.today - day_in(name) <= 2 * WEEK}


def more_days(count: int) -> str:
    return f" {count} other {'day is' if count == 1 else 'days are'} off too." if count else ""
