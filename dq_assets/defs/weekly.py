"""The weekly asset, its job and its schedule."""

from datetime import date

import dagster as dg
from pydantic import Field

from dq_assets.app.weekly import report_weeks
from dq_assets.defs.daily import asset_job
from dq_assets.defs.declare import declare
from dq_assets.defs.names import WEEKLY_ASSET, WEEKLY_JOB, Names
from dq_assets.defs.outcomes import DELIVERED, ERROR, Events, check_result, plain_failures, require_delivered
from dq_assets.defs.resources import Datadog, Slack, WorkspaceResource
from dq_assets.defs.tables import Metadata, frame, table
from dq_assets.model.weeks import ENDS_AT, Week
from dq_assets.reports.weekly import WeeklyReport
from dq_assets.settings import Settings

CRON_FRIDAY = 5


class WeeklyConfig(dg.Config):
    announce: bool = Field(default=True, description="Post to Slack, if this is the latest week and no backfill.")


def week_metadata(report: WeeklyReport) -> Metadata:
    by_source = ({"source_table": name, "issues": count} for name, count in report.figures.issues_by_source.items())
    return {
        **report.figures.numbers(),
        "week_ending": report.week_ending.isoformat(),
        "issues_by_source": table(frame(by_source, ("source_table", "issues"))),
        "complete": not report.gaps,
        "pushed_to_datadog": report.pushed_to_datadog,
        "note": report.note,
    }


def weekly_metrics(
    context: dg.AssetExecutionContext,
    config: WeeklyConfig,
    dq_workspace: WorkspaceResource,
    dq_slack: Slack,
    dq_datadog: Datadog,
) -> Events[None]:
    """One row for each week that ends on Friday at 07:00: what was detected, resolved and left open."""
    now, timezone = dq_workspace.workspace.now(), dq_workspace.settings.timezone
    weeks = [Week(date.fromisoformat(key), timezone) for key in context.partition_keys]
    is_backfill = "dagster/backfill" in context.run.tags or weeks != [Week.last_finished(now, timezone)]
    with plain_failures():
        services = dq_workspace.services(dq_slack, dq_datadog)
        reports = report_weeks(services, weeks, announce=config.announce and not is_backfill)
    yield from require_delivered(reports[-1].errors)
    for week, report in zip(weeks, reports, strict=True):
        context.add_asset_metadata(week_metadata(report), partition_key=week.key)
    yield dg.Output(None)
    yield check_result(DELIVERED, [], ERROR)


def weekly_definitions(settings: Settings, names: Names) -> dg.Definitions:
    partitions = dg.WeeklyPartitionsDefinition(
        start_date=Week.starting_by(settings.first_week, settings.timezone).key,
        day_offset=CRON_FRIDAY,
        hour_offset=ENDS_AT.hour,
        timezone=settings.timezone.key,
    )
    asset = declare(
        names,
        weekly_metrics,
        {"datadog", "pandas"},
        after=["airtable_log", "jira_tickets"],
        checks={DELIVERED: "Each service took it."},
        partitions_def=partitions,
        backfill_policy=dg.BackfillPolicy.single_run(),
    )
    job = asset_job(settings, names, WEEKLY_JOB, [WEEKLY_ASSET], "The week's figures, to Datadog, Airtable and Slack.")
    schedule = dg.build_schedule_from_partitioned_job(
        job, name=names.of("friday_report"), default_status=dg.DefaultScheduleStatus.RUNNING
    )
    return dg.Definitions(assets=[asset], jobs=[job], schedules=[schedule])
