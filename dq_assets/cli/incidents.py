"""`dq incidents`: reads and changes the ledger. The services follow at the next run, or at once under `dq up`."""

import getpass
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from typing import TYPE_CHECKING, Annotated

import typer

from dq_assets.cli.options import Format, FormatOption, read_time
from dq_assets.cli.output import print_json, print_table, say

if TYPE_CHECKING:
    from dq_assets.incidents.actions import Action, Person
    from dq_assets.incidents.incident import Incident
    from dq_assets.ledger.workspace import Workspace

app = typer.Typer(help="List incidents, look into one, or change its status.", no_args_is_help=True)

IdArgument = Annotated[str, typer.Argument(metavar="ID", help="An incident's id, or enough of its start.")]
NoteOption = Annotated[str, typer.Option("--note", "--reason", help="Kept in the timeline, and sent to the ticket.")]


@contextmanager
def opened_workspace(**overrides: str | None) -> Iterator["Workspace"]:
    from dq_assets.ledger.workspace import Workspace
    from dq_assets.settings import load_settings

    with Workspace(load_settings(**overrides)) as workspace:
        yield workspace


@app.command("list")
def list_incidents(
    every: Annotated[bool, typer.Option("--all", help="The muted and the resolved too.")] = False,
    output: FormatOption = Format.TEXT,
) -> None:
    """The open and acknowledged incidents, the worst first."""
    from dq_assets.app.incident_records import records_of

    with opened_workspace() as workspace:
        found = workspace.ledger.select() if every else workspace.ledger.needing_attention()
        if output is Format.JSON:
            print_json(records_of(workspace, found))
        elif found:
            print_incidents(workspace, found)
        elif workspace.ledger.latest_scan():
            muted = len(workspace.ledger.unresolved())
            say("No incident needs attention." + (f" {muted:,} muted: see `--all`." if muted else ""))
        else:
            say(f"Nothing has been checked yet with the ledger in {workspace.settings.ledger_file or 'DQ_LEDGER_URL'}.")


def print_incidents(workspace: "Workspace", incidents: "list[Incident]") -> None:
    from dq_assets.services.receipts import ticket_urls

    urls = ticket_urls(workspace, incidents)
    rows = (
        (
            each.incident_id,
            each.status,
            each.issue.severity,
            each.key.subject,
            each.key.error_type,
            f"{each.issue.affected_row_count:,}",
            f"{workspace.local(each.first_seen):%Y-%m-%d}",
            urls.get(each.incident_id, "").rpartition("/")[2],
        )
        for each in incidents
    )
    print_table(("Incident", "Status", "Severity", "Where", "Type", "Rows", "Since", "Ticket"), rows, numeric=("Rows",))


@app.command()
def show(incident_id: IdArgument, output: FormatOption = Format.TEXT) -> None:
    """The rule, trend, samples, query and timeline, in Markdown. Once resolved, a post-incident summary too."""
    from dq_assets.app.incident_records import full_record
    from dq_assets.reports.story import tell
    from dq_assets.services.receipts import ticket_urls

    with opened_workspace() as workspace:
        ledger = workspace.ledger
        incident = ledger.find(incident_id)
        name = incident.incident_id
        if output is Format.JSON:
            print_json(full_record(workspace, incident))
        else:
            ticket_url = ticket_urls(workspace, [incident]).get(name)
            say(tell(workspace, incident, ledger.events_of([name])[name], ledger.trend(name), ticket_url))


def _act(incident_id: str, note: str, output: Format, action: "Callable[[Person, Workspace], Action]") -> None:
    from dq_assets.app.incident_records import records_of
    from dq_assets.incidents.actions import Person

    try:
        name = getpass.getuser()
    except (KeyError, OSError):
        name = "the command line"
    with opened_workspace() as workspace:
        update = workspace.ledger.act(incident_id, action(Person(name, workspace.now(), note), workspace))
        if output is Format.JSON:
            print_json(records_of(workspace, [update.incident])[0])
        else:
            say(f"{update.incident.incident_id} is {'' if update.events else 'already '}{update.incident.status}.")


@app.command()
def ack(incident_id: IdArgument, note: NoteOption = "", output: FormatOption = Format.TEXT) -> None:
    """Say that someone is on it."""
    _act(incident_id, note, output, lambda person, _: person.acknowledge)


@app.command()
def mute(
    incident_id: IdArgument,
    until: Annotated[str | None, typer.Option(metavar="DAY", help="Default: 60 days on (DQ_MUTE_DAYS).")] = None,
    note: NoteOption = "",
    output: FormatOption = Format.TEXT,
) -> None:
    """Accept it for now. It is still measured, and comes back if it gets worse."""

    def action(person: "Person", workspace: "Workspace") -> "Action":
        return partial(
            person.mute, read_time(until, workspace.settings.timezone) if until else workspace.default_mute_end()
        )

    _act(incident_id, note, output, action)


@app.command()
def resolve(incident_id: IdArgument, note: NoteOption = "", output: FormatOption = Format.TEXT) -> None:
    """Close it without a check. If it fails again, that is a new incident."""
    _act(incident_id, note, output, lambda person, _: person.resolve)


@app.command()
def reopen(incident_id: IdArgument, note: NoteOption = "", output: FormatOption = Format.TEXT) -> None:
    """Make it open again."""
    _act(incident_id, note, output, lambda person, _: person.reopen)


@app.command("note")
def add_note(incident_id: IdArgument, text: str, output: FormatOption = Format.TEXT) -> None:
    """Add a note to its timeline and its ticket."""
    _act(incident_id, text, output, lambda person, _: person.add_note)


@app.command()
def link(incident_id: IdArgument, url: str, output: FormatOption = Format.TEXT) -> None:
    """Attach the address of a ticket made by hand. No Jira ticket is made for it after that."""
    _act(incident_id, "", output, lambda person, _: partial(person.attach, url))
