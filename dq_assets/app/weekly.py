"""Publishes weeks: gauges to Datadog, a row each in `WeeklyReports`, and a few lines in Slack."""

from collections.abc import Sequence
from dataclasses import replace
from datetime import datetime, time, timedelta
from functools import partial
from typing import Any

from dq_assets.ledger.shelf import batches
from dq_assets.ledger.workspace import Workspace
from dq_assets.model import Severity
from dq_assets.model.errors import DqError
from dq_assets.model.records import Record
from dq_assets.reports.weekly import Figures, WeeklyReport, history_of, stored_reports
from dq_assets.reports.weeks import Week
from dq_assets.services.airtable.client import RECORDS_A_CALL, AirtableClient, error_type
from dq_assets.services.datadog.client import Datadog
from dq_assets.services.http import ServiceError
from dq_assets.services.slack.blocks import Listing, Message, code, header, listings, section
from dq_assets.services.slack.client import SlackChannel

TABLE = "WeeklyReports"
BRIEF_FIELDS = ("week_ending", "total_detected", "total_resolved", "pushed_to_datadog")


def publish(
    workspace: Workspace,
    weeks: Sequence[Week],
    *,
    log_error: str | None,
    datadog: Datadog | None,
    slack: SlackChannel | None,
) -> list[WeeklyReport]:
    """Safe to repeat. A service's fault is in the reports, and stops no other."""
    ledger = workspace.ledger
    with ledger.lock("weekly"):
        shelf, history = stored_reports(ledger), history_of(ledger, workspace.settings)
        earlier = shelf.many(week.key for week in weeks)
        gaps = _gaps(workspace, weeks, log_error)
        reports = []
        errors: list[str] = []
        for week in weeks:
            report = WeeklyReport(week.end.date(), history.figures(week), gaps[week], tried_at=workspace.now())
            report = _to_datadog(week, report, earlier.get(week.key), datadog, errors)
            shelf.put(week.key, report)
            reports.append(report)
        try:
            if workspace.settings.uses("airtable"):
                _to_airtable(workspace, reports)
        except DqError as error:
            errors.append(str(error))
        try:
            if slack:
                slack.announce(
                    f"week {weeks[-1].key}", _message(reports[-1], history.figures(weeks[-1].previous), errors)
                )
        except DqError as error:
            errors.append(str(error))
        reports = [replace(report, errors=tuple(errors), is_announced=slack is not None) for report in reports]
        shelf.put_many({week.key: report for week, report in zip(weeks, reports, strict=True)})
    return reports


def _gaps(workspace: Workspace, weeks: Sequence[Week], log_error: str | None) -> dict[Week, tuple[str, ...]]:
    scans = workspace.ledger.scans_since(min(week.end for week in weeks) - timedelta(days=1))
    checks = [scan.started_at for scan in scans if scan.only_tables is None and scan.table_count]
    gaps = {}
    for week in weeks:
        midnight = datetime.combine(week.end.date(), time(), week.timezone)
        was_checked = any(midnight <= at < week.end for at in checks)
        found = [
            None if was_checked else "Friday morning's check did not run.",
            log_error and f"The log was not read. {log_error}",
        ]
        gaps[week] = tuple(gap for gap in found if gap)
    return gaps


def _to_datadog(
    week: Week, report: WeeklyReport, earlier: WeeklyReport | None, datadog: Datadog | None, errors: list[str]
) -> WeeklyReport:
    if earlier and earlier.pushed_to_datadog and earlier.figures == report.figures:
        return replace(report, pushed_to_datadog=True, datadog_note=earlier.datadog_note)
    if datadog is None:
        return replace(report, datadog_note="Datadog is not configured.")
    if not errors:
        try:
            pushed, note = datadog.push(week, report.figures)
            return replace(report, pushed_to_datadog=pushed, datadog_note=note)
        except ServiceError as error:
            errors.append(str(error))
    return replace(report, datadog_note=errors[0])


def report_record(report: WeeklyReport) -> Record:
    figures = report.figures
    numbers = {"avg_resolution_hours": None, **figures.numbers()}
    return {
        "week_ending": report.week_ending.isoformat(),
        "total_resolved": figures.resolved_count,
        **numbers,
        "issues_by_source": figures.issues_by_source,
        "complete": not report.gaps,
        "pushed_to_datadog": report.pushed_to_datadog,
        "note": report.note,
    }


def _to_airtable(workspace: Workspace, reports: Sequence[WeeklyReport]) -> None:
    client = AirtableClient(workspace.settings, workspace.timer)
    rows = [report_record(report) for report in reports]
    for row in rows:
        row["issues_by_source"] = "\n".join(f"{table}: {count}" for table, count in row["issues_by_source"].items())[
            :50_000
        ]
        del row["resolved_count"]

    def write(names: Sequence[str]) -> None:
        for batch in batches(rows, RECORDS_A_CALL):
            records: list[Any] = [{"fields": {name: row[name] for name in names}} for row in batch]
            client.call(partial(client.base.table(TABLE).batch_upsert, records, ["week_ending"], typecast=True))

    # A table made by hand may have only the four fields that it needs, or those and the note.
    for names in (list(rows[0]), (*BRIEF_FIELDS, "note")):
        try:
            return write(names)
        except ServiceError as error:
            if error_type(error) != "UNKNOWN_FIELD_NAME":
                raise
    return write(BRIEF_FIELDS)


def _message(report: WeeklyReport, before: Figures, errors: Sequence[str]) -> Message:
    figures = report.figures

    def changed(name: str) -> str:
        now, then = getattr(figures, name), getattr(before, name)
        return f"{now:,} ({now - then:+,} on last week)" if now != then else f"{now:,} (same as last week)"

    by_severity = ", ".join(f"{getattr(figures, f'{each.lower()}_count'):,} {each}" for each in Severity)
    average = "" if figures.avg_resolution_hours is None else f", in {figures.avg_resolution_hours:g} h on average"
    lines = [
        f"*Detected* {changed('total_detected')}: {by_severity}",
        f"*Resolved* {changed('resolved_count')}: {figures.resolved_within_sla:,} within SLA{average}",
        f"*Open* {changed('open_count')}: {figures.carry_over_count:,} carried over, {figures.muted_count:,} muted",
    ]
    title = f"Data Quality — week ending {report.week_ending}"
    problems = listings(
        Listing("Incomplete", [code(gap, 250) for gap in report.gaps]),
        Listing("Not delivered", [code(error, 250) for error in errors]),
    )
    text = f"{title}: {figures.total_detected:,} detected, {figures.resolved_count:,} resolved"
    return Message(text, (header(title), section("\n".join(lines)), *problems))
