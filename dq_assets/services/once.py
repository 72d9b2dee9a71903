"""Creates something exactly once at a service that has no idempotency key."""

from collections.abc import Callable
from datetime import datetime, timedelta
from typing import TypeVar

from dq_assets.ledger import schema
from dq_assets.ledger.workspace import Workspace
from dq_assets.services.http import ATTEMPTS, ServiceError

T = TypeVar("T")
SETTLE_SECONDS = 1.5


class Intents:
    """Records the intent, calls, records the outcome. An intent left behind means that the outcome is unknown."""

    def __init__(self, workspace: Workspace, service: str) -> None:
        self._workspace = workspace
        self._store = workspace.ledger.store(schema.intents, datetime, service=service)

    def pending(self) -> dict[str, datetime]:
        return self._store.all()

    def tried_at(self, subject: str) -> datetime | None:
        return self._store.get(subject)

    def forget(self, *subjects: str) -> None:
        self._store.remove(*subjects)

    def create_once(
        self,
        subject: str,
        *,
        create: Callable[[], T] | None,
        find: Callable[[datetime], T | None],
        keep: Callable[[T], None],
        lag: timedelta = timedelta(),
    ) -> T | None:
        """`find` may miss what was made less than `lag` ago. Without `create`, only an earlier try is settled."""
        failure: ServiceError | None = None
        for attempt in range(ATTEMPTS + 1):
            made = None
            if tried_at := self.tried_at(subject):
                made = find(tried_at)
                if made is None and (left := lag - (self._workspace.now() - tried_at)) > timedelta():
                    raise failure or ServiceError(
                        "A reply was lost, and it is too early to tell whether its request was carried out.",
                        retry_after=left.total_seconds(),
                    )
            if made is None and create is not None:
                if failure and attempt == ATTEMPTS:
                    raise failure
                try:
                    made = self._attempt(subject, create)
                except ServiceError as error:
                    if not error.is_uncertain:
                        raise
                    failure = error
                    self._workspace.timer.sleep(SETTLE_SECONDS)
                    continue
            if made is not None:
                keep(made)
            self.forget(subject)
            break
        return made

    def _attempt(self, subject: str, create: Callable[[], T]) -> T:
        self._store.put(subject, self._workspace.now())
        try:
            return create()
        except ServiceError as error:
            if error.is_uncertain:
                self._store.put(subject, self._workspace.now())
            else:
                self.forget(subject)
            raise
