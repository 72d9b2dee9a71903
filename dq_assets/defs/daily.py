"""The job that checks and delivers, and its morning schedule."""

from collections.abc import Sequence
from datetime import datetime
from typing import Any

import dagster as dg
from dagster._core.definitions.unresolved_asset_job_definition import UnresolvedAssetJobDefinition

from dq_assets.defs.names import CHECK_ASSETS, CHECK_JOB, Names
from dq_assets.defs.resources import run_tags
from dq_assets.model import Trigger, TriggerType
from dq_assets.model.records import iso
from dq_assets.model.wording import shorten
from dq_assets.settings import Settings


def asset_job(
    settings: Settings, names: Names, name: str, assets: Sequence[str], description: str
) -> UnresolvedAssetJobDefinition:
    """It runs in one process, whatever the project around it uses. A process for each step costs two seconds a step."""
    return dg.define_asset_job(
        names.of(name),
        list(map(names.key, assets)),
        description=description,
        tags=run_tags(settings, names),
        executor_def=dg.in_process_executor,
    )


def check_request(
    names: Names,
    trigger: Trigger,
    fired_at: datetime,
    tables: Sequence[str] = (),
    *,
    baseline: bool = False,
    full: bool = False,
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
        names.op("raw_records"): {
            "config": {"tables": list(tables), "trigger_type": trigger.trigger_type.value, "full": full}
        },
        names.op("incidents"): {"config": {"baseline": baseline}},
    }
    return dg.RunRequest(
        run_config={"ops": ops},
        tags={name: value for name, value in tags.items() if value},
        job_name=names.of(CHECK_JOB),
    )


def requested_tables(names: Names, run: dg.DagsterRun) -> list[str]:
    """The tables that `check_request` put in a run's config."""
    ops: Any = run.run_config.get("ops", {})
    return list(ops.get(names.op("raw_records"), {}).get("config", {}).get("tables", []))


def daily_definitions(settings: Settings, names: Names) -> dg.Definitions:
    job = asset_job(settings, names, CHECK_JOB, CHECK_ASSETS, "Checks the tables, updates the ledger and delivers.")

    @dg.schedule(
        name=names.of("every_morning"),
        job=job,
        cron_schedule="0 6 * * *",
        execution_timezone=settings.timezone.key,
        default_status=dg.DefaultScheduleStatus.RUNNING,
    )
    def every_morning(context: dg.ScheduleEvaluationContext) -> dg.RunRequest:
        """Checks every table at 06:00."""
        return check_request(names, Trigger(TriggerType.SCHEDULE), context.scheduled_execution_time)

    return dg.Definitions(jobs=[job], schedules=[every_morning])
