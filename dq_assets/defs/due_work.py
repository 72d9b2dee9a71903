"""What falls due between scans: rechecks, monitors, deadlines, polling Jira, and catching up with a service."""

from collections.abc import Callable
from dataclasses import dataclass
from datetime import timedelta
from functools import partial

import dagster as dg

from dq_assets.app.rechecks import recheck, tables_to_recheck
from dq_assets.defs.health import collect_health, post_digest, run_due_monitors
from dq_assets.defs.resources import Monitor, plain_failures
from dq_assets.defs.services import deliver_to, in_order
from dq_assets.defs.ticks import Decision, is_busy, must_pause, tick
from dq_assets.defs.weekly import report_weeks
from dq_assets.health.collect import has_deadline_passed
from dq_assets.health.digest import digest_is_behind
from dq_assets.ledger.deadlines import overdue, remind_of_missed
from dq_assets.ledger.workspace import Workspace
from dq_assets.monitors.running import monitors_have_work
from dq_assets.reports.weekly import stored_reports
from dq_assets.reports.weeks import Week
from dq_assets.services.delivery import Due, Service, failures, is_due

JOB = "follow_up"
RETRY_A_WEEK_AFTER = timedelta(minutes=20)


@dataclass(frozen=True)
class Chore:
    name: str
    is_due: Callable[[], object]
    do: Callable[[], object]


def chores(workspace: Workspace) -> list[Chore]:
    """In the order that they are done. Each may make a later one due."""
    ledger, settings, now = workspace.ledger, workspace.settings, workspace.now
    return [
        Chore("rechecks", partial(tables_to_recheck, workspace), partial(recheck, workspace)),
        Chore("pipeline SLAs", partial(has_deadline_passed, workspace), partial(collect_health, workspace)),
        Chore("monitors", partial(monitors_have_work, workspace), partial(run_due_monitors, workspace)),
        Chore("deadlines", lambda: overdue(ledger, settings, now()), lambda: remind_of_missed(ledger, settings, now())),
        *(
            Chore(service.title, partial(is_due, service), partial(_catch_up, service))
            for service in in_order(workspace)
        ),
        Chore("the health digest", partial(digest_is_behind, workspace), partial(post_digest, workspace)),
        Chore("the weekly report", partial(_undelivered_week, workspace), partial(_retry_week, workspace)),
    ]


def do_chores(workspace: Workspace) -> list[str]:
    """The names of those that were due. One that fails holds up no other, and then fails the run."""
    done, errors = [], []
    for chore in chores(workspace):
        try:
            if chore.is_due():
                chore.do()
                done.append(chore.name)
        except Exception as error:
            errors.append(error)
    if errors:
        raise errors[0]
    return done


def _catch_up(service: Service) -> None:
    deliver_to(service, pull=is_due(service) is Due.PULL_AND_PUSH)


def _undelivered_week(workspace: Workspace) -> Week | None:
    now = workspace.now()
    week = Week.last_finished(now, workspace.settings.timezone)
    report = stored_reports(workspace.ledger).get(week.key)
    if not report or not report.errors or not report.tried_at:
        return None
    # Each pause is as long as the wait so far: a few tries in all, which Airtable's quota can bear.
    return week if now - report.tried_at >= max(report.tried_at - week.end, RETRY_A_WEEK_AFTER) else None


def _retry_week(workspace: Workspace) -> None:
    if (week := _undelivered_week(workspace)) and (report := stored_reports(workspace.ledger).get(week.key)):
        report_weeks(workspace, [week], announce=report.is_announced)


@dg.op(out=dg.Out(dg.Nothing))
def follow_up_on_incidents(context: dg.OpExecutionContext, workspace: Monitor) -> None:
    with plain_failures():
        context.log.info(f"Done: {', '.join(do_chores(workspace)) or 'nothing was due any more'}.")
    for problem in failures(workspace.ledger).values():
        context.log.warning(problem)


def _decide(context: dg.SensorEvaluationContext, workspace: Workspace) -> Decision:
    if is_busy(context, workspace):
        return dg.SkipReason("A run is in progress.")
    due = ", ".join(dict.fromkeys(chore.name for chore in chores(workspace) if chore.is_due()))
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
