"""The checks that dbt and Soda share, each as their query and as the rule of ours that agrees with it."""

import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass, replace

from dq_assets.convert.rows import Cells, Failures, Figure, RowCount
from dq_assets.postgres.quoting import literal
from dq_assets.postgres.tokens import join, tokenize
from dq_assets.suggest.draft import list_cell, name_cell


def tidy(sql: object) -> str:
    """SQL on one line, without its comments or a last semicolon, so that it can go inside other SQL."""
    return join(list(tokenize(str(sql)))).rstrip("; ")


def both(*conditions: object) -> str:
    parts = [tidy(each) for each in conditions if each]
    return parts[0] if len(parts) == 1 else " AND ".join(f"({each})" for each in parts)


def column_cell(sql: str) -> str | None:
    """The column that this SQL names, as a cell. None for any other expression."""
    tokens = list(tokenize(sql))
    name = tokens[0].name if len(tokens) == 1 else None
    return name_cell(name) if name and "," not in name else None


def field_cell(sql: str) -> str:
    return column_cell(sql) or f"({tidy(sql)})"


def table_cell(sql: str) -> str:
    names = [token.name for token in tokenize(sql) if token.name]
    return name_cell(".".join(names)) if names else ""


@dataclass(frozen=True)
class Scope:
    """The rows that a test looks at. Tables and columns are given as SQL."""

    table: str
    where: str = ""

    def narrowed(self, *conditions: object) -> "Scope":
        return replace(self, where=both(self.where, *conditions))

    def select(self, what: str, *conditions: str) -> str:
        where = both(self.where, *conditions)
        return f"SELECT {what} FROM {self.table}" + (f" WHERE {where}" if where else "")

    def figure(self, aggregate: str) -> Figure:
        return Figure(self.select(aggregate))

    def row_count(self) -> RowCount:
        return RowCount(self.figure("count(*)"), self.where)

    def holds(self, condition: str) -> Failures:
        """A row fails where the condition is false, and not where it is NULL."""
        rule = Cells("expression", constraint=tidy(condition), filter=self.where)
        return Failures(self.select("*", f"NOT ({rule.constraint})"), rule)

    def never(self, condition: str) -> Failures:
        """A row fails where the condition is true. Every row counts as checked."""
        return self.holds(f"({tidy(condition)}) IS NOT TRUE")

    def not_null(self, column: str) -> Failures:
        return self._as_type(self.holds(f"{column} IS NOT NULL"), "null", column)

    def between(self, value: str, low: object, high: object, *, strictly: bool = False) -> Failures:
        equal = "" if strictly else "="
        bounds = [f"{sign}{equal} {bound}" for sign, bound in ((">", low), ("<", high)) if bound is not None]
        found = self.holds(" AND ".join(f"{value} {bound}" for bound in bounds) or "true")
        # With any other bounds, `out_of_range` has its own view of NaN, of rounding and of a date's last hours.
        if type(low) is int and type(high) is int and low < high:
            return self._as_type(found, "out_of_range", value, f">{equal}{low} <{equal}{high}")
        return found

    def listed(self, column: str, items: Sequence[str], *, is_forbidden: bool = False) -> Failures:
        """Each item is SQL. NULLs pass."""
        found = self.holds(f"{column} {'NOT IN' if is_forbidden else 'IN'} ({', '.join(items)})")
        values = [value for item in items if (value := _constant(item)) is not None]
        if len(values) < len(items):
            return found
        return self._as_type(
            found, "forbidden_values" if is_forbidden else "accepted_values", column, list_cell(values)
        )

    def repeated_keys(self, columns: Sequence[str], *, nulls_are_equal: bool = False) -> Failures:
        """Counts each repeated key once. Unless NULLs are equal, a key with a NULL part is skipped."""
        filled = [f"{column} IS NOT NULL" for column in columns]
        keys = ", ".join(columns)
        scope = self if nulls_are_equal else self.narrowed(*filled)
        sql = f"{scope.select(keys)} GROUP BY {keys} HAVING count(*) > 1"
        fields = [field_cell(column) for column in columns]
        if nulls_are_equal:
            # `duplicate` skips a key that is wholly NULL. With this part added, no key is.
            fields.append(f"({filled[0]})")
        where = scope.where if len(columns) > 1 else self.where
        return Failures(sql, Cells("duplicate", ", ".join(fields), filter=where), counts_alike=False)

    def orphans(self, columns: Sequence[str], parent: "Scope", keys: Sequence[str]) -> Failures:
        """A key that is only partly NULL has no parent."""
        names = [f"key_{number}" for number in range(len(columns))]
        sql = (
            f"SELECT * FROM ({self.select(', '.join(columns))}) AS child ({', '.join(names)}) "
            f"WHERE NOT (child IS NULL) AND NOT EXISTS (SELECT FROM ({parent.select(', '.join(keys))}) "
            f"AS parent ({', '.join(names)}) WHERE {' AND '.join(f'parent.{name} = child.{name}' for name in names)})"
        )
        key = column_cell(keys[0])
        if len(columns) > 1 or parent.where or not key:
            return Failures(sql)
        return self._as_type(Failures(sql), "referential", columns[0], f"{table_cell(parent.table)}({key})")

    def column_names(self) -> str:
        """SQL for an array of the table's column names, in their order."""
        return (
            f"ARRAY(SELECT attname::text FROM pg_attribute WHERE attrelid = {literal(self.table)}::regclass "
            "AND attnum > 0 AND NOT attisdropped ORDER BY attnum)"
        )

    def _as_type(self, found: Failures, rule_type: str, column: str, constraint: str = "") -> Failures:
        field = column_cell(column)
        return replace(found, rule=Cells(rule_type, field, constraint, self.where)) if field else found


def text_array(items: Sequence[object]) -> str:
    return f"ARRAY[{', '.join(literal(str(item)) for item in items)}]::text[]"


def must_hold(condition: str) -> Failures:
    """For a condition that is about the table as a whole."""
    return Failures(f"SELECT 'failed' WHERE ({condition}) IS NOT TRUE")


def _constant(sql: str) -> str | None:
    """The value of a whole number or a plain string, if a list in a cell would match the same rows."""
    tokens = list(tokenize(sql))
    if len(tokens) != 1 or not (sql.isdecimal() or sql.startswith("'")):
        return None
    value = sql if sql.isdecimal() else sql[1:-1].replace("''", "'")
    return value if value.isprintable() and unicodedata.is_normalized("NFC", value) else None
