"""Refuses SQL from the sheet that could do more than read. The read-only transaction and the role back this up."""

from dataclasses import dataclass, replace

from dq_assets.model.errors import DqError
from dq_assets.model.wording import quoted
from dq_assets.postgres.catalog import Catalog
from dq_assets.postgres.clock import with_clock
from dq_assets.postgres.dependencies import tables_read
from dq_assets.postgres.plain_sql import is_plain
from dq_assets.postgres.tables import Column, Table
from dq_assets.postgres.tokens import Token, join, tokenize

DEEPEST_NESTING = 100
HARMLESS = frozenset({"random", "clock_timestamp", "timeofday", "gen_random_uuid"})
# Marked stable, yet they run SQL given as text, or take a transaction id.
MISLABELLED = frozenset(
    {"crosstab", "crosstab2", "crosstab3", "crosstab4", "connectby", "xpath_table"}
    | {"txid_current", "pg_current_xact_id"}
)
QUERY_WORDS = ("select", "with", "values", "table")
TYPOGRAPHIC_QUOTES = "‘’“”"


@dataclass(frozen=True)
class FreeSql:
    sql: str
    columns: tuple[Column, ...]
    """The columns of the rule's own table that the SQL names."""
    tables: tuple[Table, ...]
    """The tables and views that its queries and functions read, and the tables behind those views."""
    names: frozenset[str]
    is_plain: bool
    """Its answer can change only when its row does."""


def guard_condition(text: str, table: Table, catalog: Catalog, now: str | None = None) -> FreeSql:
    """One condition, in parentheses that it cannot leave. `now` is SQL that takes the clock's place."""
    tokens = _statement(text)
    if tokens and tokens[0].kind == "word" and tokens[0].name == "where":
        tokens.pop(0)
    return _guard(tokens, table, catalog, now, is_condition=True)


def guard_select(text: str, table: Table, catalog: Catalog, now: str | None, *, bare_name: bool) -> FreeSql:
    """One query, in parentheses. With `bare_name` the table loses its schema, so that a WITH can stand in for it."""
    tokens = _query(text)
    if bare_name:
        for index in reversed(range(len(tokens) - 2)):
            if [each.name or each.text for each in tokens[index : index + 3]] == [table.schema, ".", table.name]:
                tokens[index : index + 3] = [replace(tokens[index + 2], follows_space=True)]
    return _guard(tokens, table, catalog, now)


def guard_query(text: str, catalog: Catalog) -> FreeSql:
    """One query, in parentheses, that belongs to no table in particular."""
    return _guard(_query(text), None, catalog, None)


def split_queries(text: str) -> list[str]:
    """Splits text at each semicolon, and at each `vs` that a query follows."""
    tokens = list(tokenize(text))
    queries: list[list[Token]] = [[]]
    for index, token in enumerate(tokens):
        if token.text == ";" or (token.text.lower() in ("vs", "versus") and _is_a_side(tokens[index + 1 :])):
            queries.append([])
        else:
            queries[-1].append(token)
    return [join(query) for query in queries if query]


def _query(text: str) -> list[Token]:
    tokens = _statement(text)
    if not _starts_a_query(tokens):
        raise DqError("One SELECT is needed here.")
    return tokens


def _is_a_side(tokens: list[Token]) -> bool:
    """Whether a query starts here, with or without the name of its database, as in `crm: SELECT`."""
    has_prefix = len(tokens) > 2 and tokens[0].kind == "word" and tokens[1].text == ":"
    return _starts_a_query(tokens[2:] if has_prefix else tokens)


def _starts_a_query(tokens: list[Token]) -> bool:
    return next((token.text.lower() for token in tokens if token.text != "("), "") in QUERY_WORDS


def _statement(text: str) -> list[Token]:
    tokens = list(tokenize(text))
    return tokens[:-1] if tokens and tokens[-1].text == ";" else tokens


def _guard(
    tokens: list[Token], table: Table | None, catalog: Catalog, now: str | None, *, is_condition: bool = False
) -> FreeSql:
    _refuse_bad_shape(tokens)
    _refuse_volatile_functions(tokens, catalog)
    names = dict.fromkeys(token.name for token in tokens if token.name)
    sql = f"({join(tokens)})"
    return FreeSql(
        sql=with_clock(sql, now) if now else sql,
        columns=tuple(table.by_name[name] for name in names if table and name in table.by_name),
        tables=tables_read(f"SELECT {sql} FROM {table.sql}" if table and is_condition else sql, names, catalog),
        names=frozenset(names),
        is_plain=bool(table and is_condition and is_plain(tokens, table)),
    )


def _refuse_bad_shape(tokens: list[Token]) -> None:
    if not tokens:
        raise DqError("A SQL condition is needed here.")
    depth = 0
    for token in tokens:
        if token.text == ";":
            raise DqError("Only one SQL condition or query is allowed, with no semicolon.")
        if token.kind == "word" and any(mark in token.text for mark in TYPOGRAPHIC_QUOTES):
            raise DqError("SQL needs straight quotes ('), and these are typographic ones.")
        depth += (token.text == "(") - (token.text == ")")
        if depth < 0:
            break
        if depth > DEEPEST_NESTING:
            raise DqError(f"Parentheses may nest at most {DEEPEST_NESTING} deep.")
    if depth:
        raise DqError("The parentheses do not match.")


def _refuse_volatile_functions(tokens: list[Token], catalog: Catalog) -> None:
    texts = ["", "", *(token.text for token in tokens), ""]
    for index, token in enumerate(tokens):
        name = token.name
        if name is None or name in HARMLESS or not (name in MISLABELLED or name in catalog.volatile_functions):
            continue
        # `(1).pg_advisory_lock` is a call too.
        is_called = texts[index + 3] == "(" or texts[index : index + 2] == [")", "."]
        if is_called or not catalog.is_a_column(name):
            raise DqError(
                f"The function {quoted(name)} could change something, and a rule may only look. "
                "If it is your own and only reads, declare it STABLE."
            )
