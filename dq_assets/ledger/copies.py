"""The last good copies of the rules and of the sources."""

from dataclasses import dataclass
from datetime import datetime
from typing import TYPE_CHECKING

from dq_assets.model import Rule, Source

if TYPE_CHECKING:
    from dq_assets.ledger.ledger import Ledger
    from dq_assets.ledger.shelf import Shelf


@dataclass(frozen=True)
class GoodCopy:
    place: str
    read_at: datetime
    rules: tuple[Rule, ...] = ()
    sources: tuple[Source, ...] = ()
    failing_since: datetime | None = None


def good_copies(ledger: "Ledger") -> "Shelf[GoodCopy]":
    return ledger.shelf("good copies", GoodCopy)
