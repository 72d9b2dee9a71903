"""What falls due between scans: rechecks, monitors, deadlines, polling Jira, and catching up with a service."""

import dagster as dg

from dq_assets.app.deliver import Services
from dq_assets.app.follow_up import chores, do_chores
from dq_assets.defs.resources import Monitor, plain_failures
from dq_assets.defs.ticks import Decision, is_busy, must_pause, tick
from dq_assets.ledger.workspace import Workspace
from dq_assets.services.delivery import failures

JOB = "follow_up"


@dg.op(out=dg.Out(dg.Nothing))
def follow_up_on_incidents(context: dg.OpExecutionContext, workspace: Monitor) -> None:
    with plain_failures():
        context.log.info(f"Done: {', '.join(do_chores(Services(workspace))) or 'nothing was due any more'}.")
    for problem in failures(workspace.ledger).values():
        context.log.warning(problem)


def _decide(context: dg.SensorEvaluationContext, workspace: Workspace) -> Decision:
    if is_busy(context, workspace):
        return dg.SkipReason("A run is in progress.")
    due = ", ".join(dict.fromkeys(chore.name for chore in chores(Services(workspace)) if chore.is_due()))
    if not due:
        return dg.SkipReason("Nothing is due.")
    last_runs = context.instance.get_runs(dg.RunsFilter(job_name=JOB), limit=1)
    if any(run.is_failure for run in last_runs) and must_pause(context, workspace, due):
        return dg.SkipReason("The last follow-up failed. It will be tried again.")
    return dg.RunRequest(tags={"due": due})


def due_work_definitions(tags: dict[str, str]) -> dg.Definitions:
    @dg.job(name=JOB, tags=tags, description="Does whatever has fallen due between scans.")
    def follow_up() -> None:
        follow_up_on_incidents()

    @dg.sensor(job=follow_up, minimum_interval_seconds=10, default_status=dg.DefaultSensorStatus.RUNNING)
    def due_work(context: dg.SensorEvaluationContext) -> Decision:
        """Rechecks, monitors, reminders of deadlines, polling Jira, and catching up with a service that was down."""
        return tick(context, _decide)

    return dg.Definitions(jobs=[follow_up], sensors=[due_work])
