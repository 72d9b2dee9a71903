"""The sensor that checks a table after each import."""

import hashlib

import dagster as dg

from dq_assets.app.imports import poll_imports
from dq_assets.defs import daily
from dq_assets.defs.ticks import Decision, is_busy, must_pause, tick
from dq_assets.ledger.workspace import Workspace


@dg.sensor(job_name=daily.JOB, minimum_interval_seconds=3, default_status=dg.DefaultSensorStatus.RUNNING)
def imports(context: dg.SensorEvaluationContext) -> Decision:
    """Checks each table named by a new row of the import table, or by `POST /api/imports`. A burst makes one run."""
    return tick(context, _decide)


def _decide(context: dg.SensorEvaluationContext, workspace: Workspace) -> Decision:
    if workspace.ledger.imports.all() and is_busy(context, workspace):
        return dg.SkipReason("Imports are waiting for the run in progress.")
    waiting = poll_imports(workspace)
    if waiting.warning:
        context.log.warning(waiting.warning)
    if waiting.trigger is None:
        return dg.SkipReason(waiting.reason)
    if must_pause(
        context, workspace, hashlib.sha256(" ".join(sorted(waiting.trigger.import_ids)).encode()).hexdigest()
    ):
        return dg.SkipReason("The last run for these imports could not check them. They will be tried again.")
    return daily.check_request(waiting.trigger, workspace.now(), list(dict(waiting.trigger.imports)))
