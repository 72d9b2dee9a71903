"""Finds the column that tells when rows arrive, and from their rhythm the rules on freshness and volume."""

import re
from datetime import date
from itertools import pairwise
from statistics import median

from dq_assets.postgres.session import Snapshot
from dq_assets.postgres.tables import MOMENTS, Kind
from dq_assets.rules import values
from dq_assets.rules.check import Clock
from dq_assets.rules.durations import DAY
from dq_assets.rules.forecast import FEWEST_DAYS
from dq_assets.rules.punctuality import SATURDAY
from dq_assets.suggest import names
from dq_assets.suggest.draft import Draft
from dq_assets.suggest.profile import Field, Profile

RECENT_DAYS = 56
FEWEST_ACTIVE_DAYS = 6
FEWEST_ROWS_A_DAY = 20
MOST_UNDATED_OR_AHEAD = 0.05


def find_arrivals(profile: Profile, snapshot: Snapshot, clock: Clock) -> list[Draft]:
    """Drafts freshness and volume rules, unless the table has stopped growing and so may be an archive."""
    live = [field for field in profile.fields if _is_live(field, clock.today)]
    if not live:
        return []
    field = min(live, key=lambda each: (_changes(each), not names.mentions(each.name, names.ARRIVAL)))
    counts: dict[date, int] = dict(
        snapshot.query(
            f"SELECT day, count(*) FROM (SELECT {values.as_day(field.column, clock)} FROM {profile.table.sql}) "
            f"AS dq_days (day) WHERE day BETWEEN DATE '{clock.today - RECENT_DAYS * DAY}' AND DATE '{clock.today}' "
            "GROUP BY 1"
        )
    )
    if len(counts) < FEWEST_ACTIVE_DAYS:
        return []
    drafts = [_freshness(field, sorted(counts))]
    if len(counts) > FEWEST_DAYS and median(counts.values()) >= FEWEST_ROWS_A_DAY and not _changes(field):
        drafts.append(Draft((field.column,), "volume", "Rows arrive steadily enough to learn what a day brings."))
    return drafts


def _changes(field: Field) -> bool:
    """Whether the column holds the time of the last edit, and so cannot tell how many rows arrived on a day."""
    return names.mentions(field.name, names.CHANGE)


def _is_live(field: Field, today: date) -> bool:
    if field.column.kind not in (*MOMENTS, Kind.TEXT) or names.mentions(field.name, names.FUTURE):
        return False
    dated = re.compile(values.DAY).match
    past = [value[:10] for value in field.values if dated(value) and value[:10] <= today.isoformat()]
    is_complete = len(past) >= (1 - MOST_UNDATED_OR_AHEAD) * len(field.cells)
    return is_complete and max(past) >= (today - RECENT_DAYS * DAY).isoformat()


def _freshness(field: Field, days: list[date]) -> Draft:
    on_weekdays = all(day.weekday() < SATURDAY for day in days)
    longest_wait = max(
        sum(not on_weekdays or (start + ahead * DAY).weekday() < SATURDAY for ahead in range((end - start).days))
        for start, end in pairwise(days)
    )
    constraint = f"{2 * longest_wait}d{' on weekdays' if on_weekdays else ''}"
    reason = "New rows keep arriving, and this is twice the longest recent wait for them."
    return Draft((field.column,), "freshness", reason, constraint)
