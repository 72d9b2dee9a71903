"""A confidence bound on a share. SciPy has the same function, but takes a seventh of a second to import."""

import math

PRECISION = 1e-12
MOST_STEPS = 50


def lowest_share(affected: int, checked: int, chance: float) -> float:
    """The share of failing rows at which this many or more would fail with this small chance (Clopper-Pearson)."""
    sound = max(checked - affected, 0)
    log_ways = math.lgamma(affected + sound + 1) - math.lgamma(affected + 1) - math.lgamma(sound + 1)
    share = affected / (affected + sound + 1)
    # This is Newton's method. The chance's logarithm is concave in the share's, so it always converges.
    for _ in range(MOST_STEPS):
        tail = _tail_over_first_term(affected, sound, share)
        log_chance = log_ways + affected * math.log(share) + sound * math.log1p(-share) + math.log(tail)
        step = (math.log(chance) - log_chance) * tail / affected
        share *= math.exp(step)
        if abs(step) < PRECISION:
            break
    return share


def _tail_over_first_term(affected: int, sound: int, share: float) -> float:
    """The chance that at least `affected` rows fail, divided by the chance that exactly so many do."""
    odds, term, total = share / (1 - share), 1.0, 1.0
    for more in range(sound):
        term *= odds * (sound - more) / (affected + more + 1)
        total += term
        if term < PRECISION:
            break
    return total
