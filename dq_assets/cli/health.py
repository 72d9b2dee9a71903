"""`dq health`: the collectors and the digest, once, in this process."""

import html

import typer

from dq_assets.app.incident_records import records_of
from dq_assets.cli.common import INCOMPLETE, NOT_DELIVERED, opened_workspace
from dq_assets.cli.options import Format, FormatOption
from dq_assets.cli.output import print_json, say, warn, working
from dq_assets.defs.launch import Launcher
from dq_assets.services.registry import require_whole_services
from dq_assets.services.slack.text import undelivered


def health(output: FormatOption = Format.TEXT) -> None:
    """Read the other tools and post the digest. Exits 1 if a service is behind, 2 if no source could be read."""
    with opened_workspace() as workspace:
        require_whole_services(workspace.settings)
        with working("Collecting"), Launcher.open(workspace) as launcher:
            sources, digest = launcher.collect_health()
        problems = [problem for problem in (digest.error, *undelivered(workspace)) if problem]
        text = html.unescape(digest.message.as_markdown()).replace("  \n", "\n")
        if output is Format.JSON:
            print_json(
                {
                    "sources": sources,
                    "incidents": records_of(workspace, workspace.ledger.needing_attention()),
                    "digest": text,
                    "posted": digest.is_posted,
                    "undelivered": problems,
                }
            )
        else:
            say(text)
            if digest.is_posted:
                say(f"\nPosted to Slack, as things stood at {workspace.local(digest.made_at):%H:%M}.")
            elif not digest.error:
                say("\nSlack is not configured, so this was not posted.")
    for problem in problems:
        warn(problem)
    raise typer.Exit(INCOMPLETE if all(each["error"] for each in sources) else NOT_DELIVERED if problems else 0)
