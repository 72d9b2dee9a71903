"""Finds the new rows of the import table, and tells which imports any rule cares about.

Ids and timestamps can commit out of order, so neither is a cursor. The ledger keeps a hash of each row instead, in
buckets, and a tick fetches only the buckets whose sum has changed.
"""

import uuid
from collections import Counter, defaultdict
from collections.abc import Collection
from dataclasses import dataclass
from typing import Any

from dq_assets.app.inputs import last_good_rules, last_good_sources, load_rules
from dq_assets.ledger.imports import ImportEvent, waiting_imports
from dq_assets.ledger.workspace import Workspace
from dq_assets.model import Ruleset
from dq_assets.model.errors import DqError
from dq_assets.postgres.catalog import MissingTable
from dq_assets.postgres.connection import identify
from dq_assets.postgres.session import Session, Snapshot
from dq_assets.postgres.tables import Table, match_name
from dq_assets.rules.check import Clock
from dq_assets.rules.sources import all_rules, merge_sources
from dq_assets.scan.selection import Selection, group_by_table
from dq_assets.settings import Settings

BUCKETS = 256
LONGEST_NAME = 200


@dataclass(frozen=True)
class Seen:
    place: str
    sums: dict[int, int]


def collect_imports(workspace: Workspace, session: Session) -> None:
    """Queues each new row. What the table held when it was first read is history, and is not replayed."""
    settings, ledger = workspace.settings, workspace.ledger
    names = (settings.import_table, *_typed_columns(settings), settings.timezone.key)
    place = f"{identify(session.connection)} {names}"
    state, buckets = ledger.shelf("import table", Seen), ledger.shelf("import buckets", list[int])
    with ledger.lock("import-table"):
        before = state.get("seen")
        known = before.sums if before and before.place == place else None
        try:
            table = session.catalog.table(settings.import_table)
        except MissingTable as error:
            if known is None:
                # Whatever it holds once it exists is new.
                state.put("seen", Seen(place, {}))
            raise DqError(
                f"{error} To check after each import, create it with source_table, row_count and timestamp, "
                "or set DQ_IMPORT_TABLE."
            ) from None
        with session.snapshot([table]) as snapshot:
            sums, rows = _changed_rows(table, snapshot, settings, known or {})
        if sums == known:
            return
        stored = buckets.many(str(bucket) for bucket in rows if bucket in (known or {}))
        events = [] if known is None else [each for at in rows for each in _new(rows[at], stored.get(str(at), []))]
        with ledger.database.transaction() as connection:
            buckets.put_many({str(at): [row[0] for row in found] for at, found in rows.items()}, connection)
            state.put_many({"seen": Seen(place, sums)}, connection)
            waiting_imports(ledger).put_many({uuid.uuid4().hex: event for event in events}, connection)


def _typed_columns(settings: Settings) -> tuple[str, ...]:
    return (
        settings.import_source_column,
        settings.import_count_column,
        settings.import_time_column,
        settings.import_id_column,
    )


def import_columns(table: Table, settings: Settings) -> list[str]:
    """The source table, row count and timestamp as text, then the id if there is one."""
    *needed, identity = _typed_columns(settings)
    try:
        columns = [f"{table.column(typed).sql}::text" for typed in needed]
    except DqError as error:
        raise DqError(f"{error} Name its columns in DQ_IMPORT_SOURCE_COLUMN, _COUNT_COLUMN and _TIME_COLUMN.") from None
    return [*columns, table.column(identity).sql] if match_name(identity, table.by_name) else columns


def _changed_rows(
    table: Table, snapshot: Snapshot, settings: Settings, known: dict[int, int]
) -> tuple[dict[int, int], dict[int, list[tuple[Any, ...]]]]:
    key = import_columns(table, settings)
    columns = key[:3]
    row_hash = f"hashtextextended(ROW({', '.join(key)})::text, 0)"
    bucket = f"{row_hash} & {BUCKETS - 1}"
    sums = {
        at: int(total) for at, total in snapshot.query(f"SELECT {bucket}, sum({row_hash}) FROM {table.sql} GROUP BY 1")
    }
    rows = defaultdict(list)
    if changed := ", ".join(str(at) for at, total in sums.items() if known.get(at) != total):
        for row in snapshot.query(
            f"SELECT {row_hash}, {', '.join(columns)} FROM {table.sql} WHERE {bucket} IN ({changed})"
        ):
            rows[row[0] % BUCKETS].append(row)
    return sums, rows


def _new(rows: list[tuple[Any, ...]], stored: list[int]) -> list[ImportEvent]:
    left, events = Counter(stored), []
    for row_hash, table, count, timestamp in rows:
        left[row_hash] -= 1
        if left[row_hash] < 0:
            digits = (count or "").partition(".")[0]
            events.append(
                ImportEvent(
                    (table or "").strip()[:LONGEST_NAME], int(digits) if digits.isdecimal() else None, timestamp
                )
            )
    return events


def unwatched(workspace: Workspace, session: Session, names: Collection[str]) -> set[str]:
    """The tables that no rule is about or refers to."""
    left = _unwatched(last_good_rules(workspace), workspace, session, names)
    if not left:
        return left
    # The analyst may have added its rules since the last run.
    ruleset = load_rules(workspace.settings, workspace)
    return set() if ruleset.provenance.stale else _unwatched(ruleset, workspace, session, left)


def _unwatched(ruleset: Ruleset, workspace: Workspace, session: Session, names: Collection[str]) -> set[str]:
    sources = merge_sources(ruleset, last_good_sources(workspace))
    rules = all_rules(ruleset, sources)
    works = group_by_table(rules, sources, session.catalog.label)
    labels, clock = {work.label for work in works}, Clock(workspace.now(), workspace.settings.timezone)
    return {
        name
        for name in names
        if session.catalog.label(name) not in labels
        and not Selection((name,), with_referrers=True).narrow(works, session.catalog, clock)
    }
