"""What the summary says."""

from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

from dq_assets.incidents.incident import HAND_ORIGIN, HEALTH_ORIGIN, SYSTEM, Change, Event, Incident, State
from dq_assets.ledger.scans import ScanRecord
from dq_assets.ledger.status import data_status
from dq_assets.ledger.workspace import Workspace
from dq_assets.model import Severity
from dq_assets.model.wording import count_of, percent
from dq_assets.services.delivery import failures
from dq_assets.services.links import incident_url, overview_url
from dq_assets.services.receipts import log_url, ticket_urls
from dq_assets.services.slack.blocks import Listing, Message, code, escape, footer, header, link, listings, section

WORST_SHOWN = 3
TITLES = {
    Change.OPENED: "New",
    Change.REOPENED: "Back again",
    Change.REACTIVATED: "Back again",
    Change.STILL_FAILING: "Back again",
    Change.WORSENED: "Worse",
    Change.OVERDUE: "Overdue",
    Change.RESOLVED: "Fixed",
    Change.RETIRED: "No longer checked",
}


@dataclass(frozen=True)
class News:
    """What one message covers."""

    scans: Sequence[ScanRecord]
    """The latest first."""
    events: Sequence[Event]
    incidents: Mapping[str, Incident]


def gather(workspace: Workspace, scans: Sequence[ScanRecord], events: Sequence[Event]) -> News:
    events = [event for event in events if event.change in TITLES and event.status is not State.MUTED]
    incidents = workspace.ledger.by_id({event.incident_id for event in events})
    events = [event for event in events if not belongs_to_digest(event, incidents[event.incident_id])]
    return News(scans, [event for event in events if incidents[event.incident_id].origin != HAND_ORIGIN], incidents)


def belongs_to_digest(event: Event, incident: Incident) -> bool:
    """What a collector found is announced by the health digest, and by nothing else."""
    return incident.origin == HEALTH_ORIGIN and event.actor == SYSTEM and event.change is not Change.OVERDUE


def compose(workspace: Workspace, news: News, mention: Callable[[str], str]) -> Message:
    unresolved = [incident for incident in workspace.ledger.unresolved() if incident.origin != HAND_ORIGIN]
    active = [incident for incident in unresolved if incident.needs_attention]
    urls = ticket_urls(workspace, [*active, *news.incidents.values()])
    status = data_status(workspace, with_hand_rows=False)

    def line(incident: Incident, extra: str = "") -> str:
        url, owner = urls.get(incident.incident_id), incident.issue.owner if incident.needs_attention else ""
        page = incident_url(workspace.settings, incident.incident_id)
        parts = [
            _describe(incident),
            extra,
            page and link(page, "details"),
            url and _ticket(url),
            owner and mention(owner),
        ]
        return " · ".join(part for part in parts if part)

    counts = Counter(incident.issue.severity for incident in active)
    tally = " · ".join(f"{severity}: {counts[severity]:,}" for severity in Severity)
    verdict = status.headline("open issue")
    day = workspace.local(news.scans[0].started_at if news.scans else workspace.now()).date()
    title = f"Data Quality {'Check' if news.scans else 'Update'} — {day}"

    critical = [incident for incident in active if incident.issue.severity is Severity.CRITICAL]
    worst = (critical or active)[: WORST_SHOWN if news.scans else 0]
    lists = [Listing("Top Critical" if critical else "Worst open", [line(incident) for incident in worst])]
    for heading in dict.fromkeys(TITLES.values()):
        latest = {event.incident_id: event for event in news.events if TITLES[event.change] == heading}
        events = sorted(latest.values(), key=lambda event: -news.incidents[event.incident_id].issue.severity_score)
        lists.append(Listing(heading, [line(news.incidents[each.incident_id], _detail(each)) for each in events]))
    raised = dict.fromkeys(each.incident_id for each in news.events if each.change in (Change.OPENED, Change.WORSENED))
    lists += [
        Listing("Tickets", [_ticket(urls[name]) for name in raised if name in urls], is_inline=True),
        Listing("Imports", [_import(*each) for scan in news.scans for each in scan.imports]),
        Listing("Not checked", [code(text, 250) for text in status.unchecked if news.scans or not active]),
        Listing("Not delivered", [code(error, 250) for error in undelivered(workspace)]),
    ]
    blocks = [header(title), section(f"*{verdict}*\n{tally}"), *listings(*lists)]
    if notes := _notes(workspace, news, muted=len(unresolved) - len(active)):
        blocks.append(footer(" · ".join(notes)))
    return Message(f"{title}: {verdict}. {tally}", tuple(blocks))


def undelivered(workspace: Workspace) -> list[str]:
    return [problem for name, problem in failures(workspace.ledger).items() if name != "slack"]


def _describe(incident: Incident) -> str:
    issue = incident.issue
    text = f"{issue.severity} {code(issue.key.subject)} {escape(issue.key.error_type, 40)}"
    text += f" {code(issue.key.variant)}" if issue.key.variant else ""
    if incident.status is State.RESOLVED:
        return text
    if not issue.failing_rows_sql or not issue.checked_row_count:
        return f"{text}: {code(issue.message, 120)}"
    limited = ", latest rows only" if issue.is_limited else ""
    share = percent(issue.affected_row_count, issue.checked_row_count)
    return f"{text}: {count_of(issue.affected_row_count, 'row')} ({share}{limited})"


def _detail(event: Event) -> str:
    if event.resolution_time_hours is not None:
        return f"after {event.resolution_time_hours:g} h"
    return escape(event.note) if event.change is Change.OVERDUE else ""


def _import(table: str, rows: int | None) -> str:
    if rows == 0:
        return f"{code(table)}: *an import brought no rows*"
    return code(table) if rows is None else f"{code(table)}: {count_of(rows, 'row')}"


def _ticket(url: str) -> str:
    return link(url, url.rstrip("/").rpartition("/")[2][:30])


def _notes(workspace: Workspace, news: News, muted: int) -> list[str]:
    notes = []
    if news.scans:
        scan = news.scans[0]
        notes.append(f"{count_of(scan.rule_count, 'rule')} checked on {count_of(scan.table_count, 'table')}")
    if muted:
        notes.append(f"{muted:,} muted")
    if url := overview_url(workspace.settings):
        notes.append(link(url, "Overview"))
    if url := log_url(workspace):
        notes.append(f"Full log: {link(url, 'IssuesLog')}")
    return notes
