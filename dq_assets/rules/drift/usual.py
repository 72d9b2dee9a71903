"""Decides whether a figure lies outside what earlier batches make usual. Pure."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from statistics import median

FEWEST_BATCHES = 7
# The margin beyond the earlier range, in multiples of the gap between the earlier figures' 10th and 90th percentiles.
SPREADS = 0.8
# A short history has shown less of what is usual, so the margin is multiplied by 1 + this / the number of batches.
SHORT_HISTORY = 14
STANDARD_ERRORS = 4.5
LEAST_CHANCE = 1e-5
MOST_OUTLIERS = 3
# However much a share varies, this is far enough: it is the way from 85% to all.
MOST_SHARE_MARGIN = 0.8


@dataclass(frozen=True)
class Reading:
    """One figure of one batch."""

    figure: float
    rows: int
    is_trusted: bool = False


@dataclass(frozen=True)
class Deviation:
    now: float
    low: float
    middle: float
    high: float
    """The lowest, the median and the highest of the usual figures."""

    @property
    def is_rise(self) -> bool:
        return self.now > self.high

    @property
    def gap(self) -> float:
        return self.now - self.high if self.is_rise else self.low - self.now


def deviation(
    now: Reading,
    earlier: Sequence[Reading],
    *,
    noise: float,
    least: float = 0,
    most: float = math.inf,
    scaled: Callable[[float], float] = float,
) -> Deviation | None:
    """None if the figure is usual, or has too little history.

    On the scale that `scaled` gives, `noise` is the standard deviation of one row, and the margin lies between
    `least` and `most`.
    """
    if len(earlier) < FEWEST_BATCHES:
        return None
    figures = sorted(each.figure for each in earlier)
    tenth = len(figures) // 10
    if figures[tenth] <= now.figure <= figures[-1 - tenth]:
        return None
    sign = 1 if now.figure > figures[-1 - tenth] else -1
    spread = (scaled(figures[-1 - tenth]) - scaled(figures[tenth])) * SPREADS * (1 + SHORT_HISTORY / len(figures))
    usual_rows = median(each.rows for each in earlier)

    def margin(rows: float) -> float:
        return max(min(spread, most) * math.sqrt(max(usual_rows / rows, 1)), least)

    def edge(side: int) -> float:
        """The furthest usual figure. A few that lie far beyond the rest were bad days, unless they are trusted."""
        ranked = sorted(earlier, key=lambda each: -side * each.figure)
        # Whatever happens every week is in the history more often than this.
        for at in range(min(MOST_OUTLIERS, len(ranked) // 7 - 1), 0, -1):
            step = side * (scaled(ranked[at - 1].figure) - scaled(ranked[at].figure))
            if step > max(margin(usual_rows), STANDARD_ERRORS * noise / math.sqrt(usual_rows)):
                return next((each for each in ranked[:at] if each.is_trusted), ranked[at]).figure
        return ranked[0].figure

    furthest, middle = edge(sign), median(figures)
    if sign * (scaled(now.figure) - scaled(furthest)) <= max(margin(now.rows), 2 * noise / math.sqrt(now.rows)):
        return None
    if sign * (scaled(now.figure) - scaled(middle)) <= STANDARD_ERRORS * noise / math.sqrt(now.rows):
        return None
    return Deviation(now.figure, edge(-1), middle, edge(1))


def share_deviation(now: Reading, earlier: Sequence[Reading], least: float) -> Deviation | None:
    """`least` is how far beyond the usual shares it must lie to matter."""
    found = deviation(now, earlier, noise=1, most=MOST_SHARE_MARGIN, scaled=_stabilized)
    if found is None or found.gap < least:
        return None
    usual = [each for each in earlier if found.low <= each.figure <= found.high]
    share = (sum(each.figure * each.rows for each in usual) + 0.5) / (sum(each.rows for each in usual) + 1)
    return found if _chance_at_most(now, share) < LEAST_CHANCE else None


def _chance_at_most(now: Reading, usual: float) -> float:
    """Chernoff's bound on a share lying this far from the usual one. Unlike a standard error, it holds for few rows."""
    parts = ((now.figure, usual), (1 - now.figure, 1 - usual))
    return math.exp(-now.rows * sum(part * math.log(part / expected) for part, expected in parts if part))


def _stabilized(share: float) -> float:
    """On this scale, chance moves small and large shares alike."""
    return 2 * math.asin(math.sqrt(share))
