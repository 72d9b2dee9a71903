"""What every step that stores or sends needs: the settings, the ledger and the time."""

from dataclasses import dataclass, field
from datetime import datetime, timedelta
from functools import cached_property
from typing import Self

from dq_assets.ledger.ledger import Ledger
from dq_assets.model.timer import Timer
from dq_assets.settings import Settings


@dataclass
class Workspace:
    settings: Settings
    timer: Timer = field(default_factory=Timer)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        if "ledger" in self.__dict__:
            self.ledger.close()

    @cached_property
    def ledger(self) -> Ledger:
        return Ledger(self.settings)

    def now(self) -> datetime:
        return self.timer.now()

    def local(self, moment: datetime) -> datetime:
        return moment.astimezone(self.settings.timezone)

    def default_mute_end(self) -> datetime:
        return self.now() + timedelta(days=self.settings.mute_days)
