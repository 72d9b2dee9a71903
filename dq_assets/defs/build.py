"""Assembles the assets, jobs, triggers and resources."""

import dagster as dg

from dq_assets.defs.checking import checking_definitions
from dq_assets.defs.daily import daily_definitions
from dq_assets.defs.declare import IO_MANAGER
from dq_assets.defs.delivering import delivering_definitions
from dq_assets.defs.due_work import due_work_definitions
from dq_assets.defs.failures import failures_sensor
from dq_assets.defs.health import health_definitions
from dq_assets.defs.imports import imports_sensor
from dq_assets.defs.names import Names
from dq_assets.defs.resources import Datadog, Slack, WorkspaceResource
from dq_assets.defs.values import RunValues
from dq_assets.defs.watched import watched_definitions
from dq_assets.defs.weekly import weekly_definitions
from dq_assets.model.timer import Timer
from dq_assets.settings import Settings, load_settings


def build_definitions(
    settings: Settings | None = None, *, key_prefix: str | None = None, timer: Timer | None = None
) -> dg.Definitions:
    """Everything runs on these settings, which by default come from the environment and `.env`.

    Give a `key_prefix` to merge the result into another project. It goes before every asset key and every name, and
    the choice of a default executor is then left to that project.
    """
    settings, names = settings or load_settings(), Names(key_prefix)
    shared = dg.Definitions(
        sensors=[imports_sensor(names), failures_sensor(names)],
        resources={
            "dq_workspace": WorkspaceResource(settings=settings, timer=timer or Timer(), names=names),
            "dq_slack": Slack(token=settings.slack_token.get_secret_value()),
            "dq_datadog": Datadog(settings=settings),
            IO_MANAGER: RunValues(folder=settings.home / "values"),
        },
        executor=None if key_prefix else dg.in_process_executor,
    )
    parts = (daily_definitions, due_work_definitions, health_definitions, watched_definitions, weekly_definitions)
    return dg.Definitions.merge(
        shared, checking_definitions(names), delivering_definitions(names), *(part(settings, names) for part in parts)
    )
