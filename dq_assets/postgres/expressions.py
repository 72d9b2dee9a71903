"""Asks PostgreSQL for the type of an expression over a table's columns, without running it or locking the table."""

from collections.abc import Sequence
from dataclasses import replace

import psycopg

from dq_assets.model.errors import DqError
from dq_assets.model.wording import one_line, shorten
from dq_assets.postgres.catalog import COMMON_TYPES, EQUALITY, FIRST_USER_OID, KIND_BY_CATEGORY, KIND_BY_TYPE, Catalog
from dq_assets.postgres.dependencies import WITHOUT_WAITING, escaped
from dq_assets.postgres.quoting import identifier
from dq_assets.postgres.tables import Column, Kind, Table
from dq_assets.postgres.tokens import join, tokenize

# The classes of SQLSTATE for what is unsupported, a bad value, a missing schema, bad syntax or rights, and too complex.
FAULTS_OF_THE_SQL = ("0A", "22", "3F", "42", "54")
# The CASE is dropped before planning, and turns a domain into its base type. The WHERE refuses an aggregate.
# The OFFSET keeps the planner from asking for the collation of a type that has none, which is an error.
TYPE_OF = """
SELECT format_type(t.oid, NULL), t.typcategory, t.oid,
       CASE WHEN c.collname <> 'default' THEN c.oid::regcollation::text END, coalesce(c.collisdeterministic, true)
FROM (
    SELECT t.oid, typcategory, CASE WHEN typcollation <> 0 THEN to_regcollation(pg_collation_for(value)) END
    FROM (SELECT CASE WHEN false THEN (SELECT {sql} FROM ({row}) AS {alias} WHERE {sql} IS NULL) END) AS typed (value)
    JOIN pg_catalog.pg_type t ON t.oid = pg_typeof(value) OFFSET 0
) AS t (oid, typcategory, collation_oid)
LEFT JOIN pg_catalog.pg_collation c ON c.oid = collation_oid"""


def computed_column(name: str, sql: str, sources: Sequence[Column], table: Table, catalog: Catalog) -> Column:
    """Describes parenthesized SQL that has passed the guard, and that reads only `sources`."""
    row = ", ".join(
        f"NULL::{each.type_name}{f' COLLATE {each.collation}' if each.collation else ''} AS {identifier(each.name)}"
        for each in sources
    )
    query = TYPE_OF.format(
        sql=join([escaped(token) for token in tokenize(sql)]), row=f"SELECT {row}", alias=table.alias
    )
    try:
        [(type_name, category, oid, collation, is_deterministic)] = catalog.query(f"{WITHOUT_WAITING}; {query}")
    except psycopg.Error as error:
        if not (error.sqlstate or "").startswith(FAULTS_OF_THE_SQL):
            raise
        # No row is read, so PostgreSQL's words can quote only the rule.
        raise DqError(f"PostgreSQL says: {shorten(one_line(error.diag.message_primary or ''), 300)}.") from None
    if category == "P":
        raise DqError("It must give one value. Write a key of several parts without parentheses, as in a, lower(b).")
    kind = KIND_BY_TYPE.get(type_name) or KIND_BY_CATEGORY.get(category, Kind.OTHER)
    is_readable = all(each.is_readable for each in sources)
    column = Column(
        name, type_name, kind, collation, is_deterministic, is_readable, "", expression=sql, sources=tuple(sources)
    )
    if type_name in COMMON_TYPES or kind is Kind.ENUM:
        return column
    [(has_equality, has_hash)] = catalog.query(EQUALITY.format(oid=oid))
    return replace(
        column, is_builtin=oid < FIRST_USER_OID, has_equality=has_equality, is_hashable=has_hash or not has_equality
    )
