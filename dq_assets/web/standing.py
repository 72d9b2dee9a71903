"""How the data and each table stand now, for the pages and the API alike."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date, datetime, timedelta
from enum import StrEnum

from dq_assets.ledger.rule_results import TableResult, table_results
from dq_assets.ledger.search import Finder, Tally
from dq_assets.ledger.workspace import Workspace
from dq_assets.model import Severity, Status
from dq_assets.reports.slas import TableDay, sla_histories
from dq_assets.reports.weekly import WeeklyReport, stored_reports
from dq_assets.services.delivery import failures, standings

WEEKS_SHOWN = 12
SLA_DAYS = 30


class Verdict(StrEnum):
    """The first that applies. Only the last says that the data is all right."""

    NEVER_CHECKED = "never_checked"
    STALE = "stale"
    INCIDENTS = "incidents"
    INCOMPLETE = "incomplete"
    CLEAR = "clear"


@dataclass(frozen=True)
class Delivery:
    service: str
    is_waiting: bool
    error: str | None
    failing_since: datetime | None
    retry_at: datetime | None


@dataclass(frozen=True)
class Overview:
    verdict: Verdict
    checked_at: datetime | None
    """Every table has been checked since."""
    table_count: int
    rules: dict[Status, int]
    unchecked: list[str]
    by_severity: dict[Severity, Tally]
    muted_count: int
    deliveries: list[Delivery]
    daemon_is_running: bool


@dataclass(frozen=True)
class TableStanding:
    source_table: str
    checked_at: datetime
    is_stale: bool
    row_count: int | None
    rules: dict[Status, int]
    incident_count: int
    slas: list[TableDay]
    """Those of the last 30 days on which it was checked, the oldest first."""


def finder(workspace: Workspace) -> Finder:
    return Finder(workspace.ledger, workspace.settings, workspace.now())


def daemon_is_running(workspace: Workspace) -> bool:
    return workspace.ledger.database.is_locked("daemon")


def overview(workspace: Workspace) -> Overview:
    ledger, incidents = workspace.ledger, finder(workspace)
    tables, latest = table_results(ledger).all().values(), ledger.latest_scan()
    checked_at = min((each.checked_at for each in tables), default=None)
    rules = {status: sum(each.statuses.get(status, 0) for each in tables) for status in Status}
    unchecked = list(dict.fromkeys([*latest[1].unchecked, *latest[1].notices])) if latest else []
    by_severity = incidents.by_severity()
    verdicts = {
        Verdict.NEVER_CHECKED: checked_at is None,
        Verdict.STALE: checked_at is not None and _is_stale(workspace, checked_at),
        Verdict.INCIDENTS: any(each.count for each in by_severity.values()),
        Verdict.INCOMPLETE: bool(unchecked or rules[Status.ERROR]),
    }
    return Overview(
        verdict=next((verdict for verdict, applies in verdicts.items() if applies), Verdict.CLEAR),
        checked_at=checked_at,
        table_count=len(tables),
        rules=rules,
        unchecked=unchecked,
        by_severity=by_severity,
        muted_count=incidents.muted(),
        deliveries=deliveries(workspace),
        daemon_is_running=daemon_is_running(workspace),
    )


def deliveries(workspace: Workspace) -> list[Delivery]:
    last_event, errors = workspace.ledger.last_event_id(), failures(workspace.ledger)
    return [
        Delivery(
            each.title,
            name in errors or each.through_event < last_event,
            errors.get(name),
            each.failing_since,
            each.retry_at,
        )
        for name, each in sorted(standings(workspace.ledger).all().items())
    ]


def recent_weeks(workspace: Workspace) -> list[WeeklyReport]:
    """The oldest first."""
    return [report for _, report in sorted(stored_reports(workspace.ledger).all().items())[-WEEKS_SHOWN:]]


def tables_worst_first(workspace: Workspace) -> list[tuple[str, TableResult]]:
    def rank(name: str, table: TableResult) -> tuple[bool, int, str]:
        statuses = Counter(table.statuses)
        return not _is_stale(workspace, table.checked_at), -statuses[Status.FAIL] - statuses[Status.ERROR], name

    return sorted(table_results(workspace.ledger).all().items(), key=lambda each: rank(*each))


def table_standings(workspace: Workspace, tables: Sequence[tuple[str, TableResult]]) -> list[TableStanding]:
    histories = sla_histories(workspace.ledger).many(name for name, _ in tables)
    incidents, first_day = finder(workspace).active_by_table(), sla_window(workspace)[0]
    return [
        TableStanding(
            source_table=name,
            checked_at=table.checked_at,
            is_stale=_is_stale(workspace, table.checked_at),
            row_count=table.row_count,
            rules={status: table.statuses.get(status, 0) for status in Status},
            incident_count=incidents.get(name, 0),
            slas=[day for day in histories[name].days if day.check_date >= first_day] if name in histories else [],
        )
        for name, table in tables
    ]


def sla_window(workspace: Workspace) -> list[date]:
    today = workspace.local(workspace.now()).date()
    return [today - timedelta(days=back) for back in reversed(range(SLA_DAYS))]


def _is_stale(workspace: Workspace, checked_at: datetime) -> bool:
    """The next morning's run has had all the time that it is allowed."""
    return workspace.now() - checked_at > timedelta(days=1, minutes=workspace.settings.max_run_minutes)
