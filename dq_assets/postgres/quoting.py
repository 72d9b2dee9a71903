"""The only way that names and values get into SQL text."""

from collections.abc import Iterable

from psycopg import sql


def identifier(*parts: str) -> str:
    return sql.Identifier(*parts).as_string()


def literal(value: str) -> str:
    """An untyped literal, which takes the type of whatever it is compared with."""
    return sql.Literal(value).as_string().strip()


def number_array(numbers: Iterable[int]) -> str:
    return f"'{{{','.join(map(str, numbers))}}}'::bigint[]"


def all_of(*conditions: str) -> str:
    """Joins conditions that are each already safe to put beside AND. Empty ones are left out."""
    return " AND ".join(condition for condition in conditions if condition) or "true"


def parsed_only(query: str) -> str:
    """Has PostgreSQL parse a query, which locks its tables, without planning it. A select list may be appended.

    LIMIT 0 would not do, since the planner calls functions that may read rows.
    """
    return f"WITH dq_unused AS ({query}) SELECT"


def count_and_first_sql(query: str, text: str, limit: int) -> str:
    """Selects how many rows a parenthesized query returns, and an array of `text` for the first of them.

    `text` knows a row as `dq_found`. The rows stream through, where `count(*) OVER ()` would write them all to disk.
    """
    return (
        "SELECT count(*), coalesce(array_agg(dq_text) FILTER (WHERE dq_text IS NOT NULL), '{}') "
        f"FROM (SELECT CASE WHEN row_number() OVER (ROWS UNBOUNDED PRECEDING) <= {limit} THEN {text} END "
        f"FROM {query} AS dq_found) AS dq_numbered (dq_text)"
    )
