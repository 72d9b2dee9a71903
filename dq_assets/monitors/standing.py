"""What the ledger keeps of each monitor: its last runs, and whether it has been switched off."""

from dataclasses import dataclass, replace
from datetime import datetime

from dq_assets.ledger.shelf import Shelf
from dq_assets.ledger.workspace import Workspace
from dq_assets.model.errors import DqError
from dq_assets.model.records import Record, iso
from dq_assets.model.wording import quoted
from dq_assets.monitors.monitor import Monitor
from dq_assets.monitors.verdicts import Run, Verdict

MOST_WITHOUT_VERDICT = 3
RUNS_KEPT = 10
LOCK = "monitors"


@dataclass(frozen=True)
class Standing:
    since: datetime
    """Its schedule runs from here: its last run, or when it was first seen or switched on."""
    runs: tuple[Run, ...] = ()
    """The latest first."""
    without_verdict: int = 0
    announce_at: datetime | None = None
    """When next to try telling Slack that it is switched off."""

    @property
    def is_off(self) -> bool:
        return self.without_verdict >= MOST_WITHOUT_VERDICT

    def after(self, run: Run) -> "Standing":
        streak = self.without_verdict + 1 if run.verdict is Verdict.NONE else 0
        standing = Standing(run.at, (run, *self.runs)[:RUNS_KEPT], streak)
        return replace(standing, announce_at=run.at) if standing.is_off else standing


def standings(workspace: Workspace) -> Shelf[Standing]:
    """By the fingerprint of the monitor's key."""
    return workspace.ledger.shelf("monitors", Standing)


def standing_of(workspace: Workspace, monitor: Monitor) -> Standing:
    return standings(workspace).get(monitor.key.fingerprint) or Standing(workspace.now())


def enable(workspace: Workspace, monitor: Monitor) -> bool:
    """Whether it was off. Its finding stays open until it says fine."""
    if not monitor.active:
        raise DqError(f"{quoted(monitor.name)} is marked as not active where it is defined. Change it there.")
    with workspace.ledger.lock(LOCK):
        standing = standing_of(workspace, monitor)
        if standing.is_off:
            standings(workspace).put(monitor.key.fingerprint, Standing(workspace.now(), standing.runs))
        return standing.is_off


def monitor_record(workspace: Workspace, monitor: Monitor) -> Record:
    standing = standing_of(workspace, monitor)
    last, is_enabled = next(iter(standing.runs), None), monitor.active and not standing.is_off
    return {
        "name": monitor.name,
        "enabled": is_enabled,
        "last_verdict": last and last.verdict.value,
        "last_run_at": last and iso(last.at),
        "summary": last and last.summary,
        "next_run_at": iso(monitor.next_run(standing.since)) if is_enabled else None,
        "schedule": monitor.schedule,
        "timezone": monitor.timezone,
        "source": monitor.source.value,
    }
