"""Posts the digest: once a day, and again that day only if a pipeline has failed or recovered since."""

from dataclasses import dataclass, replace
from datetime import date, datetime, timedelta

from dq_assets.health.digest_text import compose
from dq_assets.health.reading import LAST, collections
from dq_assets.incidents.incident import Incident, Resolution
from dq_assets.ledger.store import Store
from dq_assets.ledger.workspace import Workspace
from dq_assets.services.http import ServiceError
from dq_assets.services.slack.blocks import Message, escape
from dq_assets.services.slack.client import SlackChannel
from dq_assets.services.slack.text import belongs_to_digest

RETRY_AFTER = timedelta(minutes=5)


@dataclass(frozen=True)
class Digest:
    """Stored before it is posted, so that trying again neither asks the model again nor posts twice."""

    day: date
    events: tuple[int, int]
    """It covers these: `(after, through)`."""
    message: Message
    made_at: datetime
    tried_at: datetime
    is_posted: bool = False
    error: str | None = None


def last_digest(workspace: Workspace) -> Digest | None:
    return _digests(workspace).get(LAST)


def _digests(workspace: Workspace) -> Store[Digest]:
    return workspace.ledger.documents("health digests", Digest)


def publish(workspace: Workspace, slack: SlackChannel | None) -> Digest:
    """Never raises for Slack's fault: that is in the result, and is caught up with later."""
    ledger, store, now = workspace.ledger, _digests(workspace), workspace.now()
    with ledger.lock("digest"):
        digest, today = store.get(LAST), workspace.local(now).date()
        was_tried = digest is not None and digest.day == today and (digest.is_posted or digest.error)
        if digest is None or not was_tried or _changed(workspace, digest.events[1]):
            # What a digest that never arrived would have said is still news.
            after = digest.events[0 if digest.error else 1] if digest else 0
            events = (after, ledger.last_event_id())
            recovered = [each for each in _changed(workspace, after) if each.resolution is Resolution.FIXED]
            message = compose(workspace, recovered, slack.mention if slack else escape)
            digest = Digest(today, events, message, now, now)
        if slack and not digest.is_posted:
            store.put(LAST, replace(digest, error="The digest's run was cut short."))
            try:
                slack.announce(f"digest {digest.day} {digest.events[1]}", digest.message)
                digest = replace(digest, is_posted=True, error=None)
            except ServiceError as error:
                digest = replace(digest, tried_at=now, error=str(error))
        store.put(LAST, digest)
        return digest


def digest_is_behind(workspace: Workspace) -> bool:
    """Whether Slack has yet to hear of something that only the digest tells."""
    if not (workspace.settings.slack_token and workspace.settings.slack_channel_id):
        return False
    digest = last_digest(workspace)
    if digest and digest.error:
        return workspace.now() - digest.tried_at >= RETRY_AFTER
    collected_at = collections(workspace).get(LAST)
    if collected_at is None or (digest and digest.made_at > collected_at):
        return False
    return bool(_changed(workspace, digest.events[1] if digest else 0))


def _changed(workspace: Workspace, after_event: int) -> list[Incident]:
    events = workspace.ledger.events(after_event)
    incidents = workspace.ledger.by_id({event.incident_id for event in events})
    names = (each.incident_id for each in events if belongs_to_digest(each, incidents[each.incident_id]))
    return [incidents[name] for name in dict.fromkeys(names)]
