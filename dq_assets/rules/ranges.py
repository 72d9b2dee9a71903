"""The range syntax that several rule types share: `0..120`, `0..`, `..now`, `>0`, `>=1 <10`."""

import re
from dataclasses import dataclass
from decimal import Decimal
from operator import ge, gt, le, lt

from dq_assets.model.errors import DqError
from dq_assets.model.wording import one_line, quoted
from dq_assets.rules.cells import read_count

COMPARISONS = {">=": ge, ">": gt, "<=": le, "<": lt}
WORDS = {">=": "at least", ">": "above", "<=": "at most", "<": "below"}
LONGEST_RANGE = 300
TWO_ENDS = (
    re.compile(r"(.*?) ?(?:\.\.(?!\.)|…) ?(.*)"),
    re.compile(r"between (.+) and (.+)", re.I),
    re.compile(r"(?:from )?(.+) to (.+)", re.I),
    re.compile(r"([\d.,]+) ?[-–] ?([\d.,]+)"),
)


@dataclass(frozen=True)
class Bound:
    operator: str
    text: str
    """Still as typed: the column's type decides how it is read."""

    @property
    def is_lower(self) -> bool:
        return self.operator.startswith(">")

    def admits(self, value: Decimal | int, limit: Decimal | int) -> bool:
        return bool(COMPARISONS[self.operator](value, limit))


def read_range(text: str) -> tuple[Bound, ...]:
    """One or two bounds, the lower first."""
    text = one_line(text).replace("≥", ">=").replace("≤", "<=")
    bounds = _bounds(text) if len(text) <= LONGEST_RANGE and "..." not in text else []
    sides = [bound.is_lower for bound in bounds]
    if not bounds or len(set(sides)) < len(sides) or not all(bound.text for bound in bounds):
        shown = f"{quoted(text)} is not a range." if text else "A range is needed here."
        raise DqError(f"{shown} Write one like 0..120, 0.., ..now, >0 or >=1 <10.")
    return tuple(sorted(bounds, key=lambda bound: not bound.is_lower))


def read_counts(text: str, decimal_comma: bool) -> tuple[tuple[Bound, ...], list[int]]:
    """A range of whole numbers, with the limit of each bound."""
    bounds = read_range(text)
    limits = [read_count(bound.text, decimal_comma) or 0 for bound in bounds]
    refuse_backwards(bounds, limits)
    return bounds, limits


def _bounds(text: str) -> list[Bound]:
    if text.startswith(("<", ">")):
        parts = re.findall(r"([<>]=?) ?([^<>]*)", text)
        return [Bound(operator, re.sub(r"(,|;|&+| and)? ?$", "", end, flags=re.I)) for operator, end in parts]
    for pattern in TWO_ENDS:
        if match := pattern.fullmatch(text):
            return [Bound(operator, end) for operator, end in zip((">=", "<="), match.groups(), strict=True) if end]
    return []


def refuse_backwards(bounds: tuple[Bound, ...], limits: list[Decimal] | list[int]) -> None:
    if len(bounds) == 2 and not (bounds[0].admits(limits[1], limits[0]) and bounds[1].admits(limits[0], limits[1])):
        raise DqError(f"No value can be {describe(bounds)}. Put the lower bound first.")


def describe(bounds: tuple[Bound, ...]) -> str:
    if [bound.operator for bound in bounds] == [">=", "<="]:
        low, high = bounds
        return f"exactly {low.text}" if low.text == high.text else f"between {low.text} and {high.text}"
    return " and ".join(f"{WORDS[bound.operator]} {bound.text}" for bound in bounds)
