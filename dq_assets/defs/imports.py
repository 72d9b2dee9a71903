"""The sensor that checks a table after each import."""

from collections import defaultdict

import dagster as dg

from dq_assets.app.imports import poll_imports
from dq_assets.defs.checking import import_lock
from dq_assets.defs.daily import check_request, requested_tables
from dq_assets.defs.names import CHECK_JOB, Names
from dq_assets.defs.resources import WorkspaceResource
from dq_assets.defs.ticks import UNFINISHED, Decision, Tries, is_alive, tick
from dq_assets.ledger.workspace import Workspace
from dq_assets.model import TriggerType, digest


def imports_sensor(names: Names) -> dg.SensorDefinition:
    @dg.sensor(
        name=names.of("imports"),
        job_name=names.of(CHECK_JOB),
        minimum_interval_seconds=3,
        default_status=dg.DefaultSensorStatus.RUNNING,
    )
    def imports(context: dg.SensorEvaluationContext, dq_workspace: WorkspaceResource) -> Decision:
        """Checks each table named by a new row of the import table, or by `POST /api/imports`. A burst is one run."""
        return tick(dq_workspace, lambda: _decide(context, dq_workspace.workspace, names))

    return imports


def _decide(context: dg.SensorEvaluationContext, workspace: Workspace, names: Names) -> Decision:
    tries = Tries(context, workspace.now().timestamp())
    being_checked = _being_checked(context.instance, workspace, names)
    paused = {table for table, work in _waiting_work(workspace).items() if tries.must_pause(work)} - being_checked
    waiting = poll_imports(workspace, being_checked | paused)
    if waiting.warning:
        context.log.warning(waiting.warning)
    if waiting.trigger is None:
        failed = "The last run for these imports could not check them. They will be tried again."
        return dg.SkipReason(failed if paused else waiting.reason)
    tables, work = list(dict(waiting.trigger.imports)), _waiting_work(workspace)
    tries.note(*(work[table] for table in tables if table in work), still_waiting=set(work.values()).__contains__)
    return check_request(names, waiting.trigger, workspace.now(), tables)


def _being_checked(instance: dg.DagsterInstance, workspace: Workspace, names: Names) -> set[str]:
    """The tables that an import's run is checking, or is about to."""
    tags = {"trigger_type": TriggerType.IMPORT.value}
    found = set()
    for run in instance.get_runs(dg.RunsFilter(job_name=names.of(CHECK_JOB), statuses=UNFINISHED, tags=tags)):
        tables = requested_tables(names, run)
        if is_alive(instance, run, workspace, import_lock(tables)):
            found.update(tables)
    return found


def _waiting_work(workspace: Workspace) -> dict[str, str]:
    """By table, a digest of its waiting imports. A new import changes it, and so ends any pause."""
    ids = defaultdict(list)
    for name, event in workspace.ledger.imports.all().items():
        ids[event.source_table].append(name)
    return {table: digest(sorted(own)) for table, own in ids.items()}
