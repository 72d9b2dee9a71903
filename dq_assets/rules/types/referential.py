"""A row is affected when no parent has its key. A foreign key is not trusted: bulk loads switch it off."""

import re

from dq_assets.model import Dimension
from dq_assets.model.errors import DqError
from dq_assets.model.wording import count_of
from dq_assets.postgres.quoting import all_of
from dq_assets.postgres.tables import MOMENTS, NUMBERS, Column, Kind, Table
from dq_assets.rules import values
from dq_assets.rules.check import RowCheck, RuleType, Target

PARENT = "dq_parent"


def build(target: Target) -> RowCheck:
    columns = target.columns()
    parent, keys = _parent(target)
    if len(keys) != len(columns):
        raise DqError(f"The field has {count_of(len(columns), 'column')}, and the parent's key has {len(keys)}.")
    matches = [_match(column, f"{target.table.alias}.", key) for column, key in zip(columns, keys, strict=True)]
    return RowCheck(
        description=f"{target.field_name} must exist in {parent.label} ({', '.join(key.name for key in keys)})",
        judged=all_of(*(column.is_not_null for column in columns)),
        broken=f"NOT EXISTS (SELECT FROM {parent.sql} AS {PARENT} WHERE {all_of(*matches)})",
        shown=columns,
        joins=True,
        parent=(parent, keys),
    )


def _parent(target: Target) -> tuple[Table, tuple[Column, ...]]:
    typed = target.rule.constraint
    # Names may hold dots and parentheses themselves, so try each place to cut until one names a table.
    cuts = [(typed[: mark.start()].strip(), typed[mark.end() :]) for mark in re.finditer(r"\.", typed)][::-1]
    if typed.endswith(")"):
        cuts[:0] = [(typed[: mark.start()].strip(), typed[mark.end() : -1]) for mark in re.finditer(r"\(", typed)]
    for name, key in cuts:
        if target.catalog.find(name):
            parent = target.other_table(name)
            return parent, parent.column_list(key.strip())
    if typed and (not cuts or target.catalog.find(typed)):
        parent = target.other_table(typed)
        if parent.primary_key:
            return parent, tuple(parent.by_name[name] for name in parent.primary_key)
    elif cuts:
        target.other_table(cuts[0][0])
    raise DqError("Name the parent and its key, as in customers.id or prices(sku, region).")


def _match(child: Column, prefix: str, key: Column) -> str:
    """Equality across types, since a landing table often holds as text what its parent holds as a number."""
    ours, theirs = prefix + child.comparable, f"{PARENT}.{key.comparable}"
    kinds = {child.kind, key.kind}
    if kinds == {Kind.TEXT}:
        # The parent's idea of equality decides, as it would in a foreign key.
        cast = f"::{key.type_name}" if key.type_name.endswith("citext") else ""
        collate = f" COLLATE {key.collation or 'pg_catalog.default'}" if child.collation != key.collation else ""
        return f"{theirs} = {ours}{cast}{collate}"
    if child.type_name == key.type_name or kinds <= set(MOMENTS):
        return f"{theirs} = {ours}"
    if kinds <= {*NUMBERS, Kind.TEXT}:
        return f"{values.as_number(key, f'{PARENT}.')} = {values.as_number(child, prefix)}"
    if Kind.UUID in kinds:
        return f"lower({theirs}::text) = lower({ours}::text)"
    return f"{theirs}::text = {ours}::text"


TYPE = RuleType(
    "referential",
    ("foreign key", "fk", "reference", "references", "relationships", "referential integrity"),
    build,
    Dimension.CONSISTENCY,
)
