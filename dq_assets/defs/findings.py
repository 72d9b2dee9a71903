"""What the assets of a check show: their metadata and the results of their checks."""

from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Sequence

import dagster as dg
import pandas as pd

from dq_assets.defs.names import Names
from dq_assets.defs.outcomes import check_result, evaluation
from dq_assets.defs.tables import Metadata, describe, frame
from dq_assets.defs.watched import RESULT_COLUMNS, result_records, watched_events
from dq_assets.incidents.incident import RULES_ORIGIN
from dq_assets.incidents.records import incident_record
from dq_assets.incidents.related import find_related
from dq_assets.ledger.workspace import Workspace
from dq_assets.model import Issue, ScoredScan, Severity, Status, TriggerType, cause_text
from dq_assets.model.load_text import load_figures
from dq_assets.model.records import Record, issue_record
from dq_assets.model.wording import shorten
from dq_assets.reports.sla_rates import read_slas
from dq_assets.reports.slas import Grade
from dq_assets.services.explanation import ids_of
from dq_assets.services.receipts import ticket_urls

LOAD_COLUMNS = ("bad_load", "causes", "accepted_row_count")
ISSUE_COLUMNS = (
    "source_table",
    "field_name",
    "error_type",
    "affected_row_count",
    "severity",
    "severity_score",
    "sample_record_id",
    "detected_at",
    "message",
    *LOAD_COLUMNS,
)
INCIDENT_COLUMNS = (
    "incident_id",
    "status",
    "severity",
    "source_table",
    "field_name",
    "error_type",
    "affected_row_count",
    "first_seen",
    "jira_ticket_url",
    *LOAD_COLUMNS,
    "related",
)


def scope(only_tables: Collection[str] | None) -> Metadata:
    if only_tables is None:
        return {"partial": False, "scope": "Every table."}
    return {"partial": True, "scope": f"A partial scan, of {shorten(', '.join(only_tables), 300)}."}


def measurements_metadata(results: Sequence[Record]) -> Metadata:
    statuses = Counter(each["status"] for each in results)
    return {
        **describe(frame(results, RESULT_COLUMNS), "measurements"),
        **{f"rules_{status}": statuses[status] for status in Status},
    }


def standing_issues(workspace: Workspace, scored: ScoredScan | None = None) -> list[Issue]:
    """The issues of all tables: those of this scan, and the ledger's for whatever it did not judge."""
    measured = scored.scan.measurements if scored else ()
    judged = {each.key.fingerprint for each in measured if each.status in (Status.PASS, Status.FAIL)}
    found = {issue.key.fingerprint: issue for issue in scored.issues} if scored else {}
    if scored and scored.scan.only_tables is None and scored.scan.is_complete:
        return list(found.values())
    read = set(filter(scored.scan.covers, scored.scan.by_table)) if scored else set()
    earlier = [
        each.issue
        for each in workspace.ledger.unresolved()
        if each.origin == RULES_ORIGIN
        and not each.clean_since
        and each.key.fingerprint not in judged | found.keys()
        and each.key.source_table not in read
    ]
    return [*found.values(), *earlier]


def issues_metadata(found: Sequence[Issue], standing: Iterable[Issue]) -> Metadata:
    """The counts by severity are of all tables, so that a partial scan makes no dip in their plots."""
    counts = Counter(issue.severity for issue in standing)
    return {
        **describe(frame((issue_record(each) | _in_words(each) for each in found), ISSUE_COLUMNS), "issues"),
        **{severity.lower(): counts[severity] for severity in Severity},
    }


def nothing_critical(standing: Iterable[Issue]) -> dg.AssetCheckResult:
    critical = (f"{each.key.subject}: {each.message}" for each in standing if each.severity is Severity.CRITICAL)
    return check_result("nothing_critical", critical)


def incident_rows(workspace: Workspace) -> pd.DataFrame:
    unresolved = workspace.ledger.unresolved()
    urls, related = ticket_urls(workspace, unresolved), find_related(unresolved)
    records = (
        incident_record(each, urls.get(each.incident_id))
        | _in_words(each.issue)
        | {"related": ids_of(related.get(each.incident_id, ())) or None}
        for each in unresolved
    )
    return frame(records, INCIDENT_COLUMNS)


def _in_words(issue: Issue) -> Record:
    return {
        "bad_load": issue.bad_load and load_figures(issue.bad_load),
        "causes": "; ".join(map(cause_text.inside, issue.causes)) or None,
    }


def todays_slas(workspace: Workspace) -> tuple[pd.DataFrame, Metadata]:
    rows = read_slas(workspace.ledger, since=workspace.local(workspace.now()).date())
    return rows, {
        **describe(rows, "slas"),
        "tables_failing": int((rows["overall_status"] == Grade.FAIL).sum()),
        "tables_passing": int((rows["overall_status"] == Grade.PASS).sum()),
    }


def recheck_events(
    workspace: Workspace, names: Names, after_scan: int
) -> Iterator[dg.AssetMaterialization | dg.AssetCheckEvaluation]:
    """Materializes what the rechecks after this position in the log of scans brought up to date."""
    ledger = workspace.ledger
    scans = ledger.scans.between(after_scan, ledger.scans.last_position())
    rechecks = [scan for scan in scans if scan.trigger_type is TriggerType.RECHECK]
    tables = sorted({name for scan in rechecks for name in scan.only_tables or ()})
    if not tables:
        return
    results = [each for name, own in ledger.results.rules_of(tables).items() for each in result_records(name, own)]
    standing = standing_issues(workspace)
    found = [issue for issue in standing if issue.key.source_table in tables]
    assets = {
        "raw_records": {**scope(tables), **measurements_metadata(results), "trigger_type": TriggerType.RECHECK.value},
        "scored_issues": {**scope(tables), **issues_metadata(found, standing)},
        "incidents": describe(incident_rows(workspace), "incidents"),
        "table_slas": todays_slas(workspace)[1],
    }
    for name, metadata in assets.items():
        yield dg.AssetMaterialization(names.key(name), "Brought up to date by a recheck.", metadata)
    unchecked = [sentence for scan in rechecks for sentence in scan.unchecked]
    yield evaluation(names.key("raw_records"), check_result("every_rule_ran", unchecked))
    yield evaluation(names.key("scored_issues"), nothing_critical(standing))
    yield from watched_events(workspace, names, tables)
