"""Finds the imports that wait for a check."""

from collections.abc import Collection
from dataclasses import dataclass

import psycopg

from dq_assets.app.check import clock_of
from dq_assets.app.import_table import collect_imports
from dq_assets.ledger.workspace import Workspace
from dq_assets.model import Ruleset, Trigger
from dq_assets.model.databases import qualified
from dq_assets.model.errors import DqError
from dq_assets.model.wording import quoted
from dq_assets.postgres.connection import Unreachable, cause_of, outage
from dq_assets.postgres.session import Session
from dq_assets.rules.sources import all_rules, merge_sources
from dq_assets.scan.selection import Selection, group_by_table
from dq_assets.services.inputs import last_good_rules, last_good_sources, load_rules


@dataclass(frozen=True)
class WaitingImports:
    trigger: Trigger | None
    """None if no import is ready for a check."""
    reason: str
    """Why there is none."""
    warning: str = ""


def poll_imports(workspace: Workspace, being_checked: Collection[str] = ()) -> WaitingImports:
    """Queues the import table's new rows, and drops the imports that no rule is about.

    Imports into the tables in `being_checked` are left to wait, because that check may already have them.
    """
    queue, settings = workspace.ledger.imports, workspace.settings
    reasons: list[str] = []
    outages = 0
    tables, ignored = set[str](), set[str]()
    for name in settings.databases:
        try:
            with Session(settings.for_database(name)) as session:
                reasons += _collect(workspace, session)
                own = {
                    each.source_table
                    for each in queue.all().values()
                    if settings.database_of(each.source_table) == name
                } - set(being_checked)
                ignored |= unwatched(workspace, session, own) if own else set()
                tables |= own
        except (Unreachable, psycopg.Error) as error:
            # Its imports wait until it is back.
            outages += 1
            reasons.append(outage(name, error).message)
            if outages == len(settings.databases):
                raise
    reason, waiting = " ".join(reasons) or "No new import.", queue.all()
    if "" not in settings.databases:
        ignored |= {each.source_table for each in waiting.values() if not settings.database_of(each.source_table)}
    warning = ""
    if ignored:
        queue.remove(*(name for name, event in waiting.items() if event.source_table in ignored))
        names = ", ".join(map(quoted, sorted(ignored)[:10]))
        reason = warning = (
            f"No active rule is about {names}. Add one to the sheet, or correct the name that the loader gives."
        )
    elif waiting and not outages:
        reason = "Imports are waiting for the check of their table that is in progress."
    trigger = queue.trigger(tables - ignored) if tables - ignored else None
    return WaitingImports(trigger if trigger and trigger.imports else None, reason, warning)


def _collect(workspace: Workspace, session: Session) -> list[str]:
    """Says why the import table could not be read, if it could not."""
    try:
        collect_imports(workspace, session)
    except DqError as error:
        # Loaders that call the webhook need no import table.
        return [str(error)]
    except psycopg.Error as error:
        table = qualified(session.settings.database_name, session.settings.import_table)
        return [f"{table} cannot be read: {cause_of(error)}. This role needs SELECT on it."]
    return []


def unwatched(workspace: Workspace, session: Session, names: Collection[str]) -> set[str]:
    """The tables that no rule is about or refers to."""
    left = _unwatched(last_good_rules(workspace), workspace, session, names)
    if not left:
        return left
    # The analyst may have added its rules since the last run.
    ruleset = load_rules(workspace)
    return set() if ruleset.provenance.stale else _unwatched(ruleset, workspace, session, left)


def _unwatched(ruleset: Ruleset, workspace: Workspace, session: Session, names: Collection[str]) -> set[str]:
    sources = merge_sources(ruleset, last_good_sources(workspace))
    rules = all_rules(ruleset, sources)
    works = group_by_table(rules, sources, session.catalog.label)
    labels, clock = {work.label for work in works}, clock_of(workspace)
    return {
        name
        for name in names
        if session.catalog.label(name) not in labels
        and not Selection((name,), with_referrers=True).narrow(works, session.catalog, clock)
    }
