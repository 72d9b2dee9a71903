"""What the ledger keeps of each monitor: its last runs, and whether it has been switched off."""

from dataclasses import dataclass, replace
from datetime import datetime

from dq_assets.ledger.store import Store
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
class MonitorState:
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

    def after(self, run: Run) -> "MonitorState":
        streak = self.without_verdict + 1 if run.verdict is Verdict.NONE else 0
        state = MonitorState(run.at, (run, *self.runs)[:RUNS_KEPT], streak)
        return replace(state, announce_at=run.at) if state.is_off else state


def monitor_states(workspace: Workspace) -> Store[MonitorState]:
    """By the fingerprint of the monitor's key."""
    return workspace.ledger.documents("monitors", MonitorState)


def state_of(workspace: Workspace, monitor: Monitor) -> MonitorState:
    return monitor_states(workspace).get(monitor.key.fingerprint) or MonitorState(workspace.now())


def enable(workspace: Workspace, monitor: Monitor) -> bool:
    """Whether it was off. Its finding stays open until it says fine."""
    if not monitor.active:
        raise DqError(f"{quoted(monitor.name)} is marked as not active where it is defined. Change it there.")
    with workspace.ledger.lock(LOCK):
        state = state_of(workspace, monitor)
        if state.is_off:
            monitor_states(workspace).put(monitor.key.fingerprint, MonitorState(workspace.now(), state.runs))
        return state.is_off


def monitor_record(workspace: Workspace, monitor: Monitor) -> Record:
    state = state_of(workspace, monitor)
    last, is_enabled = next(iter(state.runs), None), monitor.active and not state.is_off
    return {
        "name": monitor.name,
        "enabled": is_enabled,
        "last_verdict": last and last.verdict.value,
        "last_run_at": last and iso(last.at),
        "summary": last and last.summary,
        "next_run_at": iso(monitor.next_run(state.since)) if is_enabled else None,
        "schedule": monitor.schedule,
        "timezone": monitor.timezone,
        "source": monitor.source.value,
    }
