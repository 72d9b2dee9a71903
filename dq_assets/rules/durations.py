"""Lengths of time, as people type them and read them."""

import re
from datetime import timedelta

UNITS = {
    timedelta(milliseconds=1): ("ms",),
    timedelta(seconds=1): ("s", "sec", "secs", "second", "seconds"),
    timedelta(minutes=1): ("m", "min", "mins", "minute", "minutes"),
    timedelta(hours=1): ("h", "hr", "hrs", "hour", "hours"),
    timedelta(days=1): ("d", "day", "days"),
    timedelta(weeks=1): ("w", "week", "weeks"),
}
UNIT_BY_WORD = {word: unit for unit, words in UNITS.items() for word in words}
DURATION = re.compile(r"([0-9]{1,5}(?:\.[0-9]{1,3}|,[0-9]{1,2})?) ?([a-z]+)")
LONGEST = timedelta(days=3660)
DAY = timedelta(days=1)
WEEK = timedelta(weeks=1)


def find_duration(text: str) -> tuple[timedelta, timedelta] | None:
    """`90m`, `24h` or `2 days`: the length, and the unit that it was given in. None for other text."""
    match = DURATION.fullmatch(text.lower())
    if match is None or match[2] not in UNIT_BY_WORD:
        return None
    unit = UNIT_BY_WORD[match[2]]
    length = unit * float(match[1].replace(",", "."))
    return (length, unit) if length <= LONGEST else None


def describe(length: timedelta) -> str:
    hours, minutes = divmod(int(length.total_seconds() // 60), 60)
    parts = [(hours // 24, "d"), (hours % 24, "h")] if hours >= 72 else [(hours, "h"), (minutes, "min")]
    return " ".join(f"{amount:,} {unit}" for amount, unit in parts if amount) or "under a minute"
