"""Finds the columns whose values a column shows: through views, partitions, foreign keys and generated columns."""

from collections import defaultdict
from collections.abc import Callable, Iterable
from typing import Any, NamedTuple

from dq_assets.postgres.node_trees import Node, parse_tree


class ColumnId(NamedTuple):
    table_oid: int
    name: str


UNKNOWN = ColumnId(0, "")
"""Stands for whatever a function reads, which PostgreSQL does not record."""

WHOLE_ROW = 0
TABLE_ENTRY = 0

# These are the functions that users wrote, other than those declared not to read the database.
READING_FUNCTIONS = r"""
SELECT p.oid, p.proname FROM pg_catalog.pg_proc p JOIN pg_catalog.pg_language l ON l.oid = p.prolang
WHERE p.provolatile <> 'i' AND (p.oid >= 16384 AND l.lanname NOT IN ('c', 'internal') OR p.proname LIKE '%\_to\_xml%')
  AND p.prorettype <> 'trigger'::regtype"""

PARENTS = "SELECT inhrelid, inhparent FROM pg_catalog.pg_inherits"

# Each row is a column and a column that it takes its values from.
KEYS_AND_GENERATED = """
SELECT own.attrelid, own.attname, source.attrelid, source.attname
FROM (
    SELECT conrelid, unnest(conkey), confrelid, unnest(confkey) FROM pg_catalog.pg_constraint
    WHERE contype = 'f' AND conparentid = 0
    UNION ALL
    SELECT adrelid, adnum, adrelid, (regexp_matches(adbin::text, ':varattno ([0-9]+)', 'g'))[1]::smallint
    FROM pg_catalog.pg_attrdef
) AS pairs (own_table, own_number, source_table, source_number)
JOIN pg_catalog.pg_attribute own ON (own.attrelid, own.attnum) = (own_table, own_number)
JOIN pg_catalog.pg_attribute source ON (source.attrelid, source.attnum) = (source_table, source_number)"""

DEFINITION = "SELECT ev_action::text FROM pg_catalog.pg_rewrite WHERE ev_class = {oid} AND ev_type = '1'"

# The columns of a view and of the tables under it, and whether the view's query names each.
VIEW_COLUMNS = """
WITH used AS (
    SELECT refobjid, refobjsubid FROM pg_catalog.pg_depend d JOIN pg_catalog.pg_rewrite r ON r.oid = d.objid
    WHERE classid = 'pg_catalog.pg_rewrite'::regclass AND refclassid = 'pg_catalog.pg_class'::regclass
      AND ev_class = {oid} AND ev_type = '1'
)
SELECT attrelid, attnum, attname, (attrelid, attnum) IN (TABLE used) FROM pg_catalog.pg_attribute
WHERE attrelid = ANY (ARRAY(SELECT refobjid FROM used) || {oid}::oid) AND attnum > 0 AND NOT attisdropped"""


class Lineage:
    """Reads a view's definition only when one of its columns is asked about."""

    def __init__(self, query: Callable[[str], list[tuple[Any, ...]]], view_oids: Iterable[int]) -> None:
        self._query = query
        self._view_oids = set(view_oids)
        self._views: dict[int, dict[str, set[ColumnId]]] = {}
        self.reading_functions: dict[int, str] = dict(query(READING_FUNCTIONS))
        self._parents: dict[int, list[int]] = defaultdict(list)
        for child, parent in query(PARENTS):
            self._parents[child].append(parent)
        self._sources: dict[ColumnId, set[ColumnId]] = defaultdict(set)
        for row in query(KEYS_AND_GENERATED):
            self._sources[ColumnId(*row[:2])].add(ColumnId(*row[2:]))

    def sources_of(self, column: ColumnId) -> set[ColumnId]:
        """Goes one step. A partition's column leads to its parent's, so all partitions meet at the top."""
        oid = column.table_oid
        if oid not in self._view_oids:
            return self._sources[column] | {ColumnId(parent, column.name) for parent in self._parents[oid]}
        if oid not in self._views:
            self._views[oid] = self._read_view(oid)
        return self._views[oid].get(column.name, {UNKNOWN})

    def _read_view(self, oid: int) -> dict[str, set[ColumnId]]:
        definitions = self._query(DEFINITION.format(oid=oid))
        if not definitions:
            return {}
        query = parse_tree(definitions[0][0])
        columns: dict[int, dict[int, ColumnId]] = defaultdict(dict)
        named = set()
        for table_oid, number, name, is_named in self._query(VIEW_COLUMNS.format(oid=oid)):
            columns[table_oid][number] = ColumnId(table_oid, name)
            if is_named:
                named.add(columns[table_oid][number])
        own = columns.pop(oid, {})
        if any(node.kind == "VAR" and node.number("varattno") == WHOLE_ROW for node in query.walk()):
            named = {column for table in columns.values() for column in table.values()}
        anything_read = named | self._read_by_functions(query)

        sources = {}
        for output in query.children_of_kind("TARGETENTRY"):
            if column := own.get(output.number("resno")):
                inputs = _inputs_of(output, query)
                sources[column.name] = (
                    anything_read
                    if inputs is None
                    else self._read_by_functions(output).union(
                        source
                        for table_oid, wanted in inputs
                        for number, source in columns[table_oid].items()
                        if wanted in (number, WHOLE_ROW)
                    )
                )
        return sources

    def _read_by_functions(self, tree: Node) -> set[ColumnId]:
        calls = (node.number("funcid") for node in tree.walk() if node.kind == "FUNCEXPR")
        return {UNKNOWN} if any(oid in self.reading_functions for oid in calls) else set()


def _inputs_of(output: Node, query: Node) -> list[tuple[int, int]] | None:
    """The table and number of each column that a view's output is made of. None if a subquery or union hides them."""
    if table_oid := output.number("resorigtbl"):
        return [(table_oid, output.number("resorigcol"))]
    entries, inputs = [child for child in query.children if ":rtekind" in child.values], []
    for node in output.walk():
        if node.kind == "QUERY":
            return None
        if node.kind == "VAR":
            entry = entries[node.number("varno") - 1]
            if entry.number("rtekind") != TABLE_ENTRY:
                return None
            inputs.append((entry.number("relid"), node.number("varattno")))
    return inputs
