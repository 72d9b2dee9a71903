"""Small pieces of the sentences that people read, and matching of the names that they type."""

import difflib
import re
from collections.abc import Iterable


def count_of(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def percent(part: float, whole: float) -> str:
    """A share that never rounds to 0% or 100% unless it is."""
    share = 100 * part / whole if whole else 0
    if 0 < share < 0.01:
        return "<0.01%"
    if 99.99 < share < 100:
        return ">99.99%"
    return f"{round(share, 2):g}%"


def rough_percent(share: float) -> str:
    """To two digits, but never 0% or 100% unless it is."""
    return f"{float(f'{100 * share:.2g}'):g}%" if 0.0001 <= share < 0.995 else percent(share, 1)


def shorten(text: str, limit: int) -> str:
    return text if len(text) <= limit else text[: limit - 1] + "…"


def one_line(text: str) -> str:
    return " ".join(text.split())


def storable(text: str) -> str:
    """Escapes in JSON and YAML can spell a NUL, or a character in halves, and the ledger takes neither."""
    return text.replace("\0", "").encode("utf-16", "surrogatepass").decode("utf-16", "replace")


def quoted(text: str) -> str:
    return f'"{shorten(one_line(text), 80)}"'


def keyword(text: str) -> str:
    """`Source Table`, `source-table` and `sourceTable` all become `sourcetable`."""
    return re.sub(r"[\W_]+", "", text.casefold())


def near_miss(typed: str, known: Iterable[str], cutoff: float = 0.7) -> str | None:
    by_folded = {name.casefold(): name for name in known}
    close = difflib.get_close_matches(typed[:200].casefold(), by_folded, n=1, cutoff=cutoff)
    return by_folded[close[0]] if close else None


def did_you_mean(typed: str, known: Iterable[str]) -> str:
    """A sentence to append to an error, or nothing."""
    name = near_miss(typed, known)
    return f" Did you mean {quoted(name)}?" if name else ""
