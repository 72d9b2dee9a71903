"""Fetches the rules and the sources. With a ledger, what cannot be read is replaced by its last good copy."""

from dataclasses import replace
from datetime import timedelta
from typing import TYPE_CHECKING

from dq_assets.ledger.copies import GoodCopy, good_copies
from dq_assets.model import RULES, SOURCES, Fault, Key, Provenance, Ruleset, SourceList
from dq_assets.model.errors import DqError
from dq_assets.model.timer import Timer
from dq_assets.rules.sheet import parse_rules
from dq_assets.rules.sources import parse_sources
from dq_assets.services.sheets.workbook import read_workbook
from dq_assets.settings import Settings

if TYPE_CHECKING:
    from dq_assets.ledger.workspace import Workspace

STALE_AFTER = timedelta(hours=23, minutes=55)


def load_rules(settings: Settings, workspace: "Workspace | None" = None) -> Ruleset:
    settings.require("rules")
    place = f"{settings.rules} {settings.rules_tab}"
    try:
        ruleset = _read_sheet(settings)
    except DqError as error:
        copy, provenance = _fall_back(RULES, "rules", str(error), place, workspace)
        if copy is None:
            return Ruleset(provenance=Provenance((RULES,), faults=(Fault(RULES, str(error)),)))
        return Ruleset(copy.rules, copy.sources, provenance)
    if not ruleset.rules:
        fault = Fault(RULES, "The sheet has no active rule, so nothing was checked.")
        return replace(ruleset, provenance=ruleset.provenance + Provenance(faults=(fault,)))
    if workspace and not ruleset.provenance.stale:
        good_copies(workspace.ledger).put("rules", GoodCopy(place, workspace.now(), ruleset.rules, ruleset.sources))
    return ruleset


def load_sources(settings: Settings, workspace: "Workspace | None" = None) -> SourceList:
    """Those in Airtable. The sheet's own come with the rules."""
    if not (settings.airtable_token and settings.airtable_base_id):
        return SourceList()
    from dq_assets.services.airtable.sources import NoSourcesTable, read_sources

    place = settings.airtable_base_id
    try:
        sources = read_sources(settings, workspace.timer if workspace else Timer())
    except DqError as error:
        copy, provenance = _fall_back(SOURCES, "sources", str(error), place, workspace)
        if not isinstance(error, NoSourcesTable) or (copy and copy.sources):
            return SourceList(copy.sources if copy else (), provenance)
        sources = ()
    if workspace:
        good_copies(workspace.ledger).put("sources", GoodCopy(place, workspace.now(), sources=sources))
    return SourceList(sources)


def last_good_rules(workspace: "Workspace") -> Ruleset:
    """For triggers, which tick too often to read the sheet each time."""
    copy = good_copies(workspace.ledger).get("rules")
    return Ruleset(copy.rules, copy.sources) if copy else load_rules(workspace.settings, workspace)


def last_good_sources(workspace: "Workspace") -> SourceList:
    """Spends none of Airtable's monthly quota."""
    copy = good_copies(workspace.ledger).get("sources")
    if copy is None or copy.place != workspace.settings.airtable_base_id:
        return SourceList()
    return SourceList(copy.sources, Provenance((SOURCES,) if copy.failing_since else ()))


def _read_sheet(settings: Settings) -> Ruleset:
    workbook = read_workbook(settings)
    rules = parse_rules(workbook.rules)
    try:
        return Ruleset(rules, parse_sources(workbook.sources) if workbook.sources else ())
    except DqError as error:
        return Ruleset(rules, (), Provenance((SOURCES,), faults=(Fault(SOURCES, str(error), severity=None),)))


def _fall_back(
    key: Key, name: str, reason: str, place: str, workspace: "Workspace | None"
) -> tuple[GoodCopy | None, Provenance]:
    copy = good_copies(workspace.ledger).get(name) if workspace else None
    if workspace is None or copy is None or copy.place != place:
        return None, Provenance((key,), notices=(f"The {name} could not be read. {reason}",))
    failing_since = copy.failing_since or workspace.now()
    good_copies(workspace.ledger).put(name, replace(copy, failing_since=failing_since))
    notice = f"Used the copy of the {name} from {workspace.local(copy.read_at):%Y-%m-%d %H:%M}. {reason}"
    if workspace.now() - failing_since < STALE_AFTER:
        return copy, Provenance((key,), notices=(notice,))
    fault = Fault(key, notice) if key == RULES else Fault(key, notice, severity=None)
    return copy, Provenance((key,), faults=(fault,))
