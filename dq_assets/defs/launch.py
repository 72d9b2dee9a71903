"""The Dagster instance in `DQ_HOME`, and running a job in this process."""

import os
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self
from urllib.parse import urlencode

import dagster as dg
import sqlalchemy as sa
import yaml

from dq_assets.defs import daily, health, weekly
from dq_assets.defs.build import build_definitions
from dq_assets.defs.failures import first_meaningful_line
from dq_assets.defs.resources import RUN_LOCK
from dq_assets.defs.scale_out import require_scale_out
from dq_assets.health.digest import Digest, last_digest
from dq_assets.ledger.workspace import Workspace
from dq_assets.model import ScoredScan, Trigger
from dq_assets.model.errors import DqError
from dq_assets.model.paths import private_folder
from dq_assets.model.records import Record
from dq_assets.model.weeks import Week
from dq_assets.postgres.connection import parse_url
from dq_assets.reports.weekly import WeeklyReport, stored_reports
from dq_assets.settings import Settings

STORAGE_URL = "DQ_DAGSTER_STORAGE_URL"


def prepare_instance(settings: Settings) -> dict[str, str]:
    """Writes the instance's `dagster.yaml`, and gives the variables that it needs. No password goes on disk."""
    config = yaml.safe_load(Path(__file__).with_name("dagster.yaml").read_text())
    folder = settings.home / "dagster"
    variables = {"DAGSTER_HOME": str(folder), "DQ_HOME": str(settings.home), "DAGSTER_DISABLE_TELEMETRY": "1"}
    if settings.ledger_file is None:
        # Dagster's storage fails on psycopg 3, which is what SQLAlchemy takes for a plain postgresql://.
        variables[STORAGE_URL] = f"postgresql+psycopg2:///?{urlencode(parse_url(settings.ledger_url, 'DQ_LEDGER_URL'))}"
        config["storage"] = {"postgres": {"postgres_url": {"env": STORAGE_URL}}}
    try:
        private_folder(folder)
        draft = folder / f"dagster.{os.getpid()}.draft"
        draft.write_text("# Written by dq each time that it starts. Edits are lost.\n" + yaml.safe_dump(config))
        draft.replace(folder / "dagster.yaml")
    except OSError as error:
        raise DqError(f"Cannot write in DQ_HOME ({settings.home}): {error.strerror}.") from None
    return variables


def work(settings: Settings, tables_at_once: int) -> None:
    """Serves as a Celery worker until stopped."""
    settings.require("database_url")
    require_scale_out(settings)
    from dq_assets.defs.fan_out import celery_app

    os.environ.update(prepare_instance(settings))
    options = [f"--concurrency={tables_at_once}", f"--hostname=dq-{os.getpid()}@%h", "--without-mingle"]
    celery_app(settings).worker_main(["--quiet", "worker", "--loglevel=WARNING", *options])


@dataclass(frozen=True)
class Launcher:
    workspace: Workspace
    instance: dg.DagsterInstance
    definitions: dg.Definitions

    @classmethod
    @contextmanager
    def open(cls, workspace: Workspace) -> Iterator[Self]:
        """Holds the run lock, which also keeps two first runs from creating Dagster's tables at once."""
        os.environ.update(prepare_instance(workspace.settings))
        definitions = build_definitions(workspace.settings)
        home = os.environ["DAGSTER_HOME"]
        try:
            with workspace.ledger.lock(RUN_LOCK), dg.DagsterInstance.from_config(home) as instance:
                yield cls(workspace, instance, definitions)
        except (sa.exc.OperationalError, OSError) as error:
            reason = str(getattr(error, "orig", error)).partition("\n")[0]
            raise DqError(f"The run could not be recorded in {home}: {workspace.settings.redact(reason)}.") from None

    def check(self, tables: Sequence[str] = (), *, baseline: bool = False) -> tuple[str, ScoredScan]:
        """The run's id, and what it found."""
        request = daily.check_request(Trigger(), self.workspace.now(), tables, baseline=baseline)
        result = self._execute(daily.JOB, request.run_config, request.tags)
        return result.run_id, result.output_for_node("scored_issues")

    def report(self, weeks: Sequence[Week], *, announce: bool) -> list[WeeklyReport]:
        """The weeks must follow one another."""
        tags = {"dagster/asset_partition_range_start": weeks[0].key, "dagster/asset_partition_range_end": weeks[-1].key}
        self._execute(weekly.JOB, {"ops": {"weekly_metrics": {"config": {"announce": announce}}}}, tags)
        stored = stored_reports(self.workspace.ledger).many(week.key for week in weeks)
        return [stored[week.key] for week in weeks]

    def collect_health(self) -> tuple[list[Record], Digest]:
        """How each source stands, and the digest."""
        sources = self._execute(health.JOB, {}, {}).output_for_node("pipeline_health")
        digest = last_digest(self.workspace)
        assert digest is not None
        return sources.to_dict("records"), digest

    def _execute(self, job_name: str, config: Mapping[str, Any], tags: Mapping[str, str]) -> dg.ExecuteInProcessResult:
        """Raises if the run failed, unless that is only because a service is down."""
        result = self.definitions.resolve_job_def(job_name).execute_in_process(
            run_config={**config, "loggers": {"console": {"config": {"log_level": "CRITICAL"}}}},
            instance=self.instance,
            resources={"workspace": self.workspace},
            tags=tags,
            raise_on_error=False,
        )
        failed = [event for event in result.all_events if event.is_failure or event.is_resource_init_failure]
        if not result.success and (line := first_meaningful_line(failed, self.workspace.settings)):
            raise DqError(line)
        return result
