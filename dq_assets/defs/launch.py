"""Runs a job in this process, and records it in the Dagster instance in `DQ_HOME`."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any, Self

import dagster as dg

from dq_assets.defs.build import build_definitions
from dq_assets.defs.daily import check_request
from dq_assets.defs.failures import COMMAND_TAG, first_meaningful_line
from dq_assets.defs.instance import open_instance
from dq_assets.defs.names import CHECK_JOB, HEALTH_JOB, UNPREFIXED, WEEKLY_ASSET, WEEKLY_JOB
from dq_assets.health.digest import Digest, last_digest
from dq_assets.ledger.workspace import Workspace
from dq_assets.model import ScoredScan, Trigger
from dq_assets.model.errors import DqError
from dq_assets.model.records import Record
from dq_assets.model.weeks import Week
from dq_assets.reports.weekly import WeeklyReport, stored_reports


@dataclass(frozen=True)
class Launcher:
    workspace: Workspace
    instance: dg.DagsterInstance

    @classmethod
    @contextmanager
    def open(cls, workspace: Workspace) -> Iterator[Self]:
        with open_instance(workspace) as instance:
            yield cls(workspace, instance)

    def check(
        self, tables: Sequence[str] = (), *, baseline: bool = False, full: bool = False
    ) -> tuple[str, ScoredScan]:
        """The run's id, and what it found."""
        request = check_request(UNPREFIXED, Trigger(), self.workspace.now(), tables, baseline=baseline, full=full)
        result = self._execute(CHECK_JOB, request.run_config, request.tags)
        return result.run_id, result.output_for_node("scored_issues")

    def report(self, weeks: Sequence[Week], *, announce: bool) -> list[WeeklyReport]:
        """The weeks must follow one another."""
        tags = {"dagster/asset_partition_range_start": weeks[0].key, "dagster/asset_partition_range_end": weeks[-1].key}
        self._execute(WEEKLY_JOB, {"ops": {WEEKLY_ASSET: {"config": {"announce": announce}}}}, tags)
        stored = stored_reports(self.workspace.ledger).many(week.key for week in weeks)
        return [stored[week.key] for week in weeks]

    def collect_health(self) -> tuple[list[Record], Digest]:
        """How each source stands, and the digest."""
        sources = self._execute(HEALTH_JOB, {}, {}).output_for_node("pipeline_health")
        digest = last_digest(self.workspace)
        assert digest is not None
        return sources.to_dict("records"), digest

    def _execute(self, job_name: str, config: Mapping[str, Any], tags: Mapping[str, str]) -> dg.ExecuteInProcessResult:
        """Raises if the run failed, unless that is only because a service or the watched database is down."""
        definitions = build_definitions(self.workspace.settings, timer=self.workspace.timer)
        result = definitions.resolve_job_def(job_name).execute_in_process(
            run_config={**config, "loggers": {"console": {"config": {"log_level": "CRITICAL"}}}},
            instance=self.instance,
            tags={**tags, COMMAND_TAG: "true"},
            raise_on_error=False,
        )
        failed = [event for event in result.all_events if event.is_failure or event.is_resource_init_failure]
        if not result.success and (line := first_meaningful_line(failed, self.workspace.settings)):
            raise DqError(line)
        return result
