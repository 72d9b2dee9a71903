"""Weeks run from Friday 07:00 to Friday 07:00, on the local clock."""

from dataclasses import asdict, dataclass
from datetime import date, datetime, time, timedelta
from zoneinfo import ZoneInfo

FRIDAY = 4
ENDS_AT = time(7)
WEEK = timedelta(days=7)


@dataclass(frozen=True)
class Week:
    first_day: date
    timezone: ZoneInfo

    @classmethod
    def starting_by(cls, day: date, timezone: ZoneInfo) -> "Week":
        """The week that starts on this day, or last did before it."""
        return cls(day - timedelta(days=(day.weekday() - FRIDAY) % 7), timezone)

    @classmethod
    def last_finished(cls, now: datetime, timezone: ZoneInfo) -> "Week":
        week = cls.starting_by(now.astimezone(timezone).date(), timezone).previous
        return week if week.end <= now else week.previous

    @property
    def key(self) -> str:
        """As Dagster names its partition."""
        return self.first_day.isoformat()

    @property
    def start(self) -> datetime:
        return datetime.combine(self.first_day, ENDS_AT, self.timezone)

    @property
    def end(self) -> datetime:
        return datetime.combine(self.first_day + WEEK, ENDS_AT, self.timezone)

    @property
    def previous(self) -> "Week":
        return Week(self.first_day - WEEK, self.timezone)


@dataclass(frozen=True)
class Figures:
    """What is reported of one week."""

    total_detected: int
    critical_count: int
    high_count: int
    moderate_count: int
    low_count: int
    resolved_count: int
    resolved_within_sla: int
    avg_resolution_hours: float | None
    open_count: int
    carry_over_count: int
    reopened_count: int
    retired_count: int
    muted_count: int
    issues_by_source: dict[str, int]

    def numbers(self) -> dict[str, float]:
        """There is no average when nothing was resolved."""
        return {name: value for name, value in asdict(self).items() if isinstance(value, int | float)}
