"""The score of one finding, and its severity."""

import math
from dataclasses import dataclass, replace

from dq_assets.model import DEFAULT_WEIGHT, Severity
from dq_assets.model.wording import percent
from dq_assets.settings import Settings

DEFAULT_BASE = 50


@dataclass(frozen=True)
class Score:
    value: float
    severity: Severity
    reason: str


@dataclass(frozen=True)
class Scorer:
    floors: dict[Severity, float]

    @classmethod
    def of(cls, settings: Settings) -> "Scorer":
        floors = (settings.critical_score, settings.high_score, settings.moderate_score, 1)
        return cls(dict(zip(Severity, floors, strict=True)))

    def for_share(self, affected: float, checked: int, weight: int, at_least: Severity | None = None) -> Score:
        """Each fivefold rise in the share of rows adds 20."""
        base = 40 + 20 * math.log(100 * affected / checked, 5)
        reason = f"{percent(affected, checked)} of rows scores {base:.1f}"
        return self._finish(base, reason, weight, at_least, least=15 * (weight - 1))

    def for_load(self, share: float, weight: int, at_least: Severity | None = None) -> Score:
        """`share` is the least share of the load's rows that can be taken to fail."""
        score = self.for_share(share, 1, weight, at_least)
        return replace(score, reason=f"in a bad load, at least {score.reason}")

    def for_group(self, share: float, weight: int, at_least: Severity | None = None) -> Score:
        """`share` is the least share of the worst group's rows that can be taken to fail."""
        score = self.for_share(share, 1, weight, at_least)
        return replace(score, reason=f"in the worst group, at least {score.reason}")

    def for_base(self, base: float, weight: int = DEFAULT_WEIGHT, at_least: Severity | None = None) -> Score:
        return self._finish(base, f"this kind of failure scores {base:g}", weight, at_least, least=0)

    def _finish(self, base: float, reason: str, weight: int, at_least: Severity | None, least: float) -> Score:
        value = base + 10 * (weight - DEFAULT_WEIGHT)
        if weight != DEFAULT_WEIGHT:
            reason += f"; weight {weight} gives {value:.1f}"
        if value < least:
            value, reason = least, f"{reason}; weight {weight} scores at least {least}"
        if at_least and value < self.floors[at_least]:
            value, reason = self.floors[at_least], f"{reason}; raised to {at_least}"
        value = round(float(min(max(value, 1), 100)), 1)
        severity = next(severity for severity, floor in self.floors.items() if value >= floor)
        return Score(value, at_least if at_least and at_least.rank > severity.rank else severity, reason)
