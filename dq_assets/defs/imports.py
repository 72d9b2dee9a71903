"""The sensor that checks a table after each import."""

import hashlib

import dagster as dg
import psycopg

from dq_assets.app.import_table import collect_imports, unwatched
from dq_assets.defs import daily
from dq_assets.defs.ticks import Decision, is_busy, must_pause, tick
from dq_assets.ledger.imports import trigger_of, waiting_imports
from dq_assets.ledger.workspace import Workspace
from dq_assets.model.errors import DqError
from dq_assets.model.wording import quoted
from dq_assets.postgres.connection import cause_of
from dq_assets.postgres.session import Session


@dg.sensor(job_name=daily.JOB, minimum_interval_seconds=3, default_status=dg.DefaultSensorStatus.RUNNING)
def imports(context: dg.SensorEvaluationContext) -> Decision:
    """Checks each table named by a new row of the import table, or by `POST /api/imports`. A burst makes one run."""
    return tick(context, _decide)


def _decide(context: dg.SensorEvaluationContext, workspace: Workspace) -> Decision:
    reason, queue = "No new import.", waiting_imports(workspace.ledger)
    with Session(workspace.settings) as session:
        try:
            collect_imports(workspace, session)
        except DqError as error:
            # Loaders that call the webhook need no import table.
            reason = str(error)
        except psycopg.Error as error:
            table = workspace.settings.import_table
            reason = f"{table} cannot be read: {cause_of(error)}. This role needs SELECT on it."
        if queue.all() and is_busy(context, workspace):
            return dg.SkipReason("Imports are waiting for the run in progress.")
        # Read again: a run may have handled them and ended in the meantime.
        waiting = queue.all()
        ignored = (
            unwatched(workspace, session, {event.source_table for event in waiting.values()}) if waiting else set()
        )

    if ignored:
        queue.remove(*(name for name, event in waiting.items() if event.source_table in ignored))
        waiting = {name: event for name, event in waiting.items() if event.source_table not in ignored}
        names = ", ".join(map(quoted, sorted(ignored)[:10]))
        reason = f"No active rule is about {names}. Add one to the sheet, or correct the name that the loader gives."
        context.log.warning(reason)
    if not waiting:
        return dg.SkipReason(reason)
    if must_pause(context, workspace, hashlib.sha256(" ".join(sorted(waiting)).encode()).hexdigest()):
        return dg.SkipReason("The last run for these imports could not check them. They will be tried again.")
    trigger = trigger_of(waiting.values())
    return daily.check_request(trigger, workspace.now(), list(dict.fromkeys(table for table, _ in trigger.imports)))
