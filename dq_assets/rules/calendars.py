"""The days on which a table is expected to get rows, and how long those rows may take to land. Pure."""

import re
from calendar import monthrange
from collections.abc import Container
from dataclasses import dataclass, replace
from datetime import date, datetime, timedelta
from functools import cache

from dq_assets.model.errors import DqError
from dq_assets.model.wording import did_you_mean, one_line, quoted
from dq_assets.rules.durations import DAY, find_duration

DAY_NAMES = ("Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday", "Sunday")
WEEKDAYS, WEEKEND = frozenset(range(5)), frozenset({5, 6})
NAMED_DAYS = {
    **dict.fromkeys(("weekdays", "business days", "working days"), WEEKDAYS),
    "weekends": WEEKEND,
    **{
        spelling: frozenset({number})
        for number, name in enumerate(map(str.lower, DAY_NAMES))
        for spelling in (name, f"{name}s", name[:3], name[:4], name[:5])
    },
}
LAST_DAY_OF_MONTH = 31
LONGEST_PAUSE_DAYS = 800
LONGEST_DELAY = timedelta(days=60)
# A clause has no parenthesis or quote, so the same words inside SQL or a column's name are left alone.
LAST_CLAUSE = re.compile(
    r"(?P<rest>.* |)(?:on (?P<days>[^()\"'%]+)|after (?P<delay>[^()\"'%]+)|except (?P<place>[\w -]+) holidays?)", re.I
)


@dataclass(frozen=True)
class Calendar:
    """With nothing set, every day counts and is judged as soon as it ends."""

    weekdays: frozenset[int] = frozenset()
    """Monday is 0."""
    month_days: frozenset[int] = frozenset()
    """A day that a short month lacks falls on its last."""
    holidays_of: str = ""
    """A country, a region such as `DE-BY`, or a market such as `NYSE`."""
    delay: timedelta = timedelta()

    def counts(self, day: date) -> bool:
        if self.weekdays and day.weekday() not in self.weekdays:
            return False
        length = monthrange(day.year, day.month)[1]
        if self.month_days and day.day not in {min(each, length) for each in self.month_days}:
            return False
        return not self.holidays_of or day not in _holidays(self.holidays_of, day.year)

    def before(self, day: date) -> date:
        """The latest earlier day that counts."""
        return self._nearest(day, -DAY)

    def after(self, day: date, days: int = 1) -> date:
        """The day that comes so many counting days later."""
        for _ in range(days):
            day = self._nearest(day, DAY)
        return day

    def last_to_judge(self, local_now: datetime) -> date:
        """The latest day that counts, has ended, and has had its time for late rows to land."""
        return self.before((local_now - self.delay).date())

    @property
    def words(self) -> str:
        """To append to a rule's description. It starts with a space, unless it is empty."""
        words = ""
        if self.weekdays:
            names = ", ".join(DAY_NAMES[number][:3] for number in sorted(self.weekdays))
            words = f" on {'weekdays' if self.weekdays == WEEKDAYS else names}"
        if self.month_days:
            words = f" on day {', '.join(map(str, sorted(self.month_days)))} of the month"
        if self.holidays_of:
            words += f" except {self.holidays_of} holidays"
        if self.delay:
            hours = self.delay / timedelta(hours=1)
            words += f" after {hours:g}h" if hours % 24 else f" after {self.delay.days}d"
        return words

    def _nearest(self, day: date, step: timedelta) -> date:
        for _ in range(LONGEST_PAUSE_DAYS):
            if self.counts(day := day + step):
                return day
        raise DqError(f"No day falls{self.words}.")


EVERY_DAY = Calendar()


def split_calendar(typed: str) -> tuple[str, Calendar]:
    """Takes the calendar's clauses, in any order, off the end of a constraint. Returns the rest with the calendar."""
    text, calendar, seen = typed.strip(), EVERY_DAY, set()
    while match := LAST_CLAUSE.fullmatch(text):
        if match.lastgroup in seen:
            raise DqError("Write each of on, except and after only once, as in on Mon, Thu except US holidays.")
        seen.add(match.lastgroup)
        if match["days"]:
            calendar = _with_days(calendar, one_line(match["days"]))
        elif match["delay"]:
            calendar = replace(calendar, delay=_read_delay(match["delay"].strip()))
        else:
            calendar = replace(calendar, holidays_of=_read_place(match["place"].strip()))
        text = match["rest"].rstrip(" ,")
    return text, calendar


def _with_days(calendar: Calendar, typed: str) -> Calendar:
    text = re.sub(r"^the | of (the|each|every) month$", "", typed.lower())
    if re.search(r" holidays?$", text):
        raise DqError("Name the country, as in on weekdays except US holidays.")
    parts = re.split(r" ?, ?(?:and )?| and ", re.sub(r"^days? ", "", text))
    if re.match(r"days?\b|last day", text):
        numbers = [str(LAST_DAY_OF_MONTH) if part in ("last", "last day") else part for part in parts]
        if not all(re.fullmatch(r"0?[1-9]|[12][0-9]|3[01]", number) for number in numbers):
            raise DqError(f"{quoted(typed)} is not a day of the month. Write on day 3, on day 1, 15 or on last day.")
        return replace(calendar, month_days=frozenset(map(int, numbers)))
    return replace(calendar, weekdays=frozenset().union(*map(_read_weekdays, parts)))


def _read_weekdays(text: str) -> frozenset[int]:
    if text in NAMED_DAYS:
        return NAMED_DAYS[text]
    ends = [NAMED_DAYS.get(end, ()) for end in re.split(r" ?(?:-|\.\.) ?| to ", text)]
    if [len(end) for end in ends] == [1, 1]:
        first, last = map(min, ends)
        return frozenset((first + ahead) % 7 for ahead in range((last - first) % 7 + 1))
    hint = did_you_mean(text, ("weekdays", "weekends", *DAY_NAMES))
    raise DqError(f"{quoted(text)} is not a day. Write on weekdays, on Mon, Thu or on day 3.{hint}")


def _read_delay(text: str) -> timedelta:
    found = find_duration(text)
    if found is None or found[0] > LONGEST_DELAY:
        raise DqError(f"{quoted(text)} is not a wait of up to {LONGEST_DELAY.days} days. Write after 2d or after 6h.")
    return found[0]


def _read_place(typed: str) -> str:
    place = typed.upper()
    try:
        _holidays(place, 2000)
    except NotImplementedError:
        raise DqError(
            f"No holidays are known for {quoted(typed)}. Write a code, as in except US holidays, GB-SCT or NYSE."
        ) from None
    return place


@cache
def _holidays(place: str, year: int) -> Container[date]:
    import holidays

    code, _, region = place.partition("-")
    is_market = code in holidays.list_supported_financial()
    if not is_market and code not in holidays.list_supported_countries():
        raise NotImplementedError(code)
    load = holidays.financial_holidays if is_market else holidays.country_holidays
    return frozenset(load(code, subdiv=region or None, years=year))
