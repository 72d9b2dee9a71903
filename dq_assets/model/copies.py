"""The last good copy of the rules or of the sources, which a run uses when it cannot read them."""

from dataclasses import dataclass
from datetime import datetime

from dq_assets.model.rules import Rule, Source


@dataclass(frozen=True)
class GoodCopy:
    place: str
    read_at: datetime
    rules: tuple[Rule, ...] = ()
    sources: tuple[Source, ...] = ()
    failing_since: datetime | None = None
