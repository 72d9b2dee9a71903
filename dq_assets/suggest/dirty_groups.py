"""Tells a column that should agree within groups, but is often wrong, from one that merely tends to agree."""

import re
from collections import Counter
from collections.abc import Collection
from difflib import SequenceMatcher

from dq_assets.suggest.profile import chance_of_a_match

Votes = list[list[tuple[int, str]]]
"""For each group, its values with their counts, the commonest first."""

MOST_DIRTY = 0.67
FEWEST_VOTERS, FEWEST_GROUPS = 4, 8
LEAST_DECIDED = 0.6
# Where the same few values win everywhere, they are just the column's common values.
MOST_ALIKE_WINNERS = 0.3
MOST_GROUPS_COMPARED = 200
ALIKE = 0.7


def has_enough_voters(sizes: Collection[int]) -> bool:
    """Whether most rows are in groups large enough to outvote many wrong values."""
    large = [size for size in sizes if size >= FEWEST_VOTERS]
    return len(large) >= FEWEST_GROUPS and sum(large) >= sum(sizes) / 2


def has_clear_winners(votes: Votes) -> bool:
    """Whether each large group has a leading value of its own."""
    sizes = [sum(count for count, _ in group) for group in votes]
    if not has_enough_voters(sizes):
        return False
    large = [(group, size) for group, size in zip(votes, sizes, strict=True) if size >= FEWEST_VOTERS]
    winners: Counter[str] = Counter()
    for ((_, winner), *_), size in large:
        winners[winner] += size
    return (
        sum(group[0][0] for group, _ in large) >= (1 - MOST_DIRTY) * winners.total()
        and _is_decided([group for group, _ in large], lead=1.25)
        and chance_of_a_match(winners.values()) <= MOST_ALIKE_WINNERS
    )


def _is_decided(votes: Votes, lead: float) -> bool:
    """Whether most rows are in groups whose winner has this many times the votes of the runner-up."""
    rows: Counter[bool] = Counter()
    for group in votes:
        rows[len(group) == 1 or group[0][0] >= lead * group[1][0]] += sum(count for count, _ in group)
    return rows[True] >= LEAST_DECIDED * rows.total()


def is_noise(votes: Votes) -> bool:
    """Whether the losing values are misspellings of the winner, or no more alike within a group than between groups.

    A real second value, such as a product's other price, recurs within its own group.
    """
    everywhere: Counter[str] = Counter()
    pairs = matches = 0
    for (_, winner), *losers in votes[:: len(votes) // MOST_GROUPS_COMPARED + 1]:
        rows = sum(count for count, _ in losers)
        pairs += rows * (rows - 1)
        matches += sum(count * (count - 1) for count, value in losers if count > 1 and not _is_variant(value, winner))
        everywhere.update({value: count for count, value in losers})
    chance = chance_of_a_match(everywhere.values())
    # A group's losers cannot be its winner, which makes them a little more alike than chance.
    is_scattered = matches <= (chance * (1.1 + chance) + 0.015) * pairs
    return is_scattered and pairs > 2 * FEWEST_GROUPS and _is_decided(votes, lead=1.5)


def _is_variant(value: str, winner: str) -> bool:
    ours, theirs = (re.sub(r"\W", "", each.casefold()) for each in (value, winner))
    has_same_digits = re.sub(r"\D", "", ours) == re.sub(r"\D", "", theirs)
    return has_same_digits and SequenceMatcher(None, ours, theirs).ratio() >= ALIKE
