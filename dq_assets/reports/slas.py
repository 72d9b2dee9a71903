"""Whether each table kept its promises: one row a table a day, kept in the ledger."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, fields
from datetime import date, datetime, timedelta
from enum import StrEnum

import pandas as pd

from dq_assets.incidents.outcomes import covers
from dq_assets.ledger.ledger import Ledger
from dq_assets.ledger.record import refuse_other_database
from dq_assets.ledger.shelf import Shelf
from dq_assets.ledger.workspace import Workspace
from dq_assets.model import Dimension, Measurement, Scan, Status, memory_name
from dq_assets.rules.types import dimension_of

KEPT_FOR = timedelta(days=400)
RATE_WINDOW = "30D"


class Grade(StrEnum):
    """Worst first."""

    FAIL = "FAIL"
    ERROR = "ERROR"
    """A rule could not run."""
    PASS = "PASS"
    NOT_JUDGED = "NOT JUDGED"
    """Its rules ran, and had no rows or too little history to go by."""
    NOT_COVERED = "NOT COVERED"


@dataclass(frozen=True)
class Result:
    """One rule's result of the day."""

    dimension: Dimension
    grade: Grade
    checked_row_count: int = 0
    affected_row_count: int = 0
    """Both counts are those of row rules only, the ones that have a rate."""
    figure: float | None = None


@dataclass(frozen=True)
class TableDay:
    check_date: date
    overall_status: Grade
    freshness_status: Grade
    completeness_status: Grade
    uniqueness_status: Grade
    validity_status: Grade
    consistency_status: Grade
    volume_status: Grade
    row_count: int | None
    """None when the table could not be read."""
    hours_since_load: float | None
    completeness_rate: float | None
    duplicate_rate: float | None
    validity_rate: float | None
    consistency_rate: float | None
    volume_change: float | None


@dataclass(frozen=True)
class TableHistory:
    days: tuple[TableDay, ...]
    results: Mapping[str, Result]
    """Those of the last day, by rule, for a later scan of that day to add to."""
    scanned_at: datetime


COLUMNS = ("source_table", *(each.name for each in fields(TableDay)), "availability", "pass_rate")


def record_slas(workspace: Workspace, scan: Scan) -> pd.DataFrame:
    """Adds a scan to its day, and returns that day's rows."""
    add_to_slas(workspace, scan)
    day = workspace.local(scan.started_at).date()
    rows = read_slas(workspace.ledger, since=day)
    return rows[rows["check_date"] == day].reset_index(drop=True)


def add_to_slas(workspace: Workspace, scan: Scan) -> None:
    """Doing it twice changes nothing."""
    day, shelf = workspace.local(scan.started_at).date(), sla_histories(workspace.ledger)
    refuse_other_database(workspace.ledger, scan.database)
    by_table = defaultdict(list)
    for measurement in scan.measurements:
        by_table[measurement.key.source_table].append(measurement)
    with workspace.ledger.lock("slas"):
        known = shelf.all()
        # A scan that had no rules to go by still counts against the tables that it should have checked.
        tables = by_table.keys() - {""} or {table for table in known if covers(scan.only_tables, table)}
        current = [table for table in tables if table not in known or known[table].scanned_at <= scan.started_at]
        shelf.put_many({table: _with_scan(known.get(table), table, by_table[table], scan, day) for table in current})
        shelf.remove(
            *(
                table
                for table, each in known.items()
                if table not in tables and day - each.days[-1].check_date > KEPT_FOR
            )
        )


def read_slas(ledger: Ledger, since: date = date.min) -> pd.DataFrame:
    """By table, then day. Of a table's days among the last 30, `availability` is the share on which it could be read
    and had its rows, and `pass_rate` the share on which it passed overall."""
    tables = [_frame(table, history.days) for table, history in sorted(sla_histories(ledger).all().items())]
    rows = pd.concat(tables, ignore_index=True) if tables else pd.DataFrame(columns=COLUMNS)
    rows = rows.loc[rows["check_date"] >= since, list(COLUMNS)].reset_index(drop=True).astype(object)
    return rows.where(rows.notna(), None)


def _frame(table: str, days: Sequence[TableDay]) -> pd.DataFrame:
    records = [
        {name: value.value if isinstance(value, Grade) else value for name, value in vars(day).items()} for day in days
    ]
    rows = pd.DataFrame(records, index=pd.to_datetime([day.check_date for day in days]), dtype=object)

    def share_of(is_good: "pd.Series[bool]") -> "pd.Series[float]":
        return is_good.astype(float).rolling(RATE_WINDOW).mean()

    lacks_rows = (rows["row_count"] == 0) & (rows["volume_status"] == Grade.FAIL)
    return rows.assign(
        source_table=table,
        availability=share_of(rows["row_count"].notna() & ~lacks_rows),
        pass_rate=share_of(rows["overall_status"] == Grade.PASS),
    )


def _with_scan(
    history: TableHistory | None, table: str, measurements: list[Measurement], scan: Scan, day: date
) -> TableHistory:
    days = history.days if history else ()
    so_far = days[-1] if days and days[-1].check_date == day else None
    earlier = history.results if history and so_far else {}
    rows = next((each.row_count for each in scan.tables if each.source_table == table), None)
    # Only a scan that ran all of a table's rules can tell that one is gone.
    is_whole = rows is not None and covers(scan.only_tables, table)
    results = {} if is_whole else dict(earlier)
    for each in measurements:
        name = f"{memory_name(each.key, each.rule)} {each.rule.tolerance.amount}"
        results[name] = _keep(earlier.get(name), _result(each))
    if rows == 0 and any(fault.key.source_table == table for fault in scan.faults):
        results["no rows"] = Result(Dimension.VOLUME, Grade.FAIL)
    row = _summary(day, list(results.values()), so_far.row_count if so_far and rows is None else rows)
    kept = [each for each in days if timedelta() < day - each.check_date <= KEPT_FOR]
    return TableHistory((*kept, row), results, scan.started_at)


def _result(measurement: Measurement) -> Result:
    dimension = Dimension(dimension_of(measurement.key.error_type))
    checked, affected = measurement.checked_row_count or 0, measurement.affected_row_count or 0
    is_row_rule = measurement.base_score is None
    grade = {Status.FAIL: Grade.FAIL, Status.ERROR: Grade.ERROR}.get(measurement.status)
    if grade is None:
        grade = Grade.PASS if checked or measurement.key.error_type == "row_count" else Grade.NOT_JUDGED
    return Result(dimension, grade, checked * is_row_rule, affected * is_row_rule, measurement.figure)


def _keep(earlier: Result | None, later: Result) -> Result:
    """The day's latest result stands, but an error undoes none, and data that came late was still late."""
    if earlier is None:
        return later
    stays_missed = earlier.dimension is Dimension.TIMELINESS and earlier.grade is Grade.FAIL
    return earlier if later.grade is Grade.ERROR or (stays_missed and later.grade is not Grade.FAIL) else later


def _summary(day: date, results: list[Result], rows: int | None) -> TableDay:
    def own(dimension: Dimension) -> list[Result]:
        return [each for each in results if each.dimension is dimension]

    def grade(dimension: Dimension) -> Grade:
        return min((each.grade for each in own(dimension)), key=list(Grade).index, default=Grade.NOT_COVERED)

    def rate(dimension: Dimension, *, of_affected: bool = False) -> float | None:
        checked = sum(each.checked_row_count for each in own(dimension))
        affected = sum(each.affected_row_count for each in own(dimension))
        return (affected if of_affected else checked - affected) / checked if checked else None

    def furthest(dimension: Dimension) -> float | None:
        return max((round(each.figure, 4) for each in own(dimension) if each.figure is not None), key=abs, default=None)

    is_kept = bool(results) and not any(each.grade in (Grade.FAIL, Grade.ERROR) for each in results)
    return TableDay(
        check_date=day,
        overall_status=Grade.PASS if is_kept else Grade.FAIL,
        freshness_status=grade(Dimension.TIMELINESS),
        completeness_status=grade(Dimension.COMPLETENESS),
        uniqueness_status=grade(Dimension.UNIQUENESS),
        validity_status=grade(Dimension.VALIDITY),
        consistency_status=grade(Dimension.CONSISTENCY),
        volume_status=grade(Dimension.VOLUME),
        row_count=rows,
        hours_since_load=furthest(Dimension.TIMELINESS),
        completeness_rate=rate(Dimension.COMPLETENESS),
        duplicate_rate=rate(Dimension.UNIQUENESS, of_affected=True),
        validity_rate=rate(Dimension.VALIDITY),
        consistency_rate=rate(Dimension.CONSISTENCY),
        volume_change=furthest(Dimension.VOLUME),
    )


def sla_histories(ledger: Ledger) -> Shelf[TableHistory]:
    return ledger.shelf("table slas", TableHistory)
