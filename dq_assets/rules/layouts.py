"""Turns a date layout such as `DD/MM/YYYY HH:mm` or `%d.%m.%Y` into a regex that only real dates match.

A regex is used because, before PostgreSQL 16, a date cannot be parsed without the risk of an error.
"""

import re
from collections.abc import Iterable
from typing import NamedTuple

from dq_assets.model.errors import DqError
from dq_assets.model.wording import quoted

MONTHS = "January February March April May June July August September October November December".split()  # noqa: SIM905
FOURTH = "(?:0[48]|[2468][048]|[13579][26])"
ANY_YEAR = {"YYYY": "(?!0000)[0-9]{4}", "YY": "[0-9]{2}"}
LEAP_YEAR = {"YYYY": f"(?:[0-9]{{2}}{FOURTH}|{FOURTH}00)", "YY": f"(?:00|{FOURTH})"}
# Each part of a layout, in our own spelling, by the unit that it gives.
UNITS = {
    **dict.fromkeys(("YYYY", "YY"), "year"),
    **dict.fromkeys(("MMMM", "MMM", "MM", "M"), "month"),
    **dict.fromkeys(("DD", "D"), "day"),
    **dict.fromkeys(("HH", "H"), "hour"),
    "MI": "minute",
    "SS": "second",
    "SSS": "fraction",
    "SSSSSS": "fraction",
    "F": "fraction",
    "A": "half of the day",
    "Z": "zone",
}
FIXED = {
    "MI": "[0-5][0-9]",
    "SS": "[0-5][0-9]",
    "SSS": "[0-9]{3}",
    "SSSSSS": "[0-9]{6}",
    "F": "[0-9]{1,6}",
    "A": "[AaPp][Mm]",
    "Z": "(?:Z|[+-](?:0[0-9]|1[0-5])(?::?[0-5][0-9])?)",
}
SYNONYMS = {"MONTH": "MMMM", "MON": "MMM", "HH24": "HH", "HH12": "HH", "AM": "A", "PM": "A", "XXX": "Z"}
DIRECTIVES = {
    "%Y": "YYYY",
    "%y": "YY",
    "%B": "MMMM",
    "%b": "MMM",
    "%m": "MM",
    "%-m": "M",
    "%d": "DD",
    "%-d": "D",
    "%H": "HH",
    "%-H": "H",
    "%I": "HH",
    "%-I": "H",
    "%M": "MI",
    "%S": "SS",
    "%f": "F",
    "%p": "A",
    "%z": "Z",
}
LETTERS = re.compile(r"(?i:HH24|HH12|MONTH|MON|MI|[AP]M)|(.)\1*", re.DOTALL)
DIRECTIVE = re.compile(r"%-?[A-Za-z]|.", re.DOTALL)
SEPARATORS = re.compile(r"[-/.:, _TZ]+|[^\x00-\x7f]+")
# Text with any of these signs is a regex. Without them, it could match little but itself.
REGEX_SIGN = re.compile(r"[][\\^$|?*+(){}]")
MEANT_AS_LAYOUT = re.compile(
    r"%[YyHF]|%-?[dm].?%|(?i:(?<![a-z])(?:y{4}(?![a-z])|(?=[dmy]*[dm])(?=[dmy]*yy)[dmy]{4,}|hh?:m|[dm]{1,4}[-/. ]y{2}"
    r"|y{2,}[-/. ][dm]|dd[-/.]mm(?![a-z])|mm[-/.]dd(?![a-z])))"
)
ADVICE = "Write a layout like YYYY-MM-DD, DD/MM/YYYY HH:mm or %d.%m.%Y. For a regex, start with ^."


class Days(NamedTuple):
    """Each of these days exists in each of these months."""

    days: Iterable[int]
    months: Iterable[int]
    years: dict[str, str]


REAL_DAYS = (
    Days(range(1, 29), range(1, 13), ANY_YEAR),
    Days((29, 30), (1, *range(3, 13)), ANY_YEAR),
    Days((31,), (1, 3, 5, 7, 8, 10, 12), ANY_YEAR),
    Days((29,), (2,), LEAP_YEAR),
)


def layout_regex(typed: str) -> str | None:
    """Returns None for text that is not meant as a layout."""
    if REGEX_SIGN.search(typed) or not MEANT_AS_LAYOUT.search(typed):
        return None
    parts = _from_directives(typed) if "%" in typed else _from_letters(typed)
    units = [UNITS[part] for part in parts if part in UNITS]
    if repeated := next((unit for unit in units if units.count(unit) > 1), None):
        raise DqError(f"{quoted(typed)} has the {repeated} twice. {ADVICE}")
    for unit, needed in (("day", "month"), ("minute", "hour"), ("second", "minute")):
        if unit in units and needed not in units:
            hint = " The month is %m, and the minute is %M." if "%" in typed else ""
            raise DqError(f"{quoted(typed)} has a {unit} and no {needed}.{hint} {ADVICE}")
    hours = range(1, 13) if "A" in parts or re.search("%-?I|(?i:HH12)", typed) else range(24)
    forms = dict.fromkeys("".join(_regex(part, days, hours) for part in parts) for days in REAL_DAYS)
    return f"^(?:{'|'.join(forms)})$"


def _from_directives(typed: str) -> list[str]:
    pieces = DIRECTIVE.findall(typed.replace("%F", "%Y-%m-%d").replace("%T", "%H:%M:%S"))
    return [DIRECTIVES.get(piece) or _separator(piece, typed) for piece in pieces]


def _from_letters(typed: str) -> list[str]:
    """Letter case is ignored, since tools disagree on it. `mm` is the minute if it follows the hour."""
    parts: list[str] = []
    for piece in (match[0] for match in LETTERS.finditer(typed.replace("'T'", "T").replace('"T"', "T"))):
        part = SYNONYMS.get(piece.upper(), piece.upper())
        if part == "MM" and [UNITS[each] for each in parts if each in UNITS][-1:] == ["hour"]:
            part = "MI"
        parts.append(part if part in UNITS else _separator(piece, typed))
    return parts


def _separator(piece: str, typed: str) -> str:
    """Returns a regex, which no part's name is equal to."""
    if not SEPARATORS.fullmatch(piece):
        raise DqError(f"{quoted(piece)} means nothing in the layout {quoted(typed)}. {ADVICE}")
    return "".join(f"[{each}]" for each in piece)


def _regex(part: str, real: Days, hours: range) -> str:
    if part in real.years:
        return real.years[part]
    if part in ("MMM", "MMMM"):
        names = (MONTHS[month - 1][: 3 if part == "MMM" else None] for month in real.months)
        return _any_of("".join(f"[{letter.upper()}{letter.lower()}]" for letter in name) for name in names)
    if numbers := {"day": real.days, "month": real.months, "hour": hours}.get(UNITS.get(part, "")):
        by_tens: dict[int, str] = {}
        for number in numbers:
            by_tens[number // 10] = by_tens.get(number // 10, "") + str(number % 10)
        zero = "0" if len(part) == 2 else "0?"
        return _any_of(f"{tens or zero}[{ones}]" for tens, ones in by_tens.items())
    return FIXED.get(part, part)


def _any_of(regexes: Iterable[str]) -> str:
    return f"(?:{'|'.join(regexes)})"
