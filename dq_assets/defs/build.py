"""Assembles the assets, jobs, triggers and resources."""

import dagster as dg

from dq_assets.defs.daily import daily_definitions
from dq_assets.defs.due_work import due_work_definitions
from dq_assets.defs.failures import run_failures
from dq_assets.defs.health import health_definitions
from dq_assets.defs.imports import imports
from dq_assets.defs.resources import workspace_resource
from dq_assets.defs.values import run_values
from dq_assets.defs.weekly import weekly_definitions
from dq_assets.settings import Settings


def build_definitions(settings: Settings) -> dg.Definitions:
    tags = {"dagster/max_runtime": str(settings.max_run_minutes * 60)}
    shared = dg.Definitions(
        sensors=[imports, run_failures],
        resources={"workspace": workspace_resource, "io_manager": run_values},
        # A process for each step would cost two seconds a step.
        executor=dg.in_process_executor,
    )
    parts = (daily_definitions(settings, tags), weekly_definitions(settings, tags), due_work_definitions(tags))
    return dg.Definitions.merge(shared, *parts, health_definitions(settings, tags))
