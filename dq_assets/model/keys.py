"""The key of a problem: what makes two findings the same incident."""

import hashlib
import json
import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache

CHECK_ERROR = "check_error"
# A run asks for each rule's digests about ten times.
DIGESTS_CACHED = 2**16
# A comment, or text in any of SQL's quotes. Spacing inside these is part of the meaning.
QUOTED = re.compile(
    r"""(--[^\n]*|/\*.*?\*/)|\b[eE]'(?:[^'\\]|\\.|'')*+'|'[^']*'|"[^"]*"|(\$\w*\$).*?\2|(?P<space>\s+)""", re.DOTALL
)


def digest(parts: Sequence[str | None]) -> str:
    return hashlib.sha256(json.dumps(parts).encode()).hexdigest()[:16]


def respaced(sql: str, space: str = " ") -> str:
    """The SQL with each run of white space replaced, except inside quotes."""

    def replacement(match: re.Match[str]) -> str:
        if match["space"]:
            return space
        return space.join(match[1].split()) if match[1] else match[0]

    return QUOTED.sub(replacement, sql.strip())


@dataclass(frozen=True)
class Key:
    """What makes two findings the same problem."""

    source_table: str
    field_name: str
    error_type: str
    filter: str = ""
    variant: str = ""
    """What else tells two problems on one field apart, such as a metric's figure."""

    @property
    def fingerprint(self) -> str:
        return _fingerprint(self.source_table, self.field_name, self.error_type, self.filter, self.variant)

    @property
    def error_key(self) -> "Key":
        """The key of this rule's failure to run. Each rule has its own, so that one error hides no other."""
        return Key(self.source_table or RULES.source_table, self.field_name, CHECK_ERROR, self.filter, self.kind)

    @property
    def kind(self) -> str:
        """The type, with whatever tells it from others of that type: `metric sum(cost) by brand`."""
        return f"{self.error_type} {self.variant}".strip()

    @property
    def subject(self) -> str:
        return ".".join(part for part in (self.source_table, self.field_name) if part)


@lru_cache(DIGESTS_CACHED)
def _fingerprint(source_table: str, field_name: str, error_type: str, condition: str, variant: str) -> str:
    parts = [source_table, field_name.replace(", ", ","), error_type, respaced(condition, "")]
    return digest([*parts, respaced(variant, "")] if variant else parts)


RULES = Key("(rules)", "", CHECK_ERROR)
SOURCES = Key("(sources)", "", CHECK_ERROR)
DATABASE = Key("(database)", "", CHECK_ERROR)
