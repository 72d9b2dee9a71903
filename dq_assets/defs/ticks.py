"""What the sensors share: skipping with a reason, and not piling runs up."""

import json
from collections.abc import Callable
from datetime import timedelta

import dagster as dg
import psycopg

from dq_assets.defs.resources import RUN_LOCK
from dq_assets.ledger.workspace import Workspace
from dq_assets.model.errors import DqError
from dq_assets.postgres.connection import cause_of
from dq_assets.postgres.session import Interrupted
from dq_assets.settings import load_settings

Decision = dg.RunRequest | dg.SkipReason

STARTING = [dg.DagsterRunStatus.QUEUED, dg.DagsterRunStatus.NOT_STARTED, dg.DagsterRunStatus.STARTING]
TIME_TO_TAKE_THE_LOCK = timedelta(seconds=60)
FIRST_PAUSE = timedelta(seconds=30)
LONGEST_PAUSE = timedelta(minutes=30)


def tick(
    context: dg.SensorEvaluationContext, decide: Callable[[dg.SensorEvaluationContext, Workspace], Decision]
) -> Decision:
    try:
        with Workspace(load_settings()) as workspace:
            workspace.settings.require("database_url", "rules")
            return decide(context, workspace)
    except (DqError, Interrupted) as error:
        return dg.SkipReason(str(error))
    except psycopg.Error as error:
        return dg.SkipReason(f"The database could not be read: {cause_of(error)}.")


def is_busy(context: dg.SensorEvaluationContext, workspace: Workspace) -> bool:
    """A killed run stays "started" in Dagster for hours. The lock tells the truth."""
    recently = workspace.now() - TIME_TO_TAKE_THE_LOCK
    just_started = dg.RunsFilter(statuses=[dg.DagsterRunStatus.STARTED], updated_after=recently)
    starting = dg.RunsFilter(statuses=STARTING, tags={"dagster/sensor_name": context.sensor_name})
    has_runs = any(context.instance.get_runs_count(each) for each in (starting, just_started))
    return has_runs or workspace.ledger.database.is_locked(RUN_LOCK)


def must_pause(context: dg.SensorEvaluationContext, workspace: Workspace, work: str) -> bool:
    """Work that outlives its run is tried again after ever longer pauses. Otherwise, records this try."""
    now = workspace.now().timestamp()
    last_work, pause, tried_at = json.loads(context.cursor or '["", 0, 0]')
    if work != last_work or now - tried_at > 2 * LONGEST_PAUSE.total_seconds():
        pause = 0
    if now < tried_at + pause:
        return True
    pause = min(max(2 * pause, FIRST_PAUSE.total_seconds()), LONGEST_PAUSE.total_seconds())
    context.update_cursor(json.dumps([work, pause, now]))
    return False
