"""A scan by a monitor that has a ledger."""

from dq_assets.ledger.record import recall
from dq_assets.ledger.workspace import Workspace
from dq_assets.model import Ruleset, Scan, SourceList
from dq_assets.rules.check import Clock
from dq_assets.scan.run import Delegate, Progress, scan
from dq_assets.scan.selection import Selection


def take_scan(
    workspace: Workspace,
    ruleset: Ruleset,
    sources: SourceList,
    selection: Selection,
    progress: Progress = lambda *_: None,
    delegate: Delegate | None = None,
) -> Scan:
    settings = workspace.settings
    settings.require("database_url")
    clock = Clock(workspace.now(), settings.timezone, is_pinned=workspace.timer.is_shifted)
    return scan(
        ruleset, sources, settings, clock, selection, progress, recall(workspace.ledger), delegate, workspace.now
    )
