"""Finds how far a long tail can reach, and so which of its values are impossible."""

import math
from collections.abc import Mapping, Sequence
from itertools import dropwhile, pairwise
from statistics import fmean

from dq_assets.postgres.snapshot import Snapshot
from dq_assets.rules.values import as_number
from dq_assets.suggest.profile import Field, Profile

TAIL_VALUES = 50
FEWEST_LEAPS = 6
# Beyond these, a bound would be a long run of zeros.
NARROWEST, LARGEST = 1e-9, 1e15
# A value is impossible when it is this many times the next one, and the tail would leave such a gap once in e^5 tables.
LEAST_LEAP, SURPRISE = 5, 5
# A gap this wide is impossible in any tail.
WIDEST_LEAP = 30


def with_true_tails(
    samples: Mapping[Field, Sequence[float]], profile: Profile, snapshot: Snapshot
) -> Mapping[Field, Sequence[float]]:
    """Replaces the ends of each ordered sample with those of the whole table, since a sample seldom has the outlier."""
    if not samples or profile.sample_size == profile.row_count:
        return samples
    depth = 5 + TAIL_VALUES * profile.sample_size // profile.row_count
    middles = {field: numbers[depth:-depth] or numbers for field, numbers in samples.items()}
    ends = ", ".join(
        f"array_agg({(number := as_number(field.column))}::text) "
        f"FILTER (WHERE {number} NOT BETWEEN {middle[0]!r} AND {middle[-1]!r})"
        for field, middle in middles.items()
    )
    [found] = snapshot.query(f"SELECT {ends} FROM {profile.table.sql}")
    return {
        field: sorted([*middle, *(number for number in map(float, beyond or ()) if abs(number) < LARGEST)])
        for (field, middle), beyond in zip(middles.items(), found, strict=True)
    }


def find_ceiling(descending: Sequence[float], *, needs_outlier: bool) -> float | None:
    """Returns a limit above the values that belong to the tail, and below those that cannot.

    In a tail that falls like a power, the logarithm of the ratio of the nth largest value to the next, times n, is
    exponentially distributed. Its mean, the Hill estimate, says how far apart the largest values may lie.
    """
    # A stand-in such as 999999 may repeat, and counts once.
    others = list(dropwhile(descending[0].__eq__, descending))
    top_rows = others[: min(len(others) // 4, max(2 * TAIL_VALUES, len(others) // 100))]
    tail = [number for number in dict.fromkeys((descending[0], *top_rows)) if number > NARROWEST][:TAIL_VALUES]
    leaps = [rank * math.log(larger / smaller) for rank, (larger, smaller) in enumerate(pairwise(tail), start=1)]
    if len(leaps) < FEWEST_LEAPS:
        return None
    for rank in range(len(leaps) // 3, 0, -1):
        outlier, top, heaviness = tail[rank - 1], tail[rank], fmean(leaps[rank:])
        if outlier >= WIDEST_LEAP * top or (outlier >= LEAST_LEAP * top and leaps[rank - 1] > SURPRISE * heaviness):
            return min(math.sqrt(outlier * top), top * _room(heaviness))
    limit = tail[0] * _room(fmean(leaps))
    return None if needs_outlier or limit >= LARGEST else limit


def _room(heaviness: float) -> float:
    return max(LEAST_LEAP, math.exp(min(SURPRISE * heaviness, math.log(WIDEST_LEAP))))
