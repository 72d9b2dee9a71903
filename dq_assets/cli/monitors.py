"""`dq monitors`: lists them, runs them now, and switches one on again."""

from collections.abc import Sequence
from datetime import datetime
from typing import TYPE_CHECKING, Annotated

import typer

from dq_assets.cli.check import INCOMPLETE
from dq_assets.cli.incidents import opened_workspace
from dq_assets.cli.options import Format, FormatOption
from dq_assets.cli.output import print_json, print_table, say, warn, working
from dq_assets.cli.run import NOT_DELIVERED
from dq_assets.model.errors import DqError
from dq_assets.model.wording import quoted

if TYPE_CHECKING:
    from dq_assets.ledger.workspace import Workspace
    from dq_assets.monitors.monitor import Monitor

app = typer.Typer(help="List the monitors, run them now, or switch one on again.", no_args_is_help=True)

NONE_DEFINED = "There is no monitor. Name a YAML file in DQ_MONITORS, or add a Monitors tab to the sheet."


@app.command("list")
def list_monitors(output: FormatOption = Format.TEXT) -> None:
    """Each monitor with its last verdict. Exits 2 if one cannot be read."""
    from dq_assets.monitors.roster import load_roster

    with opened_workspace() as workspace:
        roster = load_roster(workspace)
        _show(workspace, roster.monitors, output)
    for message in roster.problems or ([] if roster.monitors else [NONE_DEFINED]):
        warn(message)
    raise typer.Exit(INCOMPLETE if roster.problems else 0)


@app.command()
def run(
    names: Annotated[list[str] | None, typer.Argument(metavar="[NAME]...", help="Default: all that are on.")] = None,
    output: FormatOption = Format.TEXT,
) -> None:
    """Run now, store and deliver. Exits 0 with or without deviations, 1 if a service is behind, 2 with no verdict."""
    from dq_assets.defs.health import push_changes, run_chosen_monitors
    from dq_assets.defs.resources import RUN_LOCK
    from dq_assets.defs.services import in_order
    from dq_assets.monitors.roster import load_roster
    from dq_assets.monitors.running import enabled
    from dq_assets.monitors.standing import standing_of
    from dq_assets.services.delivery import failures
    from dq_assets.services.notifiers import require_whole_services

    with opened_workspace() as workspace, workspace.ledger.lock(RUN_LOCK):
        require_whole_services(workspace.settings)
        roster = load_roster(workspace)
        if not roster.monitors and not roster.problems:
            raise DqError(NONE_DEFINED)
        asked = list(dict.fromkeys(map(roster.find, names))) if names else [m for m in roster.monitors if m.active]
        chosen = [monitor for monitor in enabled(workspace, roster) if monitor in asked]
        with working("Running the monitors"):
            run_chosen_monitors(workspace, roster, chosen)
            push_changes(in_order(workspace))
        _show(workspace, asked, output)
        skipped = [f"{quoted(each.name)} is switched off, and did not run." for each in asked if each not in chosen]
        lacks_verdict = any(standing_of(workspace, monitor).without_verdict for monitor in chosen)
        behind = list(failures(workspace.ledger).values())
    for message in (*roster.problems, *skipped, *behind):
        warn(message)
    raise typer.Exit(INCOMPLETE if roster.problems or skipped or lacks_verdict else NOT_DELIVERED if behind else 0)


@app.command()
def enable(name: str, output: FormatOption = Format.TEXT) -> None:
    """Switch on a monitor that was switched off for giving no verdict."""
    from dq_assets.monitors import standing
    from dq_assets.monitors.roster import load_roster

    with opened_workspace() as workspace:
        monitor = load_roster(workspace).find(name)
        was_off = standing.enable(workspace, monitor)
        if output is Format.JSON:
            print_json(standing.monitor_record(workspace, monitor))
        else:
            say(f"{quoted(monitor.name)} is {'on again' if was_off else 'already on'}.")


def _show(workspace: "Workspace", monitors: "Sequence[Monitor]", output: Format) -> None:
    from dq_assets.monitors.standing import monitor_record

    def when(moment: str | None) -> str:
        return f"{workspace.local(datetime.fromisoformat(moment)):%a %Y-%m-%d %H:%M}" if moment else "off"

    records = [monitor_record(workspace, monitor) for monitor in monitors]
    if output is Format.JSON:
        print_json(records)
    elif records:
        rows = (
            (each["name"], when(each["next_run_at"]), each["last_verdict"] or "-", each["summary"] or "")
            for each in records
        )
        print_table(("Monitor", "Next run", "Last verdict", "Summary"), rows)
