"""The weekly asset, its job and its schedule."""

from datetime import date

import dagster as dg
from pydantic import Field

from dq_assets.app.deliver import Services
from dq_assets.app.weekly import report_weeks
from dq_assets.defs.delivering import DELIVERED, airtable_log, check_of, jira_tickets
from dq_assets.defs.metadata import Checked, frame, markdown_table
from dq_assets.defs.resources import Monitor, plain_failures
from dq_assets.model.weeks import ENDS_AT, Week
from dq_assets.settings import Settings

JOB = "weekly_report"
CRON_FRIDAY = 5


class WeeklyConfig(dg.Config):
    announce: bool = Field(default=True, description="Post to Slack, if this is the latest week and no backfill.")


def weekly_definitions(settings: Settings, tags: dict[str, str]) -> dg.Definitions:
    partitions = dg.WeeklyPartitionsDefinition(
        start_date=Week.starting_by(settings.first_week, settings.timezone).key,
        day_offset=CRON_FRIDAY,
        hour_offset=ENDS_AT.hour,
        timezone=settings.timezone.key,
    )

    @dg.asset(
        deps=[airtable_log, jira_tickets],
        partitions_def=partitions,
        backfill_policy=dg.BackfillPolicy.single_run(),
        group_name="reports",
        kinds={"datadog", "pandas"},
        check_specs=[
            dg.AssetCheckSpec(DELIVERED, asset="weekly_metrics", blocking=True, description="Each service took it.")
        ],
    )
    def weekly_metrics(context: dg.AssetExecutionContext, config: WeeklyConfig, workspace: Monitor) -> Checked[None]:
        """One row for each week that ends on Friday at 07:00: what was detected, resolved and left open."""
        timezone = workspace.settings.timezone
        weeks = [Week(date.fromisoformat(key), timezone) for key in context.partition_keys]
        is_backfill = "dagster/backfill" in context.run.tags or weeks != [Week.last_finished(workspace.now(), timezone)]
        with plain_failures():
            reports = report_weeks(Services(workspace), weeks, announce=config.announce and not is_backfill)
        for week, report in zip(weeks, reports, strict=True):
            by_source = (
                {"source_table": name, "issues": count} for name, count in report.figures.issues_by_source.items()
            )
            metadata = {
                **report.figures.numbers(),
                "week_ending": report.week_ending.isoformat(),
                "issues_by_source": markdown_table(frame(by_source, ("source_table", "issues"))),
                "complete": not report.gaps,
                "pushed_to_datadog": report.pushed_to_datadog,
                "note": report.note,
            }
            context.add_asset_metadata(metadata, partition_key=week.key)
        yield dg.Output(None)
        yield check_of(DELIVERED, reports[-1].errors)

    job = dg.define_asset_job(
        JOB, [weekly_metrics], description="The week's figures, to Datadog, Airtable and Slack.", tags=tags
    )
    schedule = dg.build_schedule_from_partitioned_job(
        job, name="friday_report", default_status=dg.DefaultScheduleStatus.RUNNING
    )
    return dg.Definitions(assets=[weekly_metrics], jobs=[job], schedules=[schedule])
