"""Drives the definitions as Dagster's UI and daemon do, and reads what a run showed."""

import time

import dagster as dg

from dq_assets.definitions import build_definitions
from dq_assets.defs.names import CHECK_ASSETS, CHECK_JOB

IMPORT_LOG = (
    'CREATE TABLE import_log (id serial, source_table text, row_count int, "timestamp" timestamptz DEFAULT now())'
)
LOG = "INSERT INTO import_log (source_table, row_count) VALUES ('{}', {})"


class Daemon:
    """Ticks a sensor and runs what it asks for. Each tick starts from the ledger alone, as after a restart."""

    def __init__(self, instance, timer=None):
        self.instance, self.timer = instance, timer

    @property
    def definitions(self):
        return build_definitions(timer=self.timer)

    def tick(self, name="imports", cursor=None):
        definitions = self.definitions
        options = {"sensor_name": name, "definitions": definitions, "resources": definitions.resources}
        with dg.build_sensor_context(self.instance, cursor, **options) as context:
            return definitions.resolve_sensor_def(name).evaluate_tick(context)

    def run(self, request=None, job=CHECK_JOB):
        job, request = self.definitions.resolve_job_def(job), request or dg.RunRequest()
        return job.execute_in_process(request.run_config, self.instance, tags=request.tags, raise_on_error=False)

    def follow_up(self):
        [request] = self.tick("due_work").run_requests
        return self.run(request, "follow_up")

    def report_failure(self, result, name="run_failures"):
        definitions, event = self.definitions, result.get_run_failure_event()
        with dg.build_run_status_sensor_context(
            name, event, self.instance, result.dagster_run, resources=definitions.resources
        ).for_run_failure() as context:
            definitions.resolve_sensor_def(name)(context)

    def materialize(self, *names, **options):
        """From the asset graph."""
        job = self.definitions.resolve_implicit_global_asset_job_def()
        keys = [dg.AssetKey(name) for name in names or CHECK_ASSETS]
        return job.execute_in_process(instance=self.instance, asset_selection=keys, raise_on_error=False, **options)


def materialized(result):
    return {each.asset_key.to_user_string() for each in result.get_asset_materialization_events()}


def metadata(result, name):
    [event] = [each for each in result.get_asset_materialization_events() if each.asset_key.to_user_string() == name]
    return {label: entry.value for label, entry in event.materialization.metadata.items()}


def cells(table, column):
    return [record.data[column] for record in table.records]


def failed_checks(result):
    failed = (each for each in result.get_asset_check_evaluations() if not each.passed)
    return sorted(f"{each.asset_key.to_user_string()}.{each.check_name}" for each in failed)


def failed_steps(result):
    return {each.step_key: each.step_failure_data.error_display_string for each in result.get_step_failure_events()}


def wait_for(condition, seconds=180):
    deadline = time.monotonic() + seconds
    while not (found := condition()):
        assert time.monotonic() < deadline
        time.sleep(0.1)
    return found


def readable_by_others(folder):
    """What another user who can enter this folder could read in it. An empty lock file holds nothing."""
    return [
        found
        for path in folder.iterdir()
        if path.stat().st_mode & 0o077 and path.stat().st_size
        for found in (readable_by_others(path) if path.is_dir() else [path])
    ]
