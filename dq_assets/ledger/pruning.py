"""Bounds what the ledger keeps of the past. Events stay, and so does all else that a weekly backfill reads."""

from dataclasses import replace
from datetime import date, datetime, timedelta

import sqlalchemy as sa

from dq_assets.incidents.incident import Incident, State, Update
from dq_assets.ledger.ledger import Ledger, Writer
from dq_assets.ledger.schema import incidents, observations, scans
from dq_assets.ledger.shelf import batches
from dq_assets.settings import Settings

EVERY_POINT_FOR = timedelta(days=7)


def prune(ledger: Ledger, settings: Settings, now: datetime) -> None:
    """Does nothing if it has been done today."""
    done, today = ledger.shelf("pruning", date), now.astimezone(settings.timezone).date()
    if done.get("last") == today:
        return
    horizon = now - timedelta(days=settings.keep_days)
    with ledger.writing() as writer:
        spare_scans, sampled = _spare_scans(ledger, settings, horizon), _long_resolved(ledger, horizon)
        for batch in batches(spare_scans):
            writer.connection.execute(scans.delete().where(scans.c.position.in_(batch)))
        writer.save([Update(_without_samples(incident)) for incident in sampled])
        _thin_trends(writer, now - EVERY_POINT_FOR, sa.func.date(observations.c.at))
        _thin_trends(writer, horizon)
        done.put_many({"last": today}, writer.connection)


def _spare_scans(ledger: Ledger, settings: Settings, horizon: datetime) -> list[int]:
    """Each day's first scan of the whole sheet stays: on a Friday, it proves that the week's figures are complete."""
    old, latest = ledger.scans(scans.c.started_at < horizon), ledger.latest_scan()
    first_of_day = {
        record.started_at.astimezone(settings.timezone).date(): position
        for position, record in sorted(old.items(), key=lambda item: item[1].started_at, reverse=True)
        if record.only_tables is None and record.table_count
    }
    return sorted(old.keys() - {*first_of_day.values(), latest and latest[0]})


def _long_resolved(ledger: Ledger, horizon: datetime) -> list[Incident]:
    found = ledger.select(
        incidents.c.status == State.RESOLVED, incidents.c.first_seen < horizon, incidents.c.has_samples
    )
    return [incident for incident in found if incident.resolved_at and incident.resolved_at < horizon]


def _without_samples(incident: Incident) -> Incident:
    mute = incident.mute and replace(incident.mute, issue_at_start=replace(incident.mute.issue_at_start, samples=()))
    return replace(incident, issue=replace(incident.issue, samples=()), mute=mute)


def _thin_trends(writer: Writer, before: datetime, *per: sa.ColumnElement[date]) -> None:
    """Keeps each incident's last point, or its last of each `per`."""
    points = observations.c
    place = sa.func.row_number().over(partition_by=[points.incident_id, *per], order_by=points.observation_id.desc())
    ranked = sa.select(points.observation_id, place.label("place")).where(points.at < before).subquery()
    spare = sa.select(ranked.c.observation_id).where(ranked.c.place > 1)
    writer.connection.execute(observations.delete().where(points.observation_id.in_(spare)))
