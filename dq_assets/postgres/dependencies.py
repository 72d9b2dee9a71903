"""Asks PostgreSQL which tables a query or a view reads, so that all of them can be locked."""

import re
from collections.abc import Collection, Iterable
from dataclasses import replace
from weakref import WeakKeyDictionary

import psycopg

from dq_assets.model.databases import qualified
from dq_assets.postgres.catalog import Catalog
from dq_assets.postgres.quoting import literal, parsed_only
from dq_assets.postgres.tables import Table
from dq_assets.postgres.tokens import QUOTED, WORD, Token, join, tokenize

# Planning must not wait for a reload, since nothing watches the locks that it has taken meanwhile.
WITHOUT_WAITING = "SET TRANSACTION READ ONLY; SET LOCAL lock_timeout = '100ms'"
NAMES = """
SELECT nspname || '.' || relname FROM pg_catalog.pg_class c JOIN pg_catalog.pg_namespace n ON n.oid = relnamespace
WHERE relkind IN ('r', 'p', 'v', 'm', 'f') AND nspname NOT IN ('pg_catalog', 'information_schema') AND {}"""
LOCKED = "c.oid IN (SELECT relation FROM pg_catalog.pg_locks WHERE pid = pg_backend_pid())"

# Gives each relation that a view's definition uses, and each function that it calls.
USED_BY_VIEW = """
SELECT DISTINCT n.nspname || '.' || c.relname, p.proname
FROM pg_catalog.pg_class v JOIN pg_catalog.pg_rewrite r ON r.ev_class = v.oid AND r.ev_type = '1'
JOIN pg_catalog.pg_depend d ON d.classid = 'pg_catalog.pg_rewrite'::regclass AND d.objid = r.oid
LEFT JOIN pg_catalog.pg_class c ON d.refclassid = 'pg_catalog.pg_class'::regclass AND c.oid = d.refobjid
LEFT JOIN pg_catalog.pg_namespace n ON n.oid = c.relnamespace
LEFT JOIN pg_catalog.pg_proc p ON d.refclassid = 'pg_catalog.pg_proc'::regclass AND p.oid = d.refobjid
WHERE v.relname = {name} AND v.relnamespace = to_regnamespace(quote_ident({schema}))"""

OWN_FUNCTIONS = """
SELECT {} FROM pg_catalog.pg_proc p JOIN pg_catalog.pg_language l ON l.oid = prolang
WHERE lanname NOT IN ('c', 'internal') AND p.oid >= 16384"""

_FUNCTION_NAMES: WeakKeyDictionary[Catalog, frozenset[str]] = WeakKeyDictionary()


def tables_read(query: str, names: Collection[str], catalog: Catalog) -> tuple[Table, ...]:
    """Returns the tables and views that a query reads. `names` are the identifiers and keywords in its text."""
    has_subquery = any(word in names for word in ("select", "table"))
    direct = _locked_by_parsing(query, names, catalog) if has_subquery else []
    return _expand([*direct, *_named_in_functions(names, catalog)], catalog)


def tables_behind(table: Table, catalog: Catalog) -> tuple[Table, ...]:
    """Returns what reading a view reads. A materialized view holds its own rows, so nothing is behind it."""
    return _expand(_used_by(table, catalog), catalog)


def _expand(names: Iterable[str], catalog: Catalog) -> tuple[Table, ...]:
    found: dict[str, Table] = {}
    waiting = list(names)
    while waiting:
        name = qualified(catalog.database, waiting.pop())
        if name not in found and catalog.find(name):
            found[name] = catalog.table(name)
            waiting += _used_by(found[name], catalog)
    return tuple(found[name] for name in sorted(found))


def _locked_by_parsing(query: str, names: Collection[str], catalog: Catalog) -> list[str]:
    """Parsing a query locks all that it reads. If it cannot be parsed now, any of its words may be a table."""
    parsing = parsed_only(join([escaped(token) for token in tokenize(query)]))
    try:
        # Statements that are sent together share a transaction, which ends with the last of them.
        found = catalog.ask(f"{WITHOUT_WAITING}; {parsing} * FROM ({NAMES.format(LOCKED)}) AS dq_locked")
    except psycopg.Error:
        # If the query is at fault, its rule says so when it runs.
        return _tables_named(names, catalog)
    return [name for (name,) in found]


def escaped(token: Token) -> Token:
    """Respells a string so that it ends at the same place even where `standard_conforming_strings` is off."""
    if token.text.startswith("'") and "\\" in token.text:
        return replace(token, text="E" + token.text.replace("\\", "\\\\"), follows_space=True)
    return token


def _used_by(table: Table, catalog: Catalog) -> list[str]:
    if table.relkind != "v":
        return []
    used = catalog.ask(USED_BY_VIEW.format(name=literal(table.name), schema=literal(table.schema)))
    relations = [name for name, _ in used if name and name != f"{table.schema}.{table.name}"]
    return relations + _named_in_functions([function for _, function in used if function], catalog)


def _named_in_functions(names: Collection[str], catalog: Catalog) -> list[str]:
    """PostgreSQL does not record what a function reads, so any word in its body may be a table."""
    if not names:
        return []
    if catalog not in _FUNCTION_NAMES:
        _FUNCTION_NAMES[catalog] = frozenset(name for (name,) in catalog.query(OWN_FUNCTIONS.format("proname")))
    words: set[str] = set()
    seen: set[str] = set()
    while called := _FUNCTION_NAMES[catalog].intersection([*names, *words]) - seen:
        seen |= called
        bodies = OWN_FUNCTIONS.format("coalesce(pg_get_function_sqlbody(p.oid), prosrc)")
        for (body,) in catalog.ask(f"{bodies} AND proname IN ({_listed(called)})"):
            words |= {
                word[1:-1].replace('""', '"') if word[0] == '"' else word.lower()
                for word in re.findall(f"{QUOTED}|{WORD}", body)
            }
    return _tables_named(words, catalog) if words else []


def _tables_named(words: Iterable[str], catalog: Catalog) -> list[str]:
    listed = _listed(words)
    condition = f"relname IN ({listed}) AND (pg_table_is_visible(c.oid) OR nspname IN ({listed}))"
    return [name for (name,) in catalog.ask(NAMES.format(condition))]


def _listed(words: Iterable[str]) -> str:
    return ", ".join(map(literal, sorted(words)))
