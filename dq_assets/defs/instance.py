"""The Dagster instance in `DQ_HOME`."""

import os
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any
from urllib.parse import urlencode

import dagster as dg
import sqlalchemy as sa
import yaml
from dagster._core.instance.config import dagster_instance_config_schema
from dagster._core.instance.ref import InstanceRef
from dagster._core.remote_origin import RegisteredCodeLocationOrigin, RemoteJobOrigin, RemoteRepositoryOrigin

from dq_assets.defs.event_log import KeptOpenEventLog
from dq_assets.ledger.workspace import Workspace
from dq_assets.model.errors import DqError
from dq_assets.model.paths import private_folder
from dq_assets.postgres.connection import parse_url
from dq_assets.settings import Settings

STORAGE_URL = "DQ_DAGSTER_STORAGE_URL"
USERS_FOLDER = "DAGSTER_DQ_WORKING_DIRECTORY"
LOCATION = "dq_assets.definitions"
REPOSITORY = RemoteRepositoryOrigin(RegisteredCodeLocationOrigin(LOCATION), "__repository__")


class Instance(dg.DagsterInstance):
    """Files the runs of this process under the code location that `dq up` serves.

    Dagster leaves a run that has no location off the job's page and the timeline, and takes none for one in process.
    """

    # Dagster asks a custom class for these.
    config_schema = staticmethod(dagster_instance_config_schema)
    config_defaults = staticmethod(InstanceRef.config_defaults)

    def create_run_for_job(self, job_def: dg.JobDefinition, *arguments: Any, **options: Any) -> dg.DagsterRun:
        options["remote_job_origin"] = RemoteJobOrigin(REPOSITORY, job_def.name)
        return super().create_run_for_job(job_def, *arguments, **options)


def prepare_instance(settings: Settings) -> Path:
    """Writes the instance's `dagster.yaml`, and sets the variables that it needs. No password goes on disk."""
    config = yaml.safe_load(Path(__file__).with_name("dagster.yaml").read_text())
    config["run_monitoring"]["max_runtime_seconds"] = settings.max_run_minutes * 60
    folder = settings.home / "dagster"
    os.environ.update(DAGSTER_HOME=str(folder), DAGSTER_DISABLE_TELEMETRY="1")
    if settings.ledger_file is None:
        # Dagster's storage fails on psycopg 3, which is what SQLAlchemy takes for a plain postgresql://.
        parts = parse_url(settings.ledger_url, "DQ_LEDGER_URL")
        os.environ[STORAGE_URL] = f"postgresql+psycopg2:///?{urlencode(parts)}"
        config["storage"] = {"postgres": {"postgres_url": {"env": STORAGE_URL}}}
    try:
        draft = private_folder(folder) / f"dagster.{uuid.uuid4().hex}.draft"
        draft.write_text("# Written by dq each time that it starts. Edits are lost.\n" + yaml.safe_dump(config))
        draft.replace(folder / "dagster.yaml")
    except OSError as error:
        raise DqError(f"Cannot write in DQ_HOME ({settings.home}): {error.strerror}.") from None
    return folder


@contextmanager
def open_instance(workspace: Workspace) -> Iterator[dg.DagsterInstance]:
    folder = prepare_instance(workspace.settings)
    overrides = {"instance_class": _named(Instance)}
    if workspace.settings.ledger_file:
        overrides["event_log_storage"] = _named(KeptOpenEventLog, config={"base_dir": str(folder / "history/runs")})
    try:
        # Two first runs must not create Dagster's tables at once. Each storage creates its own when first used.
        with workspace.ledger.lock("dagster-tables"):
            instance = dg.DagsterInstance.from_ref(InstanceRef.from_dir(str(folder), overrides=overrides))
            _ = instance.run_storage, instance.event_log_storage, instance.schedule_storage
        with instance:
            yield instance
    except (sa.exc.OperationalError, OSError) as error:
        reason = str(getattr(error, "orig", error)).partition("\n")[0]
        raise DqError(f"The run could not be recorded in {folder}: {workspace.settings.redact(reason)}.") from None


def _named(kind: type, **options: object) -> dict[str, object]:
    return {"module": kind.__module__, "class": kind.__name__, **options}
