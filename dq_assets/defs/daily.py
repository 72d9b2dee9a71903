"""The job that checks and delivers, and its morning schedule."""

from collections.abc import Sequence
from datetime import datetime

import dagster as dg

from dq_assets.defs import checking, delivering, slas
from dq_assets.model import Trigger, TriggerType
from dq_assets.model.records import iso
from dq_assets.model.wording import shorten
from dq_assets.settings import Settings

JOB = "data_quality_check"
ASSETS = [
    checking.ruleset,
    checking.source_metadata,
    checking.raw_records,
    checking.scored_issues,
    checking.incidents,
    slas.table_slas,
    delivering.airtable_log,
    delivering.jira_tickets,
    delivering.notifications,
    delivering.slack_summary,
]


def check_request(
    trigger: Trigger,
    fired_at: datetime,
    tables: Sequence[str] = (),
    *,
    baseline: bool = False,
    run_key: str | None = None,
) -> dg.RunRequest:
    """A run of the job, with its trigger's context as tags."""
    counts = [rows for _, rows in trigger.imports if rows is not None]
    tags = {
        "trigger_type": trigger.trigger_type.value,
        "source_table": shorten(", ".join(tables), 200),
        "row_count": str(sum(counts)) if counts else "",
        "fired_at": iso(fired_at),
    }
    ops = {
        "raw_records": checking.ScanConfig(tables=list(tables), trigger_type=trigger.trigger_type.value),
        "incidents": checking.IncidentsConfig(baseline=baseline),
    }
    return dg.RunRequest(
        run_key, dg.RunConfig(ops), {name: value for name, value in tags.items() if value}, job_name=JOB
    )


def daily_definitions(settings: Settings, tags: dict[str, str]) -> dg.Definitions:
    job = dg.define_asset_job(JOB, ASSETS, description="Checks the tables, updates the ledger and delivers.", tags=tags)

    @dg.schedule(
        job=job,
        cron_schedule="0 6 * * *",
        execution_timezone=settings.timezone.key,
        default_status=dg.DefaultScheduleStatus.RUNNING,
    )
    def every_morning(context: dg.ScheduleEvaluationContext) -> dg.RunRequest:
        """Checks every table at 06:00."""
        return check_request(Trigger(TriggerType.SCHEDULE), context.scheduled_execution_time)

    return dg.Definitions(assets=ASSETS, jobs=[job], schedules=[every_morning])
