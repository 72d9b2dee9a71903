"""What a scan does to an incident. Pure: no clock, no storage."""

import secrets
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from datetime import datetime, timedelta
from enum import Enum, auto

from dq_assets.incidents.incident import SYSTEM, Change, Incident, Mute, Resolution, State, Update
from dq_assets.model import Issue, Key

REOPEN_WITHIN = timedelta(days=7)
CLEAN_FOR = timedelta(hours=24)
ABSENT_FOR = timedelta(hours=24)
# Two daily runs are a day apart, give or take the seconds that each took to start.
SLACK_OF_A_DAY = timedelta(minutes=5)


class Outcome(Enum):
    """What a scan says of an incident that it raised no issue for."""

    PASSED = auto()
    VOID = auto()
    """It passed, but only because its rule was edited."""
    NO_ROWS = auto()
    UNJUDGED = auto()
    GONE = auto()
    UNKNOWN = auto()
    NOT_ASKED = auto()


WAITING = {
    Outcome.NO_ROWS: "Its rule had no rows to check: the table is empty, or every row is NULL or filtered out.",
    Outcome.UNJUDGED: "Its rule has too little history to judge by.",
}


@dataclass(frozen=True)
class Findings:
    """What one look at the world found. Rules, collectors and monitors all report this way."""

    origin: str
    observed_at: datetime
    issues: tuple[Issue, ...]
    outcome_of: Callable[[Incident], Outcome]
    is_baseline: bool = False
    """What opens now is muted until it gets worse or passes."""
    table_times: Mapping[str, datetime] = field(default_factory=dict)
    """When each table was measured, where that was later than `observed_at`."""

    def time_of(self, key: Key) -> datetime:
        return self.table_times.get(key.source_table, self.observed_at)


def advance(latest: Mapping[str, Incident], findings: Findings) -> Iterator[Update]:
    """`latest` holds, by fingerprint, the newest incident of each key that is unresolved or failing."""
    issues = {issue.key.fingerprint: issue for issue in findings.issues}
    for fingerprint, issue in issues.items():
        known, at = latest.get(fingerprint), findings.time_of(issue.key)
        if known and _knows_better(known, at):
            continue
        if known and known.status is not State.RESOLVED:
            yield _persist(known, issue, at)
        elif known and _may_reopen(known, at):
            yield _reopen(known, issue, at)
        else:
            yield open_incident(issue, findings.origin, at, is_muted=findings.is_baseline and not issue.stops_a_check)
    for fingerprint, incident in latest.items():
        at = findings.time_of(incident.key)
        if fingerprint not in issues and incident.status is not State.RESOLVED and not _knows_better(incident, at):
            update = _without_issue(incident, findings.outcome_of(incident), at)
            if update.incident != incident:
                yield update


def open_incident(issue: Issue, origin: str, at: datetime, *, is_muted: bool = False, actor: str = SYSTEM) -> Update:
    incident = Incident(
        incident_id=f"inc-{secrets.token_hex(5)}",
        origin=origin,
        issue=issue,
        status=State.MUTED if is_muted else State.OPEN,
        first_seen=at,
        last_seen=at,
        observed_at=at,
        active_since=at,
        highest_severity=issue.severity,
        reported_count=issue.affected_row_count,
        mute=Mute(None, issue) if is_muted else None,
    )
    note = f"{issue.message} Muted as part of the baseline." if is_muted else issue.message
    return Update(incident).then(Change.OPENED, at, actor, note)


def activated(incident: Incident, at: datetime) -> Incident:
    """Open again, with fresh deadlines."""
    return replace(
        incident,
        status=State.OPEN,
        active_since=at,
        reminded_of=(),
        mute=None,
        claim=None,
        clean_since=None,
        resolved_at=None,
        resolution=None,
    )


def resolved(incident: Incident, at: datetime, resolution: Resolution, actor: str, note: str) -> Update:
    ended = replace(
        incident, status=State.RESOLVED, resolved_at=at, resolution=resolution, mute=None, claim=None, waiting=""
    )
    return Update(ended).then(Change.RETIRED if resolution is Resolution.RETIRED else Change.RESOLVED, at, actor, note)


def _knows_better(incident: Incident, at: datetime) -> bool:
    return incident.observed_at > at or (incident.resolved_at is not None and incident.resolved_at > at)


def _may_reopen(incident: Incident, at: datetime) -> bool:
    assert incident.resolved_at is not None
    return incident.resolution is not Resolution.BY_PERSON and at - incident.resolved_at <= REOPEN_WITHIN


def _seen_failing(incident: Incident, issue: Issue, at: datetime) -> Incident:
    return replace(
        incident,
        issue=issue,
        last_seen=at,
        observed_at=at,
        failed_checks=incident.failed_checks + 1,
        clean_since=None,
        absent_since=None,
        waiting="",
    )


def _reported(incident: Incident) -> Incident:
    issue = incident.issue
    return replace(
        incident,
        highest_severity=max(incident.highest_severity, issue.severity, key=lambda severity: severity.rank),
        reported_count=max(incident.reported_count, issue.affected_row_count),
    )


def _reopen(incident: Incident, issue: Issue, at: datetime) -> Update:
    again = replace(activated(_seen_failing(incident, issue, at), at), has_reopened=True)
    return Update(_reported(again)).then(Change.REOPENED, at, note=issue.message)


def _persist(incident: Incident, issue: Issue, at: datetime) -> Update:
    seen = _seen_failing(incident, issue, at)
    if seen.mute and (reason := _end_of_mute(seen.mute, issue, at)):
        return Update(_reported(activated(seen, at))).then(Change.REACTIVATED, at, note=f"{reason} {issue.message}")
    if seen.claim and seen.claim.at <= at:
        still = replace(_reported(seen), claim=None, mute=None, status=State.OPEN)
        return Update(still).then(Change.STILL_FAILING, at, note=issue.message)
    if issue.is_fading and seen.status is not State.ACKNOWLEDGED and not seen.may_have_ticket:
        return resolved(seen, at, Resolution.RETIRED, SYSTEM, "The days since have been normal.")
    has_risen = issue.severity.rank > seen.highest_severity.rank
    has_spread = _has_another_rule(incident.issue, issue) and len(issue.sheet_rows) > len(incident.issue.sheet_rows)
    has_spread |= _has_another_group(incident.issue, issue)
    if (has_risen or has_spread or _doubled(seen.reported_count, issue)) and not seen.mute:
        # The tighter deadlines of a higher severity would otherwise be missed before they began.
        worse = replace(seen, active_since=at, reminded_of=()) if has_risen else seen
        return Update(_reported(worse)).then(Change.WORSENED, at, note=issue.message)
    return Update(seen)


def _doubled(count: int, issue: Issue) -> bool:
    return count > 0 and issue.affected_row_count >= 2 * count


def _odds_doubled(before: Issue, now: Issue) -> bool:
    """Growth alone would double a count. Odds also rise when the share cannot double, as from 60% to 100%."""
    passed_before, passing = ((each.checked_row_count or 0) - each.affected_row_count for each in (before, now))
    return passed_before > 0 and now.affected_row_count * passed_before >= 2 * before.affected_row_count * passing


def _has_another_rule(before: Issue, now: Issue) -> bool:
    if now.stops_a_check:
        return len(now.sheet_rows) > len(before.sheet_rows)
    return not {mark.constraint for mark in now.failing_rules} <= {mark.constraint for mark in before.failing_rules}


def _has_another_group(before: Issue, now: Issue) -> bool:
    return not set(now.failing_groups) <= set(before.failing_groups)


def _end_of_mute(mute: Mute, issue: Issue, at: datetime) -> str | None:
    accepted = mute.issue_at_start
    if mute.until and at >= mute.until:
        return "The mute ran out."
    if issue.severity.rank > accepted.severity.rank:
        return "The mute ended because the severity rose."
    if issue.failing_rows_sql and issue.checked_row_count and accepted.checked_row_count:
        if _odds_doubled(accepted, issue):
            return "The mute ended because the share of failing rows grew."
    elif _doubled(accepted.affected_row_count, issue):
        return "The mute ended because the count doubled."
    if _has_another_rule(accepted, issue):
        return "The mute ended because another of its rules began to fail."
    if _has_another_group(accepted, issue):
        return "The mute ended because another group began to fail."
    return None


def _without_issue(incident: Incident, outcome: Outcome, at: datetime) -> Update:
    if outcome is Outcome.NOT_ASKED:
        return Update(incident)
    if outcome is Outcome.UNKNOWN:
        return Update(replace(incident, absent_since=None))
    seen = replace(incident, observed_at=at, absent_since=None, waiting=WAITING.get(outcome, ""))
    if seen.waiting:
        return _wait(replace(seen, clean_since=None), at, is_news=seen.waiting != incident.waiting)
    if outcome is Outcome.GONE:
        absent_since = incident.absent_since or at
        if not incident.claim and at - absent_since < ABSENT_FOR - SLACK_OF_A_DAY:
            return Update(replace(seen, absent_since=absent_since))
        return resolved(seen, at, Resolution.RETIRED, SYSTEM, "Its rule is inactive or gone.")

    clean = replace(seen, clean_since=seen.clean_since or at)
    if not clean.claim and _must_wait(clean, at):
        return Update(clean)
    actor = clean.claim.actor if clean.claim else SYSTEM
    if outcome is Outcome.VOID:
        return resolved(clean, at, Resolution.RETIRED, actor, "Its rule was edited.")
    return resolved(clean, at, Resolution.FIXED, actor, "The check passes.")


def _wait(incident: Incident, at: datetime, *, is_news: bool) -> Update:
    """A check that had nothing to go by resolves nothing by itself, but lets a person's closing stand."""
    if incident.claim:
        return resolved(incident, at, Resolution.BY_PERSON, incident.claim.actor, incident.waiting)
    return Update(incident).then(Change.WAITING, at, note=incident.waiting) if is_news else Update(incident)


def _must_wait(incident: Incident, at: datetime) -> bool:
    assert incident.clean_since is not None
    if incident.mute:
        return incident.mute.until is not None and at < incident.mute.until
    return incident.has_reopened and at - incident.clean_since < CLEAN_FOR - SLACK_OF_A_DAY
