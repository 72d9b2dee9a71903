"""The guard on SQL typed into the sheet. The read-only transaction and the role stand behind it."""

from dataclasses import dataclass, replace

from dq_assets.model.errors import DqError
from dq_assets.model.wording import quoted
from dq_assets.postgres.catalog import Catalog
from dq_assets.postgres.tables import Column, Table
from dq_assets.postgres.tokens import Token, join, tokenize

DEEPEST_NESTING = 100
HARMLESS = frozenset({"random", "clock_timestamp", "timeofday", "gen_random_uuid"})
# Marked stable, yet they run SQL given as text, or take a transaction id.
MISLABELLED = frozenset(
    {"crosstab", "crosstab2", "crosstab3", "crosstab4", "connectby", "xpath_table"}
    | {"txid_current", "pg_current_xact_id"}
)
CLOCK_WORDS = {"current_timestamp": "timestamptz", "current_date": "date", "localtimestamp": "timestamp"}
QUERY_WORDS = ("select", "with", "values", "table")
TYPOGRAPHIC_QUOTES = "‘’“”"


@dataclass(frozen=True)
class FreeSql:
    sql: str
    columns: tuple[Column, ...]
    """Those of the rule's own table that it names."""
    tables: tuple[Table, ...]
    """Those that it reads in subqueries."""
    names: frozenset[str]


def guard_condition(text: str, table: Table, catalog: Catalog, now: str | None = None) -> FreeSql:
    """One condition, in parentheses that it cannot leave. `now` is SQL that takes the clock's place."""
    tokens = _statement(text)
    if tokens and tokens[0].kind == "word" and tokens[0].name == "where":
        tokens.pop(0)
    return _guard(tokens, table, catalog, now)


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
    """At each semicolon, and at each `vs` that a query follows."""
    tokens = list(tokenize(text))
    queries: list[list[Token]] = [[]]
    for index, token in enumerate(tokens):
        if token.text == ";" or (token.text.lower() in ("vs", "versus") and _starts_a_query(tokens[index + 1 :])):
            queries.append([])
        else:
            queries[-1].append(token)
    return [join(query) for query in queries if query]


def _query(text: str) -> list[Token]:
    tokens = _statement(text)
    if not _starts_a_query(tokens):
        raise DqError("One SELECT is needed here.")
    return tokens


def _starts_a_query(tokens: list[Token]) -> bool:
    return next((token.text.lower() for token in tokens if token.text != "("), "") in QUERY_WORDS


def _statement(text: str) -> list[Token]:
    tokens = list(tokenize(text))
    return tokens[:-1] if tokens and tokens[-1].text == ";" else tokens


def _guard(tokens: list[Token], table: Table | None, catalog: Catalog, now: str | None) -> FreeSql:
    _refuse_bad_shape(tokens)
    _refuse_volatile_functions(tokens, catalog)
    names = dict.fromkeys(token.name for token in tokens if token.name)
    return FreeSql(
        sql=f"({join(_with_clock(tokens, now) if now else tokens)})",
        columns=tuple(table.by_name[name] for name in names if table and name in table.by_name),
        tables=_tables_read(tokens, catalog),
        names=frozenset(names),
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


def _with_clock(tokens: list[Token], now: str) -> list[Token]:
    clocked: list[Token] = []
    for token in tokens:
        if token.kind == "word" and token.name in CLOCK_WORDS:
            token = replace(token, text=f"({now})::{CLOCK_WORDS[token.name]}")
        clocked.append(token)
        if [each.name or each.text for each in clocked[-3:]] == ["now", "(", ")"]:
            clocked[-3:] = [replace(clocked[-3], text=f"({now})")]
    return clocked


def _tables_read(tokens: list[Token], catalog: Catalog) -> tuple[Table, ...]:
    found = []
    for index, token in enumerate(tokens):
        if token.name in ("from", "join", "table"):
            following = [each.name or each.text for each in tokens[index + 1 : index + 4]]
            name = "".join(following if following[1:2] == ["."] else following[:1])
            if catalog.find(name):
                found.append(catalog.table(name))
    return tuple(found)
