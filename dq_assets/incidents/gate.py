"""Decides which of a check's issues stop a build or a pipeline. Pure."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from datetime import datetime

from dq_assets.incidents.incident import RULES_ORIGIN, Incident, Mute, State
from dq_assets.incidents.mutes import end_of_mute
from dq_assets.model import CHECK_ERROR, History, Issue, Scan, ScoredScan, Severity, Status, memory_name
from dq_assets.model.wording import count_of


@dataclass(frozen=True)
class Gate:
    scored: ScoredScan
    fail_on: Severity = Severity.LOW
    known: Mapping[str, str] = field(default_factory=dict)
    """Why an issue is no news, by its fingerprint."""
    problems: tuple[str, ...] = ()
    """What the gate itself could not find out."""
    notices: tuple[str, ...] = ()

    def excuse(self, issue: Issue) -> str | None:
        """Why the issue does not count, or None if it does."""
        if issue.key.error_type == CHECK_ERROR:
            return None
        if issue.severity.rank < self.fail_on.rank:
            return f"It is below {self.fail_on}."
        return self.known.get(issue.key.fingerprint)

    @property
    def counted(self) -> list[Issue]:
        return [issue for issue in self.scored.issues if not self.excuse(issue)]

    @property
    def is_complete(self) -> bool:
        return self.scored.scan.is_complete and not self.problems

    @property
    def remarks(self) -> tuple[str, ...]:
        """All that there is to say beside the issues."""
        return (*self.problems, *self.scored.scan.notices, *self.notices)

    @property
    def verdict(self) -> str:
        if not self.is_complete:
            return "Incomplete: not everything could be checked"
        found, counted = len(self.scored.issues), len(self.counted)
        if counted:
            return f"Failed on {count_of(counted, 'issue')}" + (f" of {found:,}" if counted < found else "")
        unjudged = sum(each.status is Status.UNJUDGED for each in self.scored.scan.measurements)
        despite = [f"{count_of(found, 'issue')} not counted"] * bool(found)
        despite += [f"{count_of(unjudged, 'rule')} not judged"] * bool(unjudged)
        return f"Passed, with {' and '.join(despite)}" if despite else "Passed"


def known_issues(scored: ScoredScan, incidents: Iterable[Incident], history: History) -> dict[str, str]:
    """The issues that these incidents already stand for, each with a sentence that says so.

    An issue has got worse, and is not among them, if a mute would end on it.
    """
    issues = {issue.key.fingerprint: issue for issue in scored.issues if not issue.stops_a_check}
    spread = _with_further_faults(scored.scan, history)
    return {
        fingerprint: f"It is known as {incident.incident_id}, and no worse."
        for incident in incidents
        if incident.origin == RULES_ORIGIN
        and (fingerprint := incident.key.fingerprint) not in spread
        and (issue := issues.get(fingerprint))
        and _stands_for(incident, issue, scored.scan.started_at)
    }


def _stands_for(incident: Incident, issue: Issue, at: datetime) -> bool:
    if mute := incident.mute:
        return not end_of_mute(mute, issue, at)
    if incident.backlog and not end_of_mute(incident.backlog, issue, at):
        return True
    if incident.status is State.RESOLVED or incident.clean_since:
        return False
    has_further_load = issue.bad_load and issue.bad_load.until > incident.issue.detected_at
    return not has_further_load and not end_of_mute(Mute(None, incident.issue), issue, at)


def _with_further_faults(scan: Scan, history: History) -> set[str]:
    """The rules that fail for a day, column or key for which they did not before, although no count may have risen."""
    spread = set()
    for each in scan.measurements:
        if each.status is Status.FAIL and each.memory:
            before = history.of_table(each.key.source_table).memories.get(memory_name(each.key, each.rule))
            if each.memory.failing.keys() - (before.failing if before else ()):
                spread.add(each.key.fingerprint)
    return spread
