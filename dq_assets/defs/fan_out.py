"""Scans tables on Celery workers: `raw_records` starts a run that has a step for each, and waits for it.

What to scan and what was found pass through the ledger, so the machines share no files.
"""

import uuid
import warnings
from collections.abc import Iterator, Mapping, Sequence
from contextvars import ContextVar
from dataclasses import dataclass, replace
from datetime import datetime
from typing import Any

import dagster as dg
from celery import Celery
from dagster_celery import celery_executor
from dagster_celery.make_app import make_app
from dagster_celery.tasks import create_task
from kombu.exceptions import KombuError
from redis import RedisError

from dq_assets.defs.names import WORKERS_JOB, Names
from dq_assets.defs.outcomes import plain_failures
from dq_assets.defs.resources import WorkspaceResource
from dq_assets.ledger import schema
from dq_assets.ledger.store import Store
from dq_assets.ledger.workspace import Workspace
from dq_assets.model.timer import Timer
from dq_assets.scan.run import Assignment, Results, scan_assignment
from dq_assets.settings import Settings, load_settings

BATCH_TAG = "batch"
PING_SECONDS = 3
# The arguments of a job that is built by name are stored with its run, so the settings cannot be among them.
_run_settings: ContextVar[Settings | None] = ContextVar("run_settings", default=None)


def celery_options(settings: Settings) -> dict[str, Any]:
    url = settings.celery_url.get_secret_value()
    return {
        "broker": url,
        "backend": url,
        "config_source": {
            # A step is taken off the queue only once it has finished, so a dead worker's goes to another.
            "task_acks_late": True,
            "task_reject_on_worker_lost": True,
            "worker_prefetch_multiplier": 1,
            "broker_transport_options": {"visibility_timeout": settings.celery_redelivery_seconds, "max_retries": 1},
        },
    }


def celery_app(settings: Settings) -> Celery:
    app = make_app(celery_options(settings))  # type: ignore[no-untyped-call]
    create_task(app)  # type: ignore[no-untyped-call]
    return app


@dataclass(frozen=True)
class Task:
    created_at: datetime
    assignment: Assignment
    results: Results | None = None


def tasks(workspace: Workspace, batch: str) -> Store[Task]:
    return workspace.ledger.store(schema.worker_tasks, Task, batch=batch)


@dg.op(out=dg.DynamicOut(dg.Nothing))
def list_tables(context: dg.OpExecutionContext, dq_workspace: WorkspaceResource) -> Iterator[dg.DynamicOutput[None]]:
    for number, task in tasks(dq_workspace.workspace, context.run.tags[BATCH_TAG]).all().items():
        yield dg.DynamicOutput(None, mapping_key=number, metadata={"source_table": task.assignment.work.label})


@dg.op(ins={"table": dg.In(dg.Nothing)}, out=dg.Out(dg.Nothing))
def scan_table(context: dg.OpExecutionContext, dq_workspace: WorkspaceResource) -> None:
    workspace, number = dq_workspace.workspace, str(context.get_mapping_key())
    store = tasks(workspace, context.run.tags[BATCH_TAG])
    # A step that is delivered twice finds its task done or gone, or stores an answer as good as the first.
    if (task := store.get(number)) and task.results is None:
        context.log.info(f"Scanning {task.assignment.work.label}.")
        with plain_failures():
            store.put(
                number, replace(task, results=scan_assignment(task.assignment, workspace.settings, workspace.now))
            )


def scan_tables_job(prefix: str | None = None) -> dg.JobDefinition:
    """Dagster builds it from this function's name, here and again on each worker, which has settings of its own."""
    settings, names = _run_settings.get() or load_settings(), Names(prefix)

    @dg.job(
        name=names.of(WORKERS_JOB),
        resource_defs={"dq_workspace": WorkspaceResource(settings=settings, timer=Timer(), names=names)},
        executor_def=celery_executor.configured(celery_options(settings)),
        tags=names.tags,
    )
    def scan_tables() -> None:
        list_tables().map(scan_table)

    return scan_tables


@dataclass(frozen=True)
class Workers:
    """Hands the tables of one scan to the Celery workers."""

    workspace: Workspace
    context: dg.AssetExecutionContext
    names: Names

    def scan(self, wanted: Sequence[Assignment]) -> Mapping[str, Results]:
        """By table. Those that no worker scanned are left out."""
        if not self._any_answers():
            return {}
        batch = uuid.uuid4().hex
        store = tasks(self.workspace, batch)
        store.put_many({str(number): Task(self.workspace.now(), each) for number, each in enumerate(wanted)})
        try:
            self._run(batch)
            return {task.assignment.work.label: task.results for task in store.all().values() if task.results}
        finally:
            store.remove_where()

    def _any_answers(self) -> bool:
        try:
            with celery_app(self.workspace.settings) as app:
                return bool(app.control.ping(timeout=PING_SECONDS, limit=1))
        except (KombuError, RedisError):
            return False

    def _run(self, batch: str) -> None:
        # dagster-celery registers its task again for every step.
        warnings.filterwarnings("ignore", "Task name 'execute_plan' is already registered")
        _run_settings.set(self.workspace.settings)
        with dg.execute_job(
            dg.build_reconstructable_job(__name__, scan_tables_job.__name__, (self.names.prefix,)),
            self.context.instance,
            run_config={"loggers": {"console": {"config": {"log_level": "CRITICAL"}}}},
            tags={BATCH_TAG: batch, "started_by": self.context.run.run_id},
        ) as result:
            self.context.log.info(f"The workers' run is {result.run_id}.")
