"""The notation for several databases, as in `crm:customers`. The database of DQ_DATABASE_URL has the empty name."""

import re
from collections.abc import Collection

from dq_assets.model.keys import DATABASE, Key

NAME = r"[a-z][a-z0-9_]*"
PREFIXED = re.compile(rf"\s*({NAME})\s*:(?!:)\s*", re.IGNORECASE | re.ASCII)


def split_prefix(text: str) -> tuple[str, str]:
    """What may be a database's name at the start of a text, and the rest."""
    match = PREFIXED.match(text)
    return (match[1].lower(), text[match.end() :]) if match else ("", text)


def split_database(text: str, names: Collection[str]) -> tuple[str, str]:
    """A prefix counts only if it is one of these names, because a table's own name may hold a colon."""
    name, rest = split_prefix(text)
    return (name, rest) if name in names else ("", text)


def qualified(database: str, table: str) -> str:
    return f"{database}:{table}" if database else table


def variable_of(database: str, setting: str = "database_url") -> str:
    return f"DQ_{setting}{'_' if database else ''}{database}".upper()


def outage_key(database: str) -> Key:
    """The key of the one incident of a database that cannot be checked."""
    return Key(qualified(database, DATABASE.source_table), "", DATABASE.error_type)


def outage_of(key: Key) -> str | None:
    """The database whose outage this is the key of, if it is one."""
    name = split_prefix(key.source_table)[0]
    return name if key == outage_key(name) else None
