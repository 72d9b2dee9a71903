"""Slack: one summary for each scan, and an update when something changes between scans."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import date
from functools import cached_property, partial

from slack_sdk import WebClient

from dq_assets.incidents.incident import Incident
from dq_assets.ledger.scans import ScanRecord
from dq_assets.ledger.workspace import Workspace
from dq_assets.model import TriggerType
from dq_assets.model.records import Record
from dq_assets.services.delivery import Service
from dq_assets.services.http import ServiceError
from dq_assets.services.slack.blocks import Message, escape
from dq_assets.services.slack.client import SlackChannel
from dq_assets.services.slack.text import News, compose, gather, undelivered


@dataclass(frozen=True)
class Post:
    """A summary of the scans and the events in two ranges, each `(after, through)`."""

    scans: tuple[int, int]
    events: tuple[int, int]
    subject: str = ""
    ts: str | None = None
    thread_ts: str | None = None
    day: date | None = None
    undelivered: tuple[str, ...] = ()


class SlackSummary(Service):
    name = "slack"
    title = "Slack"

    def __init__(self, workspace: Workspace, client: WebClient | None = None) -> None:
        super().__init__(workspace)
        self._client = client
        self._posts = self.ledger.documents(f"slack summaries {self.settings.slack_channel_id}", Post)

    @cached_property
    def channel(self) -> SlackChannel:
        return SlackChannel(self.workspace, self._client)

    def is_behind(self) -> bool:
        last, post = self._posts.get("last"), self._next(self.ledger.last_event_id())
        return bool(self._scans(post) or (last and last.undelivered not in ((), post.undelivered)))

    def push(self, incidents: Sequence[Incident], after_event: int) -> None:
        if unsure := self._posts.get("next"):
            self.channel.post_once(unsure.subject, None, keep=partial(self._keep, unsure), thread_ts=unsure.thread_ts)
            self._posts.remove("next")
        post = self._next(after_event)
        news = self._news(post)
        if news.scans or news.events:
            self._post(post, news)
        elif (last := self._posts.get("last")) and last.ts and last.undelivered not in ((), post.undelivered):
            # A service has caught up: the summary gains its links, and nobody is alerted twice.
            try:
                self.channel.update(last.ts, compose(self.workspace, self._news(last), self.channel.mention))
            except ServiceError as error:
                if error.retryable:
                    raise
            self._posts.put("last", replace(last, undelivered=post.undelivered))

    def rows(self, incidents: Sequence[Incident]) -> list[Record]:
        last = self._posts.get("last")
        return [{"slack_message_ts": last.ts if last else None, "text": self._shown(last).as_markdown()}]

    def _shown(self, last: Post | None) -> Message:
        latest = self.ledger.scans.latest()
        before = self.ledger.last_event_id(before=latest.started_at if latest else None)
        return compose(self.workspace, self._news(last or self._next(before)), escape)

    def _next(self, after_event: int) -> Post:
        last, position = self._posts.get("last"), self.ledger.scans.last_position()
        latest = self.ledger.scans.between(position - 1, position)
        events = (last.events[1] if last else after_event, self.ledger.last_event_id())
        return Post(
            scans=(last.scans[1] if last else position - 1, position),
            events=events,
            subject=f"summary {latest[0].scan_id if latest else ''} {events[1]}",
            day=self.workspace.local(self.workspace.now()).date(),
            undelivered=tuple(undelivered(self.workspace)),
        )

    def _scans(self, post: Post) -> list[ScanRecord]:
        return [scan for scan in self.ledger.scans.between(*post.scans) if scan.trigger_type is not TriggerType.RECHECK]

    def _news(self, post: Post) -> News:
        events = [event for event in self.ledger.events(post.events[0]) if event.event_id <= post.events[1]]
        return gather(self.workspace, self._scans(post), events)

    def _post(self, post: Post, news: News) -> None:
        thread = self._posts.get("thread")
        is_quiet = not news.events and all(
            scan.trigger_type is TriggerType.IMPORT and all(rows != 0 for _, rows in scan.imports)
            for scan in news.scans
        )
        message = compose(self.workspace, news, self.channel.mention)
        if is_quiet and thread and thread.day == post.day:
            try:
                return self._send(replace(post, thread_ts=thread.ts), message)
            except ServiceError as error:
                # Someone may have deleted the thread.
                if error.retryable:
                    raise
        return self._send(post, message)

    def _send(self, post: Post, message: Message) -> None:
        self._posts.put("next", post)
        self.channel.post_once(post.subject, message, keep=partial(self._keep, post), thread_ts=post.thread_ts)
        self._posts.remove("next")

    def _keep(self, post: Post, ts: str) -> None:
        thread, posted = self._posts.get("thread"), replace(post, ts=ts)
        is_daily = any(scan.trigger_type is not TriggerType.IMPORT for scan in self._scans(post))
        starts_thread = not post.thread_ts and (is_daily or not thread or thread.day != post.day)
        self._posts.put_many({"last": posted} | ({"thread": posted} if starts_thread else {}))
