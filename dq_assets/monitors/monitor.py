"""A monitor, read from the fields that a person typed in a file or a tab."""

import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from datetime import UTC, datetime
from enum import StrEnum
from functools import partial
from typing import Any
from zoneinfo import ZoneInfo

from cronsim import CronSim, CronSimError

from dq_assets.model import Key
from dq_assets.model.errors import CellError, DqError
from dq_assets.model.wording import keyword, one_line, quoted
from dq_assets.rules.cells import read_flag
from dq_assets.rules.check import cell
from dq_assets.rules.grid import Layout
from dq_assets.rules.punctuality import read_zone

LONGEST_NAME = 200
LAYOUT = Layout(
    synonyms={
        "name": ("monitor",),
        "task": (),
        "sql": ("query",),
        "schedule": ("cron",),
        "timezone": (),
        "source": (),
        "share_values": (),
        "owner": (),
        "active": ("enabled",),
    },
    required=("name", "schedule"),
)
SHORTHANDS = {"hourly": "0 * * * *", "daily": "0 0 * * *", "weekly": "0 0 * * 0", "monthly": "0 0 1 * *"}


class DataSource(StrEnum):
    DATABASE = "database"
    HEALTH = "pipeline_health"


SOURCES = {
    **dict.fromkeys(("", "database", "thedatabase", "db", "postgres", "postgresql"), DataSource.DATABASE),
    **dict.fromkeys(("pipelinehealth", "health", "pipelines"), DataSource.HEALTH),
}


@dataclass(frozen=True)
class Monitor:
    name: str
    task: str
    sql: str
    schedule: str
    timezone: str
    source: DataSource
    share_values: bool
    owner: str
    active: bool

    @property
    def key(self) -> Key:
        return Key("monitor", self.name, "deviation")

    def next_run(self, after: datetime) -> datetime:
        """By the clock on the wall: a time that summer time skips or repeats still comes once."""
        times = (each.astimezone(UTC) for each in CronSim(self.schedule, after.astimezone(ZoneInfo(self.timezone))))
        # From within the repeated hour, the next time on the wall can be one that has passed.
        return next(each for each in times if each > after)


def read_monitor(typed: Mapping[str, str], default_zone: ZoneInfo) -> Monitor:
    """Raises a CellError that names the field."""
    readers: dict[str, Callable[[str], Any]] = {
        **dict.fromkeys(("task", "sql", "owner"), str),
        "name": _name,
        "schedule": _schedule,
        "timezone": lambda text: (read_zone(text) if text else default_zone).key,
        "source": _source,
        "share_values": partial(read_flag, default=False),
        "active": partial(read_flag, default=True),
    }
    values = {}
    for field, read in readers.items():
        with cell(field):
            values[field] = read(typed.get(field, "").strip())
    monitor = Monitor(**values)
    if not monitor.task and not monitor.sql:
        raise CellError("task", "A task in plain language, or a query in sql, is needed.")
    if monitor.sql and monitor.source is not DataSource.DATABASE:
        raise CellError("source", "A query reads the database. For pipeline health, give only a task.")
    return monitor


def _name(text: str) -> str:
    name = one_line(text)
    if not keyword(name) or len(name) > LONGEST_NAME or re.search(r"[\x00-\x1f]", name):
        raise DqError(f"A name of at most {LONGEST_NAME} characters is needed, with a letter or digit in it.")
    return name


def _schedule(text: str) -> str:
    schedule = SHORTHANDS.get(text.lower().removeprefix("@"), one_line(text))
    try:
        # A sixth field would mean seconds here, and years in other tools.
        if len(schedule.split()) == 5 and next(CronSim(schedule, datetime.now(UTC)), None):
            return schedule
    except CronSimError as error:
        raise DqError(f"{quoted(text)} is not a cron schedule: {str(error).lower()}.") from None
    problem = f"{quoted(text)} is not a cron schedule of five fields" if text else "A cron schedule is needed"
    raise DqError(f'{problem}. Every day at 06:30 is "30 6 * * *".')


def _source(text: str) -> DataSource:
    if keyword(text) not in SOURCES:
        raise DqError(f"{quoted(text)} is neither database nor pipeline_health.")
    return SOURCES[keyword(text)]
