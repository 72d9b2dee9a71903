"""Which rows of a table are read, and what names one of them."""

from dataclasses import dataclass

from dq_assets.model import Rule, Source
from dq_assets.model.errors import DqError
from dq_assets.postgres.tables import Column, Kind, Table
from dq_assets.rules.sources import broken_setting


@dataclass(frozen=True)
class Scope:
    table: Table
    rows_sql: str
    """What follows FROM: the table, or its latest rows under the table's own name."""
    record_id_sql: str
    ids_are_opaque: bool
    row_limit: int | None
    id_columns: tuple[Column, ...]


def scope_of(table: Table, source: Source) -> tuple[Scope, list[Rule]]:
    """With the source's settings that could not be used. Without those, the whole table is checked."""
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
    is_opaque = all(column.kind in (Kind.INTEGER, Kind.UUID) for column in id_columns)
    return Scope(table, rows_sql, record_id_sql, is_opaque, row_limit, id_columns), broken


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
