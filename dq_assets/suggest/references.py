"""Finds references between tables: those declared, and those that names and values give away."""

import re
from bisect import bisect_left, bisect_right
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

from dq_assets.model.databases import qualified
from dq_assets.postgres.catalog import Catalog
from dq_assets.postgres.quoting import literal
from dq_assets.postgres.snapshot import Snapshot
from dq_assets.postgres.tables import Column, Kind, Table
from dq_assets.suggest import names
from dq_assets.suggest.draft import MOST_FAILING, Draft, name_cell, names_cell
from dq_assets.suggest.formats import skeleton
from dq_assets.suggest.keys import is_key
from dq_assets.suggest.profile import Field, Profile

PROBED_ROWS = 300
FEWEST_DISTINCT_UNNAMED = 3
KEPT_NUMBERS = 1000
# A column with a name that says nothing must use about as many keys as this, from one end of them to the other.
FEWEST_SPANNED = 15
# Keys are sparse when they fill at most this share of their range, so that few other numbers would hit them.
SPARSE = 0.5
SHORTEST_ABBREVIATION = 3
OWN_PARENT = frozenset(("parent", "manager", "supervisor", "boss", "reports", "referred", "referrer", "reply"))
NAMES_THE_TABLE, NAMES_THE_KEY, NAMES_A_ROLE, ONLY_VALUES = 4, 3, 2, 1

DECLARED = """
SELECT n.nspname || '.' || p.relname, array_agg(ours.attname::text ORDER BY place),
       array_agg(theirs.attname::text ORDER BY place),
       bool_and(convalidated) AND NOT EXISTS (
           SELECT FROM pg_catalog.pg_trigger WHERE tgconstraint = k.oid AND tgenabled NOT IN ('O', 'A'))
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
    numbers: Sequence[int]
    """Some of its distinct whole numbers, in order, with the lowest and highest."""
    row_count: int


def ends_of(profile: Profile) -> Iterator[End]:
    for field in profile.fields:
        if field.column.kind in (Kind.TEXT, Kind.INTEGER, Kind.UUID) and field.values:
            probe = Counter(field.values[:: len(field.values) // PROBED_ROWS + 1])
            [(shape, _)] = Counter(map(skeleton, probe.elements())).most_common(1)
            shape = "uuid" if field.column.kind is Kind.UUID else "" if shape in ("9", "-9") else shape
            numbers = () if shape else _spread_of_numbers(field)
            is_parent = is_key(field, profile)
            yield End(profile.table, field.column, is_parent, probe, field.filter, shape, numbers, profile.row_count)


def _spread_of_numbers(field: Field) -> list[int]:
    numbers = sorted(int(value) for value in field.counts if value.isdecimal())
    return numbers[: -1 : len(numbers) // KEPT_NUMBERS + 1] + numbers[-1:]


def declared_references(table: Table, catalog: Catalog) -> Iterator[Draft]:
    """A foreign key that is in force needs a rule only if a bulk load has already got past it."""
    for parent_name, ours, theirs, is_enforced in catalog.query(DECLARED.format(table=literal(table.sql))):
        parent = catalog.table(qualified(catalog.database, parent_name))
        constraint = _parent_cell(parent, [parent.by_name[name] for name in theirs])
        columns = tuple(table.by_name[name] for name in ours)
        reason = "It is a foreign key that has not been enforced on every row."
        yield Draft(columns, "referential", reason, constraint, most_failing=1, needs_failure=is_enforced)


def is_named_in(table_name: str, column_name: str) -> bool:
    """`billing_customer_id` and `customer` name `customers`. `customer_age` does not."""
    words = names.words(column_name)
    subject = words[:-1] if len(words) > 1 and words[-1] in names.KEY else words
    return bool(subject) and not names.singulars(table_name).isdisjoint((subject[-1], subject[-1].removesuffix("id")))


def _abbreviates(column_name: str, parent: End) -> bool:
    """`cust_no` and `o_custkey` are short for `customers`."""
    words = [re.sub("(?<=...)(id|key|no)$", "", word) for word in names.words(column_name) if word not in names.KEY]
    is_an_id = names.ends_in(column_name, names.KEY) or column_name.casefold().endswith(("id", "key", "no"))
    if not is_an_id or not words or len(words[-1]) < SHORTEST_ABBREVIATION:
        return False
    return any(re.match(".*".join(words[-1]), name) for name in names.singulars(parent.table.name))


def likelihood(child: End, parent: End) -> int:
    """Scores how likely the child is to refer to the parent. At zero, the parent's rows are not read."""
    ours, theirs = child.column.name, parent.column.name
    if child is parent or not parent.is_key or (child.is_key and is_named_in(child.table.name, ours)):
        return 0
    is_its_own_key = (
        is_named_in(parent.table.name, theirs)
        or names.KEY.issuperset(names.words(theirs))
        or parent.table.primary_key == (theirs,)
    )
    if child.table is parent.table:
        is_upward = names.mentions(ours, OWN_PARENT) and (names.ends_in(ours, names.KEY | names.ROLE) or child.shape)
        return NAMES_THE_KEY if is_upward and is_its_own_key else 0
    if is_named_in(parent.table.name, ours) and is_its_own_key:
        return NAMES_THE_TABLE
    if child.is_key:
        return 0
    is_telling = bool(child.shape) or (names.is_identifier(ours) and names.words(ours) != ["id"])
    if (is_telling and ours.casefold() == theirs.casefold()) or (is_its_own_key and _abbreviates(ours, parent)):
        return NAMES_THE_KEY
    if child.shape:
        is_distinctive = len(child.probe) >= FEWEST_DISTINCT_UNNAMED and max(map(len, child.probe)) > 1
        return ONLY_VALUES if child.shape == parent.shape and is_distinctive else 0
    return _likelihood_of_numbers(child, parent) if is_its_own_key else 0


def _likelihood_of_numbers(child: End, parent: End) -> int:
    """Any small number is in any counter, so a reference shows in how the numbers fit the keys."""
    name, keys = child.column.name, parent.numbers
    is_an_id = names.ends_in(name, names.KEY | names.ROLE)
    if names.ends_in(name, names.QUANTITY | names.CALENDAR | names.ORDINAL) or (
        not is_an_id and names.mentions(name, names.QUANTITY)
    ):
        return 0
    if len(keys) < FEWEST_DISTINCT_UNNAMED or len(child.numbers) < FEWEST_DISTINCT_UNNAMED:
        return 0
    is_a_role = not names.ROLE.isdisjoint([word for word in names.words(name) if word not in names.KEY][-1:])
    if is_a_role and not names.PEOPLE.isdisjoint(names.singulars(parent.table.name)):
        return NAMES_A_ROLE
    used = len(_within(child, parent))
    is_sparse = parent.row_count <= SPARSE * (keys[-1] - keys[0]) and child.numbers[0] > FEWEST_SPANNED
    if is_sparse and used >= FEWEST_SPANNED / 3:
        return ONLY_VALUES
    # Numbers drawn from the keys come within a few of their own spacings of both ends, and seldom go on beyond them.
    if is_an_id:
        is_spanned = used >= FEWEST_SPANNED / 3 and _misfit(child, parent) <= min(0.2, max(0.05, 4 / used))
    else:
        is_spanned = used >= FEWEST_SPANNED and _misfit(child, parent) <= min(0.05, max(0.01, 2 / used))
    runs_on = sum(keys[-1] < number <= 1.1 * keys[-1] + 1 for number in child.numbers) > 0.05 * used + 1
    return ONLY_VALUES if is_spanned and not runs_on else 0


def _within(child: End, parent: End) -> Sequence[int]:
    return child.numbers[
        bisect_left(child.numbers, parent.numbers[0]) : bisect_right(child.numbers, parent.numbers[-1])
    ]


def _misfit(child: End, parent: End) -> float:
    """The share of the range of the parent's keys that lies beyond the child's numbers."""
    if not parent.numbers or not (used := _within(child, parent)):
        return 1
    return 1 - (used[-1] - used[0] + 1) / (parent.numbers[-1] - parent.numbers[0] + 1)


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


def reference_draft(child: End, parents: Iterable[End]) -> Draft | None:
    """Chooses the likeliest parent. Where plain numbers fit two counters about as well, neither is chosen."""
    parent, *others = sorted(parents, key=lambda each: (-likelihood(child, each), _misfit(child, each)))
    if child.numbers and any(
        likelihood(child, parent) == likelihood(child, other) <= NAMES_A_ROLE
        and _misfit(child, other) <= _misfit(child, parent) + 0.01
        for other in others
    ):
        return None
    reason = f"Nearly every value is a key of {parent.table.label}, though no foreign key says so."
    return Draft((child.column,), "referential", reason, _parent_cell(parent.table, [parent.column]), child.filter)


def _parent_cell(parent: Table, key: Sequence[Column]) -> str:
    table = name_cell(parent.label)
    return f"{table}.{names_cell(key)}" if len(key) == 1 else f"{table}({names_cell(key)})"
