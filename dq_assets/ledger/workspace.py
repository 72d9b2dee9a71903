"""What every step needs: the settings, the ledger and the time."""

from dataclasses import dataclass, field
from datetime import datetime, timedelta
from functools import cached_property
from typing import TYPE_CHECKING, Self

from dq_assets.model.errors import NoLedger
from dq_assets.model.timer import Timer
from dq_assets.settings import Settings

if TYPE_CHECKING:
    from dq_assets.ledger.ledger import Ledger


@dataclass
class Workspace:
    settings: Settings
    timer: Timer = field(default_factory=Timer)
    read_only: bool = False
    """For a command that only looks. It reads a ledger if there is one, and never creates or writes one."""
    _clock_offset: timedelta = field(default=timedelta(), init=False)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        if "ledger" in self.__dict__:
            self.ledger.close()

    @cached_property
    def ledger(self) -> "Ledger":
        from dq_assets.ledger.ledger import Ledger

        ledger = Ledger(self.settings, read_only=self.read_only)
        self._clock_offset = ledger.database.clock_offset(Timer() if self.timer.is_shifted else self.timer)
        return ledger

    def existing_ledger(self) -> "Ledger | None":
        """The ledger, unless this workspace only looks and none has been made."""
        if self.read_only and self.settings.ledger_file and not self.settings.ledger_file.exists():
            return None
        try:
            return self.ledger
        except NoLedger:
            return None

    def now(self) -> datetime:
        """By the ledger's clock once it is open, so that machines which share a ledger agree on what came first."""
        return self.timer.now() + (timedelta() if self.timer.is_shifted else self._clock_offset)

    def local(self, moment: datetime) -> datetime:
        return moment.astimezone(self.settings.timezone)

    def default_mute_end(self) -> datetime:
        return self.now() + timedelta(days=self.settings.mute_days)
