"""The resources that the assets work through.

Settings and tokens are given as resource dependencies, never as config, because Dagster stores and shows config.
"""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import TYPE_CHECKING, Any, Self

import dagster as dg
from dagster_slack import SlackResource
from pydantic import PrivateAttr

from dq_assets.app.check import scan_slot
from dq_assets.app.deliver import Services
from dq_assets.defs.names import GRAPH_JOB, Names
from dq_assets.ledger.workspace import Workspace
from dq_assets.model.timer import Timer
from dq_assets.settings import Settings

if TYPE_CHECKING:
    from dagster_datadog.resources import DatadogClient


class Slack(SlackResource):
    """dagster-slack's resource, with the token in DQ_SLACK_TOKEN."""

    token: dg.ResourceDependency[str]


class Datadog(dg.ConfigurableResource[Any]):
    """dagster-datadog's resource, with the keys in DQ_DATADOG_API_KEY and DQ_DATADOG_APP_KEY."""

    settings: dg.ResourceDependency[Settings]

    def get_client(self) -> "DatadogClient":
        # Only the weekly report needs these, so a daily run does not import them.
        from dagster_datadog import DatadogResource

        from dq_assets.services.datadog.client import client_options

        return DatadogResource(**client_options(self.settings)).get_client()


class WorkspaceResource(dg.ConfigurableResource[Any]):
    """The settings and the ledger, and the locks that a run holds from one step to the next."""

    settings: dg.ResourceDependency[Settings]
    timer: dg.ResourceDependency[Timer]
    names: dg.ResourceDependency[Names]

    _workspace: Workspace = PrivateAttr()
    _until_run_ends: ExitStack = PrivateAttr()
    _until_recorded: ExitStack = PrivateAttr()
    _has_slot: bool = PrivateAttr(default=False)

    @contextmanager
    def yield_for_execution(self, context: dg.InitResourceContext) -> Iterator[Self]:
        # Dagster's own job takes no tags from us, so its runs are tagged as they start.
        if context.instance and (run := context.run) and run.job_name == GRAPH_JOB and self.names.owns(run):
            context.instance.add_run_tags(run.run_id, {**run_tags(self.settings, self.names), **run.tags})
        with (
            Workspace(self.settings, self.timer) as self._workspace,
            ExitStack() as self._until_run_ends,
            ExitStack() as self._until_recorded,
        ):
            yield self

    @property
    def workspace(self) -> Workspace:
        return self._workspace

    def hold(self, lock: str) -> None:
        """Holds a lock until the run ends, which shows a sensor that the run is alive."""
        self._until_run_ends.enter_context(self._workspace.ledger.lock(lock))

    def take_scan_slot(self) -> None:
        if not self._has_slot:
            self._until_recorded.enter_context(scan_slot(self._workspace))
            self._has_slot = True

    def release_scan_slot(self) -> None:
        self._until_recorded.close()
        self._has_slot = False

    def services(self, slack: Slack | None = None, datadog: Datadog | None = None) -> Services:
        """A run that scanned and does not record gives up its slot here, so that no scan waits for a service."""
        self.release_scan_slot()
        api = datadog.get_client().api if datadog and self.settings.datadog_api_key else None
        return Services(self._workspace, slack.get_client() if slack else None, api)


def run_tags(settings: Settings, names: Names) -> dict[str, str]:
    return {"dagster/max_runtime": str(settings.max_run_minutes * 60), **names.tags}
