"""A week's figures, from the events up to its end alone, so that a backfill gives what the week itself gave."""

from collections.abc import Mapping, Sequence

import pandas as pd

from dq_assets.incidents.incident import Change, Event, State
from dq_assets.ledger.ledger import Ledger
from dq_assets.model import Severity
from dq_assets.model.weeks import Figures, Week
from dq_assets.settings import Settings


class EventHistory:
    def __init__(self, events: Sequence[Event], tables: Mapping[str, str], sla_days: Mapping[Severity, float]) -> None:
        """`events` in the order stored; `tables` gives each incident's source table."""
        frame = pd.DataFrame(
            {
                "incident": pd.Series([each.incident_id for each in events], dtype="category"),
                "source_table": pd.Series([tables[each.incident_id] for each in events], dtype=object),
                "at": pd.Series([each.at.timestamp() for each in events], dtype=float),
                "change": pd.Series([each.change.value for each in events], dtype="category"),
                "status": pd.Series([each.status.value for each in events], dtype="category"),
                "rank": pd.Series([each.severity.rank for each in events], dtype=int),
                "hours": pd.Series([each.resolution_time_hours for each in events], dtype=float),
            }
        )
        by_incident = frame.groupby("incident", observed=True)
        # A scan's events carry its start, which may be before a person's event that was stored first.
        frame["at"], frame["rank"] = by_incident["at"].cummax(), by_incident["rank"].cummax()
        frame["first_seen"] = by_incident["at"].transform("first")
        frame["sla_hours"] = frame["rank"].map({severity.rank: 24 * days for severity, days in sla_days.items()})
        self._frame = frame

    def figures(self, week: Week) -> Figures:
        start = week.start.timestamp()
        so_far = self._frame[self._frame["at"] < week.end.timestamp()]
        during = so_far[so_far["at"] >= start]
        at_end = so_far.drop_duplicates("incident", keep="last")
        detected = at_end[at_end["first_seen"] >= start]
        backlog = at_end[at_end["status"] != State.RESOLVED.value]
        fixed = during[during["change"] == Change.RESOLVED.value]
        critical, high, moderate, low = (int((detected["rank"] == severity.rank).sum()) for severity in Severity)
        return Figures(
            total_detected=len(detected),
            critical_count=critical,
            high_count=high,
            moderate_count=moderate,
            low_count=low,
            resolved_count=len(fixed),
            resolved_within_sla=int((fixed["hours"] <= fixed["sla_hours"]).sum()),
            avg_resolution_hours=round(float(fixed["hours"].mean()), 2) if len(fixed) else None,
            open_count=len(backlog),
            carry_over_count=int((backlog["first_seen"] < start).sum()),
            reopened_count=int((during["change"] == Change.REOPENED.value).sum()),
            retired_count=int(during["change"].isin([Change.RETIRED.value, Change.ACCEPTED.value]).sum()),
            muted_count=int((backlog["status"] == State.MUTED.value).sum()),
            issues_by_source={str(name): int(count) for name, count in detected["source_table"].value_counts().items()},
        )


def history_of(ledger: Ledger, settings: Settings) -> EventHistory:
    # Events first: an incident that opens between the two reads is then merely unused.
    events = ledger.events()
    return EventHistory(events, ledger.source_tables(), settings.resolution_days)
