"""Reads a cell that names fields. Each is a column, a path into one, or a SQL expression, tried in that order."""

import re
from collections.abc import Callable

from dq_assets.model import respaced
from dq_assets.model.errors import DqError
from dq_assets.model.wording import did_you_mean, quoted
from dq_assets.postgres.catalog import Catalog
from dq_assets.postgres.expressions import computed_column
from dq_assets.postgres.guard import FreeSql
from dq_assets.postgres.tables import Column, Table, match_name
from dq_assets.postgres.tokens import tokenize
from dq_assets.postgres.whole_rows import may_read_whole_rows
from dq_assets.rules.paths import Field, read_path

MARK = re.compile(r"""'[^']*'|"[^"]*"|[][(),]""")
SQL_SIGN = re.compile(r"[(|:*/+<>=]| - |^case ", re.I)

Guard = Callable[[str], FreeSql]


def read_fields(typed: str, table: Table, catalog: Catalog, guard: Guard | None) -> tuple[Field, ...]:
    """Without a guard, expressions are not accepted."""
    if match_name(typed, table.by_name) or all(match_name(part.strip(), table.by_name) for part in typed.split(",")):
        return tuple(map(Field, table.column_list(typed)))
    return tuple(_read_field(part.strip(), table, catalog, guard) for part in _split(typed))


def _split(typed: str) -> list[str]:
    """Splits at the commas that are outside quotes and brackets."""
    parts, start, depth = [], 0, 0
    for mark in MARK.finditer(typed):
        depth += (mark[0] in "([") - (mark[0] in ")]")
        if mark[0] == "," and not depth:
            parts.append(typed[start : mark.start()])
            start = mark.end()
    return [*parts, typed[start:]]


def _read_field(typed: str, table: Table, catalog: Catalog, guard: Guard | None) -> Field:
    if match_name(typed, table.by_name):
        return Field(table.column(typed))
    if path := read_path(typed, table, catalog):
        return path
    missing, hint = f"{table.label} has no column {quoted(typed)}.", did_you_mean(typed, table.by_name)
    if guard and not re.fullmatch(r"\w*", typed):
        try:
            return Field(_read_expression(typed, table, catalog, guard), is_sql=True)
        except DqError as error:
            if SQL_SIGN.search(typed):
                hint = _hint_for_sql(typed, table) or hint
                raise DqError(f"{missing} Nor does it work as an expression. {error}{hint}") from None
    raise DqError(missing + (hint or did_you_mean(re.split(r"[.\[]", typed)[0], table.by_name)))


def _hint_for_sql(typed: str, table: Table) -> str:
    """Offers a column for the first word that nearly names one. A function's name is not such a word."""
    words = re.findall(r"\b\w+\b(?! ?\()", re.sub(r"'[^']*'", "", typed))
    for word in words:
        if (
            word.lower() not in table.by_name
            and f'"{word}"' not in typed
            and (hint := did_you_mean(word, table.by_name))
        ):
            return hint + " In SQL, a name with capitals needs double quotes." * (hint[2:] != hint[2:].lower())
    return ""


def _read_expression(typed: str, table: Table, catalog: Catalog, guard: Guard) -> Column:
    free = guard(typed)
    if not free.names.isdisjoint(("select", "table")):
        raise DqError("A field is computed from its own row, with no subquery. For one, use an expression rule.")
    sources = free.columns
    if table.name in free.names and may_read_whole_rows(list(tokenize(f"SELECT {free.sql} FROM {table.sql}")), table):
        sources = tuple(each for each in table.columns if each.is_readable)
    column = computed_column(respaced(typed), free.sql, sources, table, catalog)
    if not sources:
        raise DqError("It reads no column.")
    return column
