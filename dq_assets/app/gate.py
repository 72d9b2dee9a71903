"""Judges a finished check as a gate, by severity and by what the ledger already holds."""

from dataclasses import replace

from dq_assets.incidents.gate import Gate, known_issues
from dq_assets.ledger.workspace import Workspace
from dq_assets.model import ScoredScan, Severity
from dq_assets.model.errors import DqError

ALL_COUNT = "so every issue counts as new."


def gate_on_news(workspace: Workspace, scored: ScoredScan, fail_on: Severity) -> Gate:
    """Only what the ledger does not hold, or what has got worse, counts."""
    gate = Gate(scored, fail_on)
    try:
        if (ledger := workspace.existing_ledger()) is None:
            return replace(gate, notices=(f"There is no ledger, {ALL_COUNT} `dq run` makes one.",))
        history = ledger.history()
        if any(each and history.about(name, each) is not history for name, each in scored.scan.databases.items()):
            return replace(gate, notices=(f"The ledger watches another database, {ALL_COUNT}",))
        return replace(gate, known=known_issues(scored, ledger.standing(), history))
    except DqError as error:
        return replace(gate, problems=(f"The ledger could not be read, so nothing tells what is new. {error}",))


def gate_on_unmuted(workspace: Workspace, scored: ScoredScan, fail_on: Severity) -> Gate:
    """For a check that has been recorded. An open incident still counts, or a second try would get past it."""
    ledger = workspace.ledger
    muted = [each for each in ledger.standing() if not each.needs_attention]
    return Gate(scored, fail_on, known_issues(scored, muted, ledger.history()))
