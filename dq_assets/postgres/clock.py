"""Replaces `now()` and its kin in SQL with one given instant."""

import re
from datetime import datetime

from dq_assets.postgres.tokens import QUOTED, STRING, WORD

CASTS = {"current_date": "date", "localtimestamp": "timestamp", "current_timestamp": "timestamptz"}
FUNCTIONS = ("now", "transaction_timestamp")
CLOCK = (
    rf"(?:pg_catalog\.)?(?P<function>{'|'.join(FUNCTIONS)}) ?\( ?\)"
    rf"|(?P<keyword>{'|'.join(CASTS)})(?![\w$]|[^\x00-\x7f])(?P<precision> ?\( ?[0-9] ?\))?"
)
# Strings, quoted names, aliases and qualified names are matched only so that nothing inside them is taken for a clock.
PARTS = (
    rf"(?P<select>select )?(?:{CLOCK})(?P<is_bare>(?= ?[,)]| from\b))?"
    rf"|{STRING}|{QUOTED}|(?:as |\.)(?![eE]'){WORD}|{WORD}"
)


def instant_sql(moment: datetime) -> str:
    return f"to_timestamp({moment.timestamp():.6f})"


def with_clock(sql: str, now_sql: str) -> str:
    lowered = sql.lower()
    if not any(name in lowered for name in ("now(", "now (", *FUNCTIONS[1:], *CASTS)):
        return sql

    def replacement(match: re.Match[str]) -> str:
        name = (match["function"] or match["keyword"] or "").lower()
        if not name:
            return match.group()
        value = f"CAST({now_sql} AS {CASTS.get(name, 'timestamptz')}{match['precision'] or ''})"
        # As a column of its own, it keeps the name that PostgreSQL would have given it.
        alias = f' AS "{name}"' if match["select"] and match["is_bare"] is not None else ""
        return f"{match['select'] or ''}{value}{alias}"

    return re.sub(PARTS, replacement, sql, flags=re.IGNORECASE | re.ASCII | re.DOTALL)
