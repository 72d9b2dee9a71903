"""Judges a table day by day, reading only the days that the history lacks or that may have changed."""

from collections.abc import Callable, Sequence
from datetime import date
from itertools import groupby, pairwise

from dq_assets.model.wording import count_of
from dq_assets.postgres.tables import MOMENTS, Column
from dq_assets.rules.calendars import Calendar
from dq_assets.rules.drift.changes import FEWEST_VALUES
from dq_assets.rules.drift.history import MOST_BATCHES, Batch, History
from dq_assets.rules.drift.profiles import Profiles
from dq_assets.rules.drift.usual import FEWEST_BATCHES
from dq_assets.rules.durations import DAY
from dq_assets.rules.periods import CATCH_UP_DAYS

# Thirteen months, for a calendar on which few days count.
LONGEST_LOOK_BACK = 397 * DAY
# A first run judges this many days, so that a change which began a few days ago is not learned as usual.
FIRST_DAYS_JUDGED = 7

ReadDays = Callable[[Sequence[date]], dict[date, Profiles]]


def judge_days(
    history: History, last: date, calendar: Calendar, read: ReadDays, read_until: date | None = None
) -> Batch | str:
    """Brings the history up to `last`. Returns that day's batch, or why there is none.

    Days that had too few rows are read again, in case theirs came late, unless an earlier run read them
    all up to `read_until`.
    """
    window = [last]
    while len(window) <= MOST_BATCHES and last - (day := calendar.before(window[0])) <= LONGEST_LOOK_BACK:
        window.insert(0, day)
    is_first = not read_until and not any(each.compared for each in history.batches)
    newest = read_until or (date.min if is_first else history.batches[-1].day)
    due = [day for day in window if day > newest or day == last]
    judged = due[-(FIRST_DAYS_JUDGED if is_first else CATCH_UP_DAYS) :]

    def take(days: list[date], to_judge: list[date]) -> dict[date, Profiles]:
        found = read(days)
        for day in days:
            batch = Batch(day.toordinal(), f"on {day}", day, found.get(day, {}))
            if batch.rows < FEWEST_VALUES:
                history.forget(batch.number)
            elif day in to_judge:
                history.judge(batch)
            else:
                history.learn(batch)
        return found

    # One day that is still wrong keeps the rule failing, so the others are read again only once that one is mended.
    owed = [each.day for each in history.failing if each.day not in due]
    found = take([*owed[-1:], *due], [*owed, *judged])
    if len(owed) > 1 and not any(each.day == owed[-1] for each in history.failing):
        take(owed[:-1], owed)
    if is_first:
        history.fade_what_has_ended()

    if latest := next((each for each in history.batches if each.day == last), None):
        return latest
    rows = max((each.rows for each in found.get(last, {}).values()), default=0)
    return f"Too few rows to judge: {count_of(rows, 'row')} on {last}, and it takes {FEWEST_VALUES}."


def silent_since(history: History, last: date, calendar: Calendar) -> date | None:
    """The first day without a batch, if there was one on each day before it and has been none since."""
    days = [each.day for each in history.batches[-2 * FEWEST_BATCHES :]]
    is_steady = len(days) >= FEWEST_BATCHES and all(calendar.after(one) == other for one, other in pairwise(days))
    return calendar.after(days[-1]) if is_steady and days[-1] < last else None


def days_sql(days: Sequence[date], column: Column, day_sql: str) -> str:
    """Picks the rows of these days. The ranges on the bare column let PostgreSQL use an index and skip partitions."""
    listed = f"{day_sql} IN ({', '.join(repr(day.isoformat()) for day in days)})"
    if column.kind not in MOMENTS:
        return listed
    runs = [[day for _, day in run] for _, run in groupby(enumerate(days), lambda each: each[1] - each[0] * DAY)]
    # Where the clocks go back at midnight, PostgreSQL takes the later of the two for the start of the day.
    ranges = [f"{column.sql} > '{run[0] - DAY} 21:00' AND {column.sql} < '{run[-1] + DAY}'" for run in runs]
    return f"({' OR '.join(ranges)}) AND {listed}"
