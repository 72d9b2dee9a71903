"""Reports a run that failed or hung, in Slack, with its first meaningful error line."""

import hashlib
import re

import dagster as dg

from dq_assets.app.deliver import Services
from dq_assets.ledger.workspace import Workspace
from dq_assets.services.slack.blocks import Message, code, header, section
from dq_assets.settings import Settings, load_settings

# Their texts may quote a row.
DATABASE_ERRORS = re.compile(r"psycopg|sqlalchemy|sqlite3|pydantic")


def first_meaningful_line(events: list[dg.DagsterEvent], settings: Settings) -> str | None:
    """None for a run that failed only because a service is down, which its summary has said already."""
    for event in events:
        error = getattr(event.event_specific_data, "error", None)
        while error and error.cause:
            error = error.cause
        if error and error.cls_name == "DagsterAssetCheckFailedError":
            return None
        line = next(iter((error.message if error else event.message or "").strip().splitlines()), "")
        kind, _, text = line.partition(": ")
        if DATABASE_ERRORS.match(kind):
            return kind
        if line:
            return settings.redact(text if error and error.cls_name == "Failure" else line)
    return "The run ended without saying why."


@dg.run_failure_sensor(minimum_interval_seconds=10, default_status=dg.DefaultSensorStatus.RUNNING)
def run_failures(context: dg.RunFailureSensorContext) -> None:
    """Posts to Slack when a run fails or hangs. The same failure is posted once a day."""
    with Workspace(load_settings()) as workspace:
        line = first_meaningful_line([*context.get_step_failure_events(), context.failure_event], workspace.settings)
        if line and (slack := Services(workspace).slack_channel()):
            run = context.dagster_run
            title = "Data Quality — a run failed"
            body = f"{code(run.job_name)}, run {code(run.run_id[:8])}: {code(line, 500)}\nThe data may be unchecked."
            subject = f"{workspace.local(workspace.now()).date()} {run.job_name} {line}"
            message = Message(f"{title}: {code(line, 500)}", (header(title), section(body)))
            slack.alarm(hashlib.sha256(subject.encode()).hexdigest(), message)
