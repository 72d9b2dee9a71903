"""The assets from the sheet to the ledger. Values pass along these, and no further."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import asdict
from typing import Any

import dagster as dg
import pandas as pd
from pydantic import Field

from dq_assets.app.check import CheckRequest, scan_slot, scan_tables
from dq_assets.app.record import record
from dq_assets.defs.metadata import Checked, describe, frame, markdown_table, plain, severity_counts
from dq_assets.defs.resources import Monitor, plain_failures
from dq_assets.defs.run_history import forget_old_runs
from dq_assets.defs.scale_out import workers_if_any
from dq_assets.incidents.incident import Change
from dq_assets.incidents.records import incident_record
from dq_assets.model import Provenance, Ruleset, Scan, ScoredScan, Severity, SourceList, Status, TriggerType
from dq_assets.model.records import iso, issue_record, result_record
from dq_assets.scoring.issues import score_scan
from dq_assets.services.inputs import load_rules, load_sources
from dq_assets.services.receipts import ticket_urls

GROUP = "checking"
KEY_COLUMNS = ("source_table", "field_name")
RULE_COLUMNS = ("row", *KEY_COLUMNS, "rule_type", "constraint", "filter", "severity_weight", "problem")
SOURCE_COLUMNS = ("source_name", "expected_row_floor", "last_checked_at", "owner", "row_limit")
RESULT_COLUMNS = ("row", *KEY_COLUMNS, "rule_type", "status", "checked_row_count", "affected_row_count", "message")
SAMPLE_COLUMNS = ("record_id", *KEY_COLUMNS, "field_value")
ISSUE_COLUMNS = (
    *KEY_COLUMNS,
    "error_type",
    "affected_row_count",
    "severity",
    "severity_score",
    "sample_record_id",
    "detected_at",
)
INCIDENT_COLUMNS = (
    "incident_id",
    "status",
    "severity",
    *KEY_COLUMNS,
    "error_type",
    "affected_row_count",
    "first_seen",
    "jira_ticket_url",
)


class ScanConfig(dg.Config):
    tables: list[str] = Field(default=[], description="Only these tables. Empty for all.")
    trigger_type: str = Field(default=TriggerType.MANUAL.value, description="Set by the schedule and the sensors.")


class IncidentsConfig(dg.Config):
    baseline: bool = Field(default=False, description="Open what is new as muted, until it gets worse.")


def _check(name: str, problems: list[str]) -> dg.AssetCheckResult:
    description = plain(" ".join(problems[:10])) or None
    severity = dg.AssetCheckSeverity.WARN
    return dg.AssetCheckResult(check_name=name, passed=not problems, severity=severity, description=description)


def _problems(provenance: Provenance) -> list[str]:
    return [*provenance.notices, *(fault.message for fault in provenance.faults)]


@dg.asset(
    group_name=GROUP,
    kinds={"googlesheets", "csv"},
    check_specs=[
        dg.AssetCheckSpec("readable", asset="ruleset", description="The sheet and each of its rows could be read.")
    ],
)
def ruleset(workspace: Monitor) -> Checked[Ruleset]:
    """One row for each active rule in the analyst's sheet. The last good copy, when the sheet cannot be read."""
    with plain_failures():
        found = load_rules(workspace)
    broken = [rule.problem for rule in found.rules if rule.problem]
    rows = frame((vars(rule) for rule in found.rules), RULE_COLUMNS)
    metadata = {**describe(rows, "rules"), "unreadable_rows": len(broken)}
    check = _check("readable", _problems(found.provenance) + broken)
    yield dg.Output(found, metadata=metadata)
    yield check


@dg.asset(
    group_name=GROUP,
    kinds={"airtable"},
    check_specs=[dg.AssetCheckSpec("readable", asset="source_metadata", description="The sources could be read.")],
)
def source_metadata(workspace: Monitor) -> Checked[SourceList]:
    """One row for each source in Airtable's `ActiveSources` view. Those of a `Sources` tab come with the rules."""
    found = load_sources(workspace)
    metadata = describe(frame(map(vars, found.sources), SOURCE_COLUMNS), "sources")
    yield dg.Output(found, metadata=metadata)
    yield _check("readable", _problems(found.provenance))


@dg.asset(
    group_name=GROUP,
    kinds={"postgres"},
    check_specs=[dg.AssetCheckSpec("every_rule_ran", asset="raw_records", description="No rule was left unchecked.")],
)
def raw_records(
    context: dg.AssetExecutionContext,
    config: ScanConfig,
    workspace: Monitor,
    ruleset: Ruleset,
    source_metadata: SourceList,
) -> Checked[Scan]:
    """What PostgreSQL answered: one exact measurement for each rule, and a capped sample of the flagged records."""
    request = CheckRequest(tuple(config.tables), TriggerType(config.trigger_type))
    with plain_failures(), scan_slot(workspace):
        scan = scan_tables(workspace, ruleset, source_metadata, request, delegate=workers_if_any(workspace, context))
    for observation in _observations(scan):
        context.log_event(observation)

    samples = (
        {**asdict(sample), "source_table": each.key.source_table, "field_name": each.key.field_name}
        for each in scan.measurements
        for sample in each.samples
    )
    statuses = Counter(each.status for each in scan.measurements)
    metadata = {
        **describe(frame(map(result_record, scan.measurements), RESULT_COLUMNS), "measurements"),
        "flagged_records": markdown_table(frame(samples, SAMPLE_COLUMNS)),
        "rows_scanned": sum(table.row_count for table in scan.tables),
        **{f"rules_{status}": statuses[status] for status in Status},
        "trigger_type": scan.trigger.trigger_type.value,
        "fired_at": iso(scan.started_at),
    }
    errors = dict.fromkeys(each.message for each in scan.measurements if each.status is Status.ERROR)
    check = _check("every_rule_ran", list(errors) if scan.measurements else [each.message for each in scan.faults])
    yield dg.Output(scan, metadata=metadata)
    yield check


def _observations(scan: Scan) -> Iterator[dg.AssetMaterialization]:
    """Puts each watched table in the catalog, with its history. The sheet names them, so they cannot be declared."""
    by_table = defaultdict(list)
    for measurement in scan.measurements:
        by_table[measurement.key.source_table].append(measurement)
    for table in scan.tables:
        if scan.only_tables is None or table.source_table in scan.only_tables:
            own = by_table[table.source_table]
            metadata: dict[str, Any] = {
                "dagster/row_count": table.row_count,
                "dagster/column_schema": dg.TableSchema([dg.TableColumn(*column) for column in table.columns]),
                "rules_failing": sum(each.status is not Status.PASS for each in own),
                "affected_rows": sum(each.affected_row_count or 0 for each in own),
                "seconds": round(table.seconds, 3),
                "rules": markdown_table(frame(map(result_record, own), RESULT_COLUMNS)),
            }
            yield dg.AssetMaterialization(["watched", table.source_table], "Checked against its rules.", metadata)


@dg.asset(
    group_name=GROUP,
    kinds={"python"},
    check_specs=[dg.AssetCheckSpec("nothing_critical", asset="scored_issues", description="No issue is Critical.")],
)
def scored_issues(workspace: Monitor, raw_records: Scan) -> Checked[ScoredScan]:
    """One row for each problem found, scored from 1 to 100, the worst first."""
    scored = score_scan(raw_records, workspace.settings)
    rows = frame(map(issue_record, scored.issues), (*ISSUE_COLUMNS, "message"))
    critical = [f"{each.key.subject}: {each.message}" for each in scored.issues if each.severity is Severity.CRITICAL]
    yield dg.Output(
        scored,
        metadata={**describe(rows, "issues"), **severity_counts(issue.severity for issue in scored.issues)},
    )
    yield _check("nothing_critical", critical)


@dg.asset(group_name=GROUP, kinds={"sqlite", "postgres"})
def incidents(
    context: dg.AssetExecutionContext, config: IncidentsConfig, workspace: Monitor, scored_issues: ScoredScan
) -> dg.Output[pd.DataFrame]:
    """One row for each unresolved problem in the ledger, however many runs have seen it. A scan is applied once."""
    ledger = workspace.ledger
    with plain_failures():
        updates = record(workspace, scored_issues, is_baseline=config.baseline, run_id=context.run.run_id)
    forget_old_runs(context.instance, workspace.settings)

    unresolved = ledger.unresolved()
    urls = ticket_urls(workspace, unresolved)
    rows = frame((incident_record(each, urls.get(each.incident_id)) for each in unresolved), INCIDENT_COLUMNS)
    changes = Counter(event.change for update in updates or () for event in update.events)
    shown = (Change.OPENED, Change.WORSENED, Change.REOPENED, Change.RESOLVED, Change.RETIRED)
    metadata = {
        **describe(rows, "incidents"),
        **{change.value: changes[change] for change in shown},
        "scan_was_applied_before": updates is None,
    }
    return dg.Output(rows, metadata=metadata)
