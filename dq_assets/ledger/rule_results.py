"""What scans leave for the pages about tables: each rule's latest result, its recent ones, and edits to the sheet."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime
from itertools import zip_longest
from typing import Literal

import sqlalchemy as sa

from dq_assets.incidents.outcomes import covers
from dq_assets.ledger.ledger import Ledger
from dq_assets.ledger.shelf import Shelf
from dq_assets.model import DATABASE, RULES, Measurement, Rule, Scan, Status
from dq_assets.model.wording import keyword

RESULTS_KEPT = 30
EDITS_KEPT = 500
LOG = "log"


@dataclass(frozen=True)
class RuleResult:
    row: int | None
    field_name: str
    rule_type: str
    cells: dict[str, str]
    """The rest of its row in the sheet, by column. Blank cells are left out."""
    fingerprint: str
    description: str
    status: Status
    message: str
    checked_row_count: int | None
    affected_row_count: int | None
    history: tuple[Status, ...]
    """The oldest first, and ending with `status`."""


@dataclass(frozen=True)
class TableResult:
    checked_at: datetime
    """When all of its rules were last tried."""
    row_count: int | None
    statuses: dict[Status, int]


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


def table_results(ledger: Ledger) -> Shelf[TableResult]:
    return ledger.shelf("table results", TableResult)


def rule_results(ledger: Ledger) -> Shelf[list[RuleResult]]:
    """By table, in the sheet's order."""
    return ledger.shelf("rule results", list[RuleResult])


def sheet_edits(ledger: Ledger) -> list[Edit]:
    """The latest first."""
    return _edit_log(ledger).get(LOG) or []


def keep_results(ledger: Ledger, scan: Scan, connection: sa.Connection) -> None:
    # With no catalog, names have not been resolved. The results stay as they were, and are seen to grow old.
    if not scan.measurements or any(fault.key == DATABASE for fault in scan.faults):
        return
    measured = defaultdict(list)
    for measurement in scan.measurements:
        measured[measurement.key.source_table or RULES.source_table].append(measurement)
    known = table_results(ledger).all()
    touched = [
        table
        for table in dict.fromkeys([*measured, *(each for each in known if covers(scan.only_tables, each))])
        if table not in known or known[table].checked_at <= scan.started_at
    ]
    before, row_counts = rule_results(ledger).many(touched), {each.source_table: each.row_count for each in scan.tables}
    rules, tables, edits = {}, {}, list[Edit]()
    for table in touched:
        is_whole = covers(scan.only_tables, table)
        if not is_whole and table not in known:
            continue
        paired = _pair_up(before.get(table, []), measured[table], is_whole)
        pairs = [(old, _result(old, new) if new else None) for old, new in paired]
        edits += [edit for old, new in pairs if (edit := _edit(old, new, table, scan.started_at))]
        untried = [] if is_whole else [old for old in before[table] if all(old is not each for each, _ in pairs)]
        if results := [*untried, *(new for _, new in pairs if new)]:
            rules[table] = sorted(results, key=lambda each: (each.row is None, each.row or 0))
            checked_at = scan.started_at if is_whole else known[table].checked_at
            tables[table] = TableResult(checked_at, row_counts.get(table), Counter(each.status for each in results))

    rule_results(ledger).put_many(rules, connection)
    table_results(ledger).put_many(tables, connection)
    for shelf in (rule_results(ledger), table_results(ledger)):
        shelf.remove(*(table for table in touched if table not in rules), connection=connection)
    _log(ledger, scan, edits, connection)


def _edit_log(ledger: Ledger) -> Shelf[list[Edit]]:
    return ledger.shelf("sheet edits", list[Edit])


def _log(ledger: Ledger, scan: Scan, edits: list[Edit], connection: sa.Connection) -> None:
    """The log starts at the first scan of the whole sheet. Until then, a rule that is new to us is no edit."""
    log = _edit_log(ledger).get(LOG)
    if log is None and scan.only_tables is None:
        _edit_log(ledger).put_many({LOG: []}, connection)
    elif log is not None and edits:
        _edit_log(ledger).put_many({LOG: [*edits, *log][:EDITS_KEPT]}, connection)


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


def _cells(rule: Rule) -> dict[str, str]:
    amount = rule.tolerance.amount
    threshold = f"{float(100 * amount):.12g}%" if rule.tolerance.is_share else str(amount)
    cells = {
        "constraint": rule.constraint,
        "threshold": threshold if amount else "",
        "severity_weight": str(rule.severity_weight),
        "filter": rule.filter,
        "min_severity": rule.min_severity or "",
        "owner": rule.owner,
        "share_values": "yes" if rule.share_values else "",
        "notes": rule.notes,
    }
    return {column: text for column, text in cells.items() if text}


def _result(old: RuleResult | None, new: Measurement) -> RuleResult:
    return RuleResult(
        row=new.rule.row,
        field_name=new.key.field_name,
        rule_type=new.key.error_type,
        cells=_cells(new.rule),
        fingerprint=new.key.fingerprint,
        description=new.description,
        status=new.status,
        message=new.message,
        checked_row_count=new.checked_row_count,
        affected_row_count=new.affected_row_count,
        history=(*(old.history if old else ()), new.status)[-RESULTS_KEPT:],
    )


def _edit(old: RuleResult | None, new: RuleResult | None, table: str, at: datetime) -> Edit | None:
    rule = new or old
    # A rule with no row comes from a source's settings.
    if rule is None or rule.row is None:
        return None
    was, now = old.cells if old else {}, new.cells if new else {}
    cells = {name: (was.get(name, ""), now.get(name, "")) for name in was | now if was.get(name) != now.get(name)}
    change: Literal["added", "changed", "removed"] = "changed" if old and new else "added" if new else "removed"
    return Edit(at, change, table, rule.field_name, rule.rule_type, rule.row, cells) if cells else None
