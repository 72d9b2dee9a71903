"""What falls due between scans: rechecks, monitors, deadlines, polling Jira, and catching up with a service."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import dagster as dg

from dq_assets.app import follow_up
from dq_assets.app.deliver import Services
from dq_assets.defs import health, weekly
from dq_assets.defs.delivering import DESTINATIONS
from dq_assets.defs.findings import recheck_events
from dq_assets.defs.names import FOLLOW_UP_JOB, WEEKLY_ASSET, Names
from dq_assets.defs.outcomes import DELIVERED, ERROR, Events, check_result, evaluation, fail_for, plain_failures
from dq_assets.defs.resources import Datadog, Slack, WorkspaceResource, run_tags
from dq_assets.defs.tables import Metadata
from dq_assets.defs.ticks import UNFINISHED, Decision, Tries, is_active, is_alive, tick
from dq_assets.ledger.workspace import Workspace
from dq_assets.settings import Settings

LOCK = "follow-up"
CAUGHT_UP = "Brought up to date between scans."


def follow_up_on_incidents(
    context: dg.OpExecutionContext, dq_workspace: WorkspaceResource, dq_slack: Slack, dq_datadog: Datadog
) -> Events[None]:
    """Does what is due, and materializes the assets that this brings up to date."""
    workspace, names = dq_workspace.workspace, dq_workspace.names
    with plain_failures():
        dq_workspace.hold(LOCK)
        last_scan = workspace.ledger.scans.last_position()
        done, errors = follow_up.try_chores(dq_workspace.services(dq_slack, dq_datadog))
        context.log.info(f"Done: {', '.join(done) or 'nothing'}.")
        yield from recheck_events(workspace, names, last_scan)
        if follow_up.PIPELINES in done:
            _, metadata, check = health.show_documents(done[follow_up.PIPELINES])
            yield dg.AssetMaterialization(names.key("pipeline_health"), CAUGHT_UP, metadata)
            yield evaluation(names.key("pipeline_health"), check)
        problems: list[str] = []
        for asset, partition, metadata, refusals in _deliveries(workspace, done):
            if not refusals:
                yield dg.AssetMaterialization(names.key(asset), CAUGHT_UP, metadata, partition)
            yield evaluation(names.key(asset), check_result(DELIVERED, refusals, ERROR))
            problems += refusals
        if errors:
            raise errors[0]
    fail_for(problems)


def _deliveries(
    workspace: Workspace, done: Mapping[str, Any]
) -> Iterator[tuple[str, str | None, Metadata, Sequence[str]]]:
    """Each asset that was delivered to, with its partition, its metadata and what its services refused."""
    for asset, destination in DESTINATIONS.items():
        if reports := [done[each.title] for each in destination.services if each.title in done]:
            yield asset, None, destination.show(workspace, reports)[1], destination.problems(workspace)
    if digest := done.get(follow_up.DIGEST):
        yield "health_digest", None, health.digest_metadata(digest), [digest.error] if digest.error else []
    for week, report in done.get(follow_up.WEEKLY_REPORT, {}).items():
        yield WEEKLY_ASSET, week.key, weekly.week_metadata(report), report.errors


def _decide(context: dg.SensorEvaluationContext, workspace: Workspace, names: Names) -> Decision:
    instance, job = context.instance, names.of(FOLLOW_UP_JOB)
    unfinished = instance.get_runs(dg.RunsFilter(job_name=job, statuses=UNFINISHED))
    if any(is_alive(instance, run, workspace, LOCK) for run in unfinished):
        return dg.SkipReason("A follow-up is in progress.")
    scan = workspace.ledger.scans.latest()
    if scan and scan.run_id and (run := instance.get_run_by_id(scan.run_id)) and is_active(instance, run):
        return dg.SkipReason("A check is delivering what it found.")
    due = ", ".join(dict.fromkeys(chore.name for chore in follow_up.chores(Services(workspace)) if chore.is_due()))
    if not due:
        return dg.SkipReason("Nothing is due.")
    tries = Tries(context, workspace.now().timestamp())
    has_failed = any(run.is_failure for run in instance.get_runs(dg.RunsFilter(job_name=job), limit=1))
    if has_failed and tries.must_pause(due):
        return dg.SkipReason("The last follow-up failed. It will be tried again.")
    tries.note(due, still_waiting=lambda work: has_failed and work == due)
    return dg.RunRequest(tags={"due": due})


def due_work_definitions(settings: Settings, names: Names) -> dg.Definitions:
    step = dg.op(name=names.of("follow_up_on_incidents"), out={})(follow_up_on_incidents)

    @dg.job(name=names.of(FOLLOW_UP_JOB), tags=run_tags(settings, names), executor_def=dg.in_process_executor)
    def job() -> None:
        """Does whatever has fallen due between scans."""
        step()

    @dg.sensor(
        name=names.of("due_work"), job=job, minimum_interval_seconds=10, default_status=dg.DefaultSensorStatus.RUNNING
    )
    def due_work(context: dg.SensorEvaluationContext, dq_workspace: WorkspaceResource) -> Decision:
        """Rechecks, monitors, reminders of deadlines, polling Jira, and catching up with a service that was down."""
        return tick(dq_workspace, lambda: _decide(context, dq_workspace.workspace, names))

    return dg.Definitions(jobs=[job], sensors=[due_work])
