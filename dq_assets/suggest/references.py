"""Finds references between tables: those declared, and those that names and values give away."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

from dq_assets.model.databases import qualified
from dq_assets.postgres.catalog import Catalog
from dq_assets.postgres.quoting import literal
from dq_assets.postgres.session import Snapshot
from dq_assets.postgres.tables import Column, Kind, Table
from dq_assets.suggest import names
from dq_assets.suggest.draft import MOST_FAILING, Draft, name_cell, names_cell
from dq_assets.suggest.formats import skeleton
from dq_assets.suggest.keys import is_key
from dq_assets.suggest.profile import Profile

PROBED_ROWS = 300
FEWEST_DISTINCT_UNNAMED = 10
OWN_PARENT = frozenset(("parent", "manager"))
NAMES_THE_TABLE, NAMES_THE_KEY, ONLY_VALUES = 3, 2, 1

DECLARED = """
SELECT n.nspname || '.' || p.relname, array_agg(ours.attname::text ORDER BY place),
       array_agg(theirs.attname::text ORDER BY place)
FROM pg_catalog.pg_constraint k
CROSS JOIN unnest(conkey, confkey) WITH ORDINALITY AS pairs (our_number, their_number, place)
JOIN pg_catalog.pg_class p ON p.oid = confrelid
JOIN pg_catalog.pg_namespace n ON n.oid = p.relnamespace
JOIN pg_catalog.pg_attribute ours ON (ours.attrelid, ours.attnum) = (conrelid, our_number)
JOIN pg_catalog.pg_attribute theirs ON (theirs.attrelid, theirs.attnum) = (confrelid, their_number)
WHERE contype = 'f' AND conrelid = {table}::regclass AND conparentid = 0
GROUP BY k.oid, 1 ORDER BY k.oid"""


@dataclass(frozen=True, eq=False)
class End:
    """A column that may be either end of a reference. Small, so that those of every table can be kept."""

    table: Table
    column: Column
    is_key: bool
    probe: Counter[str]
    filter: str
    shape: str
    """What its values look like. Empty for plain numbers, which any counter would contain by chance."""


def ends_of(profile: Profile) -> Iterator[End]:
    for field in profile.fields:
        if field.column.kind in (Kind.TEXT, Kind.INTEGER, Kind.UUID) and field.values:
            probe = Counter(field.values[:: len(field.values) // PROBED_ROWS + 1])
            [(shape, _)] = Counter(map(skeleton, probe.elements())).most_common(1)
            shape = "uuid" if field.column.kind is Kind.UUID else "" if shape in ("9", "-9") else shape
            yield End(profile.table, field.column, is_key(field, profile), probe, field.filter, shape)


def declared_references(table: Table, catalog: Catalog) -> Iterator[Draft]:
    for parent_name, ours, theirs in catalog.query(DECLARED.format(table=literal(table.sql))):
        parent = catalog.table(qualified(catalog.database, parent_name))
        constraint = _parent_cell(parent, [parent.by_name[name] for name in theirs])
        reason = "It is a foreign key, which a bulk load can switch off."
        yield Draft(tuple(table.by_name[name] for name in ours), "referential", reason, constraint, most_failing=1)


def is_named_in(table_name: str, column_name: str) -> bool:
    """`billing_customer_id` and `customer` name `customers`. `customer_age` does not."""
    words = names.words(column_name)
    subject = words[:-1] if len(words) > 1 and words[-1] in names.KEY else words
    return bool(subject) and not names.singulars(table_name).isdisjoint((subject[-1], subject[-1].removesuffix("id")))


def likelihood(child: End, parent: End) -> int:
    """Scores how likely the child is to refer to the parent. At zero, the parent's rows are not read."""
    ours, theirs = child.column.name, parent.column.name
    if child is parent or not parent.is_key or (child.is_key and is_named_in(child.table.name, ours)):
        return 0
    is_its_own_key = is_named_in(parent.table.name, theirs) or names.KEY.issuperset(names.words(theirs))
    if child.table is parent.table:
        is_upward = names.mentions(ours, OWN_PARENT) and names.ends_in(ours, names.KEY)
        return NAMES_THE_KEY if is_upward and is_its_own_key else 0
    if is_named_in(parent.table.name, ours) and is_its_own_key:
        return NAMES_THE_TABLE
    if child.is_key:
        return 0
    is_telling = bool(child.shape) or (names.is_identifier(ours) and names.words(ours) != ["id"])
    if is_telling and ours.casefold() == theirs.casefold():
        return NAMES_THE_KEY
    is_alike = child.shape and child.shape == parent.shape and len(child.probe) >= FEWEST_DISTINCT_UNNAMED
    return ONLY_VALUES if is_alike else 0


def children_of(parent: End, candidates: Sequence[End], snapshot: Snapshot) -> list[End]:
    """Returns the candidates whose values the parent nearly always has, reading the parent once for all."""
    listed = ", ".join(map(literal, sorted({value for child in candidates for value in child.probe})))
    key = parent.column.text
    found = {value for (value,) in snapshot.query(f"SELECT {key} FROM {parent.table.sql} WHERE {key} IN ({listed})")}
    return [
        child
        for child in candidates
        if sum(count for value, count in child.probe.items() if value not in found)
        <= MOST_FAILING * child.probe.total()
    ]


def reference_draft(child: End, parents: Iterable[End]) -> Draft:
    parent = max(parents, key=lambda each: likelihood(child, each))
    reason = f"Nearly every value is a key of {parent.table.label}, though no foreign key says so."
    return Draft((child.column,), "referential", reason, _parent_cell(parent.table, [parent.column]), child.filter)


def _parent_cell(parent: Table, key: Sequence[Column]) -> str:
    table = name_cell(parent.label)
    return f"{table}.{names_cell(key)}" if len(key) == 1 else f"{table}({names_cell(key)})"
