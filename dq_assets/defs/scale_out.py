"""Whether scans go to Celery workers. Celery is an extra, so nothing else here imports it."""

import os
from importlib.util import find_spec

import dagster as dg

from dq_assets.defs.instance import prepare_instance
from dq_assets.defs.names import Names
from dq_assets.ledger.workspace import Workspace
from dq_assets.model.errors import DqError, needs_extra
from dq_assets.scan.run import Delegate
from dq_assets.settings import Settings


def require_scale_out(settings: Settings) -> None:
    settings.require("celery_url")
    if not settings.celery_url.get_secret_value().startswith(("redis://", "rediss://")):
        raise DqError("DQ_CELERY_URL is not a URL such as redis://:password@host:6379/0.")
    if settings.ledger_file:
        raise DqError("Workers share the ledger, so with DQ_CELERY_URL set DQ_LEDGER_URL to a PostgreSQL database.")
    with needs_extra("celery", "DQ_CELERY_URL"):
        if not (find_spec("dagster_celery") and find_spec("redis")):
            raise ImportError


def workers_if_any(workspace: Workspace, context: dg.AssetExecutionContext, names: Names) -> Delegate | None:
    if not workspace.settings.celery_url:
        return None
    require_scale_out(workspace.settings)
    from dq_assets.defs.fan_out import Workers

    return Workers(workspace, context, names).scan


def work(settings: Settings, tables_at_once: int) -> None:
    """Serves as a Celery worker until stopped."""
    settings.require("database_url")
    require_scale_out(settings)
    from dq_assets.defs.fan_out import celery_app

    prepare_instance(settings)
    options = [f"--concurrency={tables_at_once}", f"--hostname=dq-{os.getpid()}@%h", "--without-mingle"]
    celery_app(settings).worker_main(["--quiet", "worker", "--loglevel=WARNING", *options])
