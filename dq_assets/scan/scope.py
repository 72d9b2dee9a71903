"""Decides which rows of a table are checked, and how a row is identified in samples."""

import re
from dataclasses import dataclass

from dq_assets.model import Rule, Source
from dq_assets.model.errors import DqError
from dq_assets.postgres.tables import Column, Kind, Table
from dq_assets.rules.sources import broken_setting

# An integer of nine digits or more could be a phone, card or social security number.
SHORT_INTEGER = re.compile(r"-?[0-9]{1,8}")


@dataclass(frozen=True)
class Scope:
    table: Table
    rows_sql: str
    """What follows FROM: the table, or its latest rows under the table's own name."""
    record_id_sql: str
    row_limit: int | None
    id_columns: tuple[Column, ...]

    @property
    def has_addresses(self) -> bool:
        return self.table.has_addresses and not self.row_limit

    def is_opaque(self, record_id: str | None) -> bool:
        """Whether an id says nothing of its row: each part is a UUID, a short integer, or made by a sequence."""
        if any(column.kind not in (Kind.INTEGER, Kind.UUID) for column in self.id_columns):
            return False
        # A row with no id is identified by its ctid, such as (0,1).
        if record_id is None or record_id.endswith(")"):
            return True
        always = [column.kind is Kind.UUID or column.is_serial for column in self.id_columns]
        parts = record_id.split(", ")
        if len(parts) != len(always):
            # NULL parts are left out, so it is not known which column each part comes from.
            always = [all(always)] * len(parts)
        return all(is_opaque or SHORT_INTEGER.fullmatch(part) for is_opaque, part in zip(always, parts, strict=True))


def scope_of(table: Table, source: Source) -> tuple[Scope, list[Rule]]:
    """Also returns a broken rule for each source setting that cannot be used. With any, no row limit applies."""
    broken: list[Rule] = []

    def named(setting: str) -> tuple[Column, ...]:
        try:
            return table.column_list(typed) if (typed := getattr(source, setting)) else ()
        except DqError as error:
            broken.append(broken_setting(source, setting, str(error)))
            return ()

    id_columns = _id_columns(table, named("id_column"))
    order = [column.sql for column in (*named("timestamp_column"), *id_columns)]
    order += ["ctid"] * table.has_addresses
    if source.row_limit and not order:
        broken.append(broken_setting(source, "row_limit", "Set timestamp_column too, to tell which rows are latest."))
    row_limit = None if broken else source.row_limit

    rows_sql = table.sql
    if row_limit:
        latest_first = ", ".join(f"{key} DESC NULLS LAST" for key in order)
        rows_sql = f"(SELECT * FROM {table.sql} ORDER BY {latest_first} LIMIT {row_limit}) AS {table.alias}"

    ids = [f"nullif(concat_ws(', ', {', '.join(column.sql for column in id_columns)}), '')"] if id_columns else []
    if table.has_addresses and not row_limit:
        ids.append("tableoid::regclass || ' ' || ctid" if table.relkind == "p" else "ctid::text")
    record_id_sql = f"coalesce({', '.join([*ids, 'NULL::text'])})"
    return Scope(table, rows_sql, record_id_sql, row_limit, id_columns), broken


def _id_columns(table: Table, chosen: tuple[Column, ...]) -> tuple[Column, ...]:
    stem = table.name.casefold()
    stems = (stem, stem.removesuffix("s"), stem.removesuffix("es"), stem.removesuffix("ies") + "y")
    id_names = {"id", *(f"{each}{joint}id" for each in stems for joint in ("_", " ", ""))}
    candidates = [
        tuple(table.by_name[name] for name in table.primary_key),
        chosen,
        *((table.by_name[name],) for name in table.unique_columns),
        *((column,) for column in table.columns if column.name.casefold() in id_names),
    ]
    return next((each for each in candidates if each and all(column.is_readable for column in each)), ())
