"""Fetches the rules and the sources. A run that stores falls back on the last good copy of either."""

from dataclasses import replace
from datetime import timedelta

from dq_assets.ledger.workspace import Workspace
from dq_assets.model import RULES, SOURCES, Fault, Key, Provenance, Ruleset, SourceList
from dq_assets.model.copies import GoodCopy
from dq_assets.model.errors import DqError
from dq_assets.rules.sheet import parse_rules
from dq_assets.rules.sources import parse_sources
from dq_assets.services.sheets.workbook import read_workbook

STALE_AFTER = timedelta(hours=23, minutes=55)


def load_rules(workspace: Workspace) -> Ruleset:
    settings = workspace.settings
    settings.require("rules")
    place = f"{settings.rules} {settings.rules_tab}"
    try:
        ruleset = _read_sheet(workspace)
    except DqError as error:
        copy, provenance = _fall_back(RULES, "rules", str(error), place, workspace)
        if copy is None:
            return Ruleset(provenance=Provenance((RULES,), faults=(Fault(RULES, str(error)),)))
        return Ruleset(copy.rules, copy.sources, provenance)
    if not ruleset.rules:
        fault = Fault(RULES, "The sheet has no active rule, so nothing was checked.")
        return replace(ruleset, provenance=ruleset.provenance + Provenance(faults=(fault,)))
    if not workspace.read_only and not ruleset.provenance.stale:
        workspace.ledger.copies.put("rules", GoodCopy(place, workspace.now(), ruleset.rules, ruleset.sources))
    return ruleset


def load_sources(workspace: Workspace) -> SourceList:
    """Those in Airtable. The sheet's own come with the rules."""
    settings = workspace.settings
    if not (settings.airtable_token and settings.airtable_base_id):
        return SourceList()
    from dq_assets.services.airtable.sources import NoSourcesTable, read_sources

    place = settings.airtable_base_id
    try:
        sources = read_sources(settings, workspace.timer)
    except DqError as error:
        copy, provenance = _fall_back(SOURCES, "sources", str(error), place, workspace)
        if not isinstance(error, NoSourcesTable) or (copy and copy.sources):
            return SourceList(copy.sources if copy else (), provenance)
        sources = ()
    if not workspace.read_only:
        workspace.ledger.copies.put("sources", GoodCopy(place, workspace.now(), sources=sources))
    return SourceList(sources)


def last_good_rules(workspace: "Workspace") -> Ruleset:
    """For triggers, which tick too often to read the sheet each time."""
    copy = workspace.ledger.copies.get("rules")
    return Ruleset(copy.rules, copy.sources) if copy else load_rules(workspace)


def last_good_sources(workspace: "Workspace") -> SourceList:
    """Spends none of Airtable's monthly quota."""
    copy = workspace.ledger.copies.get("sources")
    if copy is None or copy.place != workspace.settings.airtable_base_id:
        return SourceList()
    return SourceList(copy.sources, Provenance((SOURCES,) if copy.failing_since else ()))


def _read_sheet(workspace: Workspace) -> Ruleset:
    workbook = read_workbook(workspace.settings, workspace.timer)
    rules = parse_rules(workbook.rules)
    try:
        return Ruleset(rules, parse_sources(workbook.sources) if workbook.sources else ())
    except DqError as error:
        return Ruleset(rules, (), Provenance((SOURCES,), faults=(Fault(SOURCES, str(error), severity=None),)))


def _fall_back(
    key: Key, name: str, reason: str, place: str, workspace: Workspace
) -> tuple[GoodCopy | None, Provenance]:
    copy = None if workspace.read_only else workspace.ledger.copies.get(name)
    if copy is None or copy.place != place:
        return None, Provenance((key,), notices=(f"The {name} could not be read. {reason}",))
    failing_since = copy.failing_since or workspace.now()
    workspace.ledger.copies.put(name, replace(copy, failing_since=failing_since))
    notice = f"Used the copy of the {name} from {workspace.local(copy.read_at):%Y-%m-%d %H:%M}. {reason}"
    if workspace.now() - failing_since < STALE_AFTER:
        return copy, Provenance((key,), notices=(notice,))
    fault = Fault(key, notice) if key == RULES else Fault(key, notice, severity=None)
    return copy, Provenance((key,), faults=(fault,))
