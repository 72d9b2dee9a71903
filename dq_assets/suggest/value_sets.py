"""Finds columns that hold a small, settled set of values, and leaves the slips out of the list."""

import re
from collections.abc import Mapping, Set
from difflib import SequenceMatcher
from itertools import groupby

from dq_assets.postgres.tables import Kind
from dq_assets.rules.values import NUMBER
from dq_assets.suggest import names
from dq_assets.suggest.draft import MOST_FAILING, Draft, list_cell
from dq_assets.suggest.profile import Field, folded

MOST_VALUES = 15
MOST_SPELLINGS = 200
# A value that only a few rows have might single somebody out.
FEWEST_ROWS = 5
MOST_UNEXPLAINED = 0.005
SLIPS_ARE_RARER_BY = 10
STRAYS_ARE_RARER_BY = 50
ALIKE = 0.6
LISTABLE = re.compile(r"(?!.*(?:[0-9]{4}|[=@]|; *[+-])).{1,60}")


def find_value_set(field: Field, outvoted: Set[str]) -> Draft | None:
    """`outvoted` are values that another column shows to be wrong in most of their rows."""
    if field.column.kind is not Kind.TEXT or len(field.counts) > MOST_SPELLINGS or field.may_be_personal:
        return None
    if names.ends_in(field.name, names.OPEN_ENDED):
        return None
    accepted: dict[str, int] = {}
    strays: dict[str, int] = {}
    slips = 0
    for value, count in field.counts.most_common():
        if value in outvoted or any(_is_slip(value, count, *common) for common in accepted.items()):
            slips += count
        elif count < FEWEST_ROWS or count * STRAYS_ARE_RARER_BY < min(accepted.values(), default=0):
            strays[value] = count
        else:
            accepted[value] = count
    rows, unexplained = len(field.values), sum(strays.values())
    # One value, and no misspelling of it, is more often a young table than a law.
    fewest = 1 if slips else 2
    if (
        not fewest <= len(accepted) <= MOST_VALUES
        or unexplained > MOST_UNEXPLAINED * rows
        or slips + unexplained > MOST_FAILING * rows
        or not all(map(is_quotable, accepted))
        or field.share_matching(NUMBER) > 0.5
        or _is_still_growing(field, accepted.keys())
        or _has_a_tail(strays, accepted)
    ):
        return None
    reason = "Nearly every row has one of these few values."
    return Draft((field.column,), "accepted_values", reason, list_cell(sorted(accepted)), field.filter)


def is_quotable(value: str) -> bool:
    return value.isprintable() and LISTABLE.fullmatch(value) is not None


def _has_a_tail(strays: Mapping[str, int], accepted: Mapping[str, int]) -> bool:
    """Whether a stray is a code like the listed ones and not much rarer, and so may well be right."""
    lengths = set(map(len, accepted))
    return (
        len(lengths) == 1
        and all(map(str.isupper, accepted))
        and any(
            value.isupper() and len(value) in lengths and count * STRAYS_ARE_RARER_BY >= min(accepted.values())
            for value, count in strays.items()
        )
    )


def _is_slip(value: str, count: int, common: str, common_count: int) -> bool:
    ours, theirs = folded(value), folded(common)
    if ours == theirs:
        return count * 2 <= common_count
    # `unpaid` is no slip for `paid`, nor `tier 3` for `tier 1`.
    is_deliberate = ours[2:].endswith(theirs) or re.sub("[0-9]+", "0", ours) == re.sub("[0-9]+", "0", theirs)
    return (
        count * SLIPS_ARE_RARER_BY <= common_count
        and not is_deliberate
        and abs(len(ours) - len(theirs)) <= 1
        and all(SequenceMatcher(None, one, other).ratio() >= ALIKE for one, other in _parts(ours, theirs))
    )


def _parts(one: str, other: str) -> list[tuple[str, str]]:
    """Word by word where possible, since the rest of a long label can hide a wholly different word."""
    ours, theirs = one.split(), other.split()
    if len(ours) != len(theirs):
        return [(one, other)]
    return [pair for pair in zip(ours, theirs, strict=True) if len(pair[1]) > 2 or len(ours) == 1] or [(one, other)]


def _is_still_growing(field: Field, accepted: Set[str]) -> bool:
    """Where the later rows brought new values, or each value comes in one block, the next rows will bring more."""
    blocks = sum(1 for _ in groupby(value for value in field.values if value in accepted))
    if 1 < blocks <= len(accepted):
        return True
    middle = len(field.values) // 2
    new = accepted - set(field.values[:middle])
    return sum(field.counts[value] for value in new) > MOST_UNEXPLAINED * middle
