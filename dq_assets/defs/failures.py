"""Reports a run that failed or hung, in Slack, with its first meaningful error line."""

import hashlib
import re
from collections.abc import Sequence

import dagster as dg

from dq_assets.defs.names import Names
from dq_assets.defs.outcomes import ALREADY_REPORTED
from dq_assets.defs.resources import Slack, WorkspaceResource
from dq_assets.services.slack.blocks import Message, code, header, section
from dq_assets.settings import Settings

# Their texts may quote a row.
DATABASE_ERRORS = re.compile(r"psycopg|sqlalchemy|sqlite3|pydantic")
COMMAND_TAG = "dq_assets/command"


def first_meaningful_line(events: Sequence[dg.DagsterEvent], settings: Settings) -> str | None:
    """None for a run whose steps failed only for what its summary has said already, such as a service being down."""
    steps = [event for event in events if event.is_step_failure]
    if steps and all(map(_was_reported, steps)):
        return None
    for event in (event for event in events if not _was_reported(event)):
        error = getattr(event.event_specific_data, "error", None)
        while error and error.cause:
            error = error.cause
        line = next(iter((error.message if error else event.message or "").strip().splitlines()), "")
        kind, _, text = line.partition(": ")
        if DATABASE_ERRORS.match(kind):
            return kind
        if line:
            return settings.redact(text if error and error.cls_name == "Failure" else line)
    return "The run ended without saying why."


def _was_reported(event: dg.DagsterEvent) -> bool:
    failure = event.step_failure_data.user_failure_data if event.is_step_failure else None
    return failure is not None and ALREADY_REPORTED in failure.metadata


def failures_sensor(names: Names) -> dg.SensorDefinition:
    @dg.run_failure_sensor(
        name=names.of("run_failures"), minimum_interval_seconds=10, default_status=dg.DefaultSensorStatus.RUNNING
    )
    def run_failures(context: dg.RunFailureSensorContext, dq_workspace: WorkspaceResource, dq_slack: Slack) -> None:
        """Posts to Slack when a run fails or hangs. The same failure is posted once a day."""
        run, workspace = context.dagster_run, dq_workspace.workspace
        # A command has told whoever ran it.
        if not names.owns(run) or (COMMAND_TAG in run.tags and not run.parent_run_id):
            return
        line = first_meaningful_line([*context.get_step_failure_events(), context.failure_event], workspace.settings)
        if line and (slack := dq_workspace.services(dq_slack).slack_channel()):
            title = "Data Quality — a run failed"
            body = f"{code(run.job_name)}, run {code(run.run_id[:8])}: {code(line, 500)}\nThe data may be unchecked."
            subject = f"{workspace.local(workspace.now()).date()} {run.job_name} {line}"
            message = Message(f"{title}: {code(line, 500)}", (header(title), section(body)))
            slack.alarm(hashlib.sha256(subject.encode()).hexdigest(), message)

    return run_failures
