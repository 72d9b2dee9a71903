"""Each rule's latest result and its recent ones, each table's last check, and the edits seen in the sheet."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from decimal import Decimal
from itertools import zip_longest
from typing import Literal

import sqlalchemy as sa
from more_itertools import chunked

from dq_assets.ledger.database import Database
from dq_assets.ledger.schema import rule_results, scans, sheet_edits, table_results
from dq_assets.ledger.store import KEYS_A_QUERY, Store, row_of, values_of
from dq_assets.model import (
    CHECK_ERROR,
    RULES,
    SOURCES,
    Key,
    Measurement,
    Rule,
    Scan,
    Status,
    Tolerance,
    digest,
)
from dq_assets.model.databases import outage_key, split_prefix
from dq_assets.model.wording import keyword

RESULTS_KEPT = 30


@dataclass(frozen=True)
class RuleResult:
    row: int | None
    field_name: str
    rule_type: str
    filter: str
    variant: str
    cells: dict[str, str]
    """The rest of its row in the sheet, by column. Blank cells are left out."""
    definition: str
    """A digest of the cells that decide its result."""
    fingerprint: str
    description: str
    status: Status
    is_proven: bool
    """It passed on rows that it read."""
    message: str
    checked_at: datetime
    checked_row_count: int | None
    affected_row_count: int | None
    history: tuple[Status, ...]
    """The oldest first, and ending with `status`."""


@dataclass(frozen=True)
class TableResult:
    checked_at: datetime
    """When all of its rules were last tried."""
    row_count: int | None
    fault: str
    """Why its rules could not be judged, if it was missing, empty or unreadable."""


@dataclass(frozen=True)
class Edit:
    noticed_at: datetime
    change: Literal["added", "changed", "removed"]
    source_table: str
    field_name: str
    rule_type: str
    row: int | None
    cells: dict[str, tuple[str, str]]
    """Before and after, for each cell that differs."""


Pair = tuple[RuleResult | None, Measurement | None]


class Results:
    def __init__(self, database: Database) -> None:
        self._database = database
        self.tables = Store(database, table_results, TableResult)

    def rules_of(self, tables: Iterable[str]) -> dict[str, list[RuleResult]]:
        """By table, in the sheet's order."""
        found = defaultdict(list)
        for batch in chunked(tables, KEYS_A_QUERY):
            query = sa.select(rule_results).where(rule_results.c.source_table.in_(batch))
            rows = self._database.rows(query.order_by(*rule_results.primary_key))
            for row, result in zip(rows, values_of(RuleResult, rows), strict=True):
                found[row.source_table].append(result)
        return found

    def statuses(self) -> dict[str, Counter[Status]]:
        """How many of each table's rules have each status."""
        groups = (rule_results.c.source_table, rule_results.c.status)
        found: dict[str, Counter[Status]] = defaultdict(Counter)
        for table, status, count in self._database.rows(sa.select(*groups, sa.func.count()).group_by(*groups)):
            found[table][Status(status)] = count
        return found

    def edits(self, limit: int, source_table: str | None = None) -> list[Edit]:
        """The latest first."""
        query = sa.select(sheet_edits).order_by(sheet_edits.c.edit_id.desc()).limit(limit)
        if source_table is not None:
            query = query.where(sheet_edits.c.source_table == source_table)
        return values_of(Edit, self._database.rows(query))

    def checked_after(self, moment: datetime) -> dict[str, datetime]:
        """When each rule that has a later result was checked, by fingerprint."""
        query = sa.select(rule_results.c.fingerprint, rule_results.c.checked_at)
        return dict(self._database.rows(query.where(rule_results.c.checked_at > moment)))

    def never_run(self, rules: Sequence[Rule]) -> list[Rule]:
        """Those of these rules that have no result as they are now written."""
        query = sa.select(rule_results.c.source_table, rule_results.c.definition)
        known = set(map(tuple, self._database.rows(query))) if rules else set()
        return [rule for rule in rules if (rule.source_table, _definition(rule, _cells(rule))) not in known]

    def cleared_keys(self) -> set[Key]:
        """The keys of the problems that the latest results prove absent."""
        read = {name for name, table in self.tables.all().items() if table.row_count and not table.fault}
        cleared = {Key(name, "", kind) for name in read for kind in (CHECK_ERROR, "schema", "row_count")}
        doubted: set[Key] = set()
        for name, results in self.rules_of(read).items():
            for each in results:
                key = Key(name, each.field_name, each.rule_type, each.filter, each.variant)
                (cleared if each.is_proven else doubted).add(key)
                (doubted if each.status is Status.ERROR else cleared).add(key.error_key)
        cleared |= {outage_key(split_prefix(name)[0]) for name in read}
        return (cleared | {RULES, SOURCES}) - doubted if read else set()

    def keep(self, scan: Scan, skipped: Collection[str]) -> None:
        """Stores a scan's results, but never over later ones."""
        known = self.tables.all()
        down = scan.outages.keys() - {scan.database_of(table) for table in scan.by_table}
        for name in down:
            own = {table: each for table, each in known.items() if scan.database_of(table) == name}
            self._mark_unchecked(scan, scan.outages[name].message, own)
        if not scan.measurements:
            return
        measured = defaultdict(list)
        for measurement in scan.measurements:
            measured[measurement.key.source_table or RULES.source_table].append(measurement)
        touched = [
            table
            for table in dict.fromkeys([*measured, *filter(scan.covers, known)])
            if table not in skipped
            and scan.database_of(table) not in down
            and (known[table].checked_at <= scan.time_of(table) if table in known else scan.covers(table))
        ]
        before, edits, rules = self.rules_of(touched), list[Edit](), {}
        for table in touched:
            at, is_whole = scan.time_of(table), scan.covers(table)
            pairs = [
                (old, _result(old, new, at) if new else None)
                for old, new in _pair_up(before[table], measured[table], is_whole)
            ]
            edits += [edit for old, new in pairs if (edit := _edit(old, new, table, at))]
            tried = {id(old) for old, _ in pairs}
            results = [*(old for old in before[table] if id(old) not in tried), *(new for _, new in pairs if new)]
            rules[table] = sorted(results, key=lambda each: (each.row is None, each.row or 0))
        self._replace(rules)
        self.tables.put_many({name: _table(scan, name) for name in touched if rules[name] and scan.covers(name)})
        self.tables.remove(*(name for name in touched if not rules[name]))
        # Until the whole sheet has been scanned once, a rule that is new to the ledger is no edit.
        if self._database.rows(sa.select(scans.c.position).where(scans.c.is_full).limit(1)):
            self._database.insert(sheet_edits, [row_of(edit, sheet_edits) for edit in reversed(edits)])

    def _mark_unchecked(self, scan: Scan, reason: str, known: dict[str, TableResult]) -> None:
        """With no connection, names were not resolved. The rules keep their time, and so are seen to grow old."""
        asked = {name.casefold() for name in scan.only_tables or known}
        tables = [
            name for name, each in known.items() if name.casefold() in asked and each.checked_at <= scan.started_at
        ]

        def unchecked(old: RuleResult) -> RuleResult:
            history = (*old.history, Status.ERROR)[-RESULTS_KEPT:]
            counts = {"checked_row_count": None, "affected_row_count": None}
            return replace(old, status=Status.ERROR, is_proven=False, message=reason, history=history, **counts)  # type: ignore[arg-type]

        self._replace({table: list(map(unchecked, results)) for table, results in self.rules_of(tables).items()})

    def _replace(self, rules: dict[str, list[RuleResult]]) -> None:
        for batch in chunked(rules, KEYS_A_QUERY):
            self._database.execute(rule_results.delete().where(rule_results.c.source_table.in_(batch)))
        rows = [
            {**row_of(result, rule_results), "source_table": table, "position": position}
            for table, results in rules.items()
            for position, result in enumerate(results)
        ]
        self._database.insert(rule_results, rows)


def _table(scan: Scan, name: str) -> TableResult:
    summary = scan.by_table.get(name)
    fault = next((fault.message for fault in scan.faults if fault.key.source_table == name), "")
    return TableResult(scan.time_of(name), summary.row_count if summary else None, fault)


def _definition(rule: Rule, cells: dict[str, str]) -> str:
    decisive = (cells.get(column, "") for column in ("constraint", "threshold", "filter"))
    return digest([keyword(rule.field_name), rule.rule_type, *decisive, *filter(None, [rule.by])])


def _pair_up(before: Sequence[RuleResult], measurements: Sequence[Measurement], is_whole: bool) -> Iterator[Pair]:
    """Each rule with what it was. A moved row is the same rule, and of several alike, the unedited pair up first."""
    groups: dict[tuple[str, str], tuple[list[RuleResult], list[Measurement]]] = defaultdict(lambda: ([], []))
    for result in before:
        groups[keyword(result.field_name), result.rule_type][0].append(result)
    for measurement in measurements:
        groups[keyword(measurement.key.field_name), measurement.key.error_type][1].append(measurement)
    for olds, news in groups.values():
        edited = []
        for new in news:
            cells = _cells(new.rule)
            if same := next((old for old in olds if old.cells == cells), None):
                olds.remove(same)
                yield same, new
            else:
                edited.append(new)
        if not is_whole:
            # Rules that share an incident always run together. Of the others, a partial scan says nothing.
            olds = [old for old in olds if any(old.fingerprint == new.key.fingerprint for new in news)]
        yield from zip_longest(olds, edited)


def _threshold(tolerance: Tolerance) -> str:
    amount = tolerance.amount
    return (
        f"{float(100 * amount):.12g}%" if tolerance.is_share else f"{Decimal(amount.numerator) / amount.denominator:f}"
    )


def _cells(rule: Rule) -> dict[str, str]:
    cells = {
        "constraint": rule.constraint,
        "threshold": _threshold(rule.tolerance) if rule.tolerance.amount else "",
        "severity_weight": str(rule.severity_weight),
        "filter": rule.filter,
        "by": rule.by,
        "min_severity": rule.min_severity or "",
        "owner": rule.owner,
        "share_values": "yes" if rule.share_values else "",
        "notes": rule.notes,
    }
    return {column: text for column, text in cells.items() if text}


def _result(old: RuleResult | None, new: Measurement, at: datetime) -> RuleResult:
    cells = _cells(new.rule)
    return RuleResult(
        row=new.rule.row,
        field_name=new.key.field_name,
        rule_type=new.key.error_type,
        filter=new.key.filter,
        variant=new.key.variant,
        cells=cells,
        definition=_definition(new.rule, cells),
        fingerprint=new.key.fingerprint,
        description=new.description,
        status=new.status,
        is_proven=new.is_proven,
        checked_at=at,
        message=new.message,
        checked_row_count=new.checked_row_count,
        affected_row_count=new.affected_row_count,
        history=(*(old.history if old else ()), new.status)[-RESULTS_KEPT:],
    )


def _edit(old: RuleResult | None, new: RuleResult | None, table: str, at: datetime) -> Edit | None:
    rule = new or old
    # A rule with no row comes from a source's settings.
    if rule is None or rule.row is None or (old and new and old.cells == new.cells):
        return None
    was, now = old.cells if old else {}, new.cells if new else {}
    cells = {name: (was.get(name, ""), now.get(name, "")) for name in was | now if was.get(name) != now.get(name)}
    change: Literal["added", "changed", "removed"] = "changed" if old and new else "added" if new else "removed"
    return Edit(at, change, table, rule.field_name, rule.rule_type, rule.row, cells) if cells else None
