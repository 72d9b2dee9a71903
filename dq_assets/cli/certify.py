"""`dq certify`: the only command that can change the watched database, and only through a connection of its own."""

from typing import Annotated

import typer

from dq_assets.app.check import clock_of
from dq_assets.cli.common import looking_workspace
from dq_assets.cli.options import Format, FormatOption, RulesOption
from dq_assets.cli.output import print_json, say
from dq_assets.scan.views import create_views, plan_views
from dq_assets.services.inputs import load_rules


def certify(
    table: Annotated[str, typer.Argument(metavar="TABLE", help="A table that has rules about its rows.")],
    apply: Annotated[bool, typer.Option("--apply", help="Create the views, as the role in DQ_CERTIFY_URL.")] = False,
    silver_schema: Annotated[str, typer.Option(help="For the view of every row, with its issues.")] = "silver",
    gold_schema: Annotated[str, typer.Option(help="For the view of the valid rows.")] = "gold",
    rules: RulesOption = None,
    output: FormatOption = Format.TEXT,
) -> None:
    """Print the SQL for a silver view (every row, with the rules it breaks) and a gold view (valid rows only)."""

    workspace = looking_workspace(rules)
    settings, clock = workspace.settings.for_table(table), clock_of(workspace)
    if apply:
        settings.require(f"certify_url_{settings.database_name}" if settings.database_name else "certify_url")
    views = plan_views(table, load_rules(workspace), settings, clock, (silver_schema, gold_schema))
    if apply:
        create_views(views, settings)
    if output is Format.JSON:
        print_json({"silver": views.silver, "gold": views.gold, "sql": views.sql, "applied": apply})
    else:
        say(f"Created {views.silver} and {views.gold}." if apply else views.sql)
