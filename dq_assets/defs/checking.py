"""The assets from the sheet to the ledger. Values pass along these, and no further."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import asdict
from typing import Literal

import dagster as dg
import pandas as pd
from pydantic import Field

from dq_assets.app.check import CheckRequest, scan_tables
from dq_assets.app.record import record
from dq_assets.defs import findings
from dq_assets.defs.declare import declare, in_turn
from dq_assets.defs.names import Names
from dq_assets.defs.outcomes import ERROR, Events, check_result, fail_for, plain_failures
from dq_assets.defs.resources import WorkspaceResource
from dq_assets.defs.run_history import forget_old_runs
from dq_assets.defs.scale_out import workers_if_any
from dq_assets.defs.tables import describe, frame, table
from dq_assets.defs.watched import note_watched_tables, watched_events
from dq_assets.incidents.incident import Change
from dq_assets.model import CHECK_ERROR, Provenance, Ruleset, Scan, ScoredScan, SourceList, Status, TriggerType, digest
from dq_assets.model.records import iso, result_record
from dq_assets.scoring.issues import score_scan
from dq_assets.services.inputs import load_rules, load_sources

KEY_COLUMNS = ("source_table", "field_name")
RULE_COLUMNS = ("row", *KEY_COLUMNS, "rule_type", "constraint", "filter", "severity_weight", "problem")
SOURCE_COLUMNS = ("source_name", "expected_row_floor", "last_checked_at", "owner", "row_limit")
SAMPLE_COLUMNS = ("record_id", *KEY_COLUMNS, "field_value")
CHANGES_SHOWN = (Change.OPENED, Change.WORSENED, Change.REOPENED, Change.RESOLVED, Change.RETIRED, Change.BAD_LOAD)
AFTER_DELIVERY = 10


class ScanConfig(dg.Config):
    tables: list[str] = Field(default=[], description="Only these tables. Empty for all.")
    # Dagster would take an enum's names. Run config has always held these, its values.
    trigger_type: Literal["schedule", "import_event", "manual", "recheck"] = Field(
        default="manual", description="Set by the schedule and the sensors."
    )
    full: bool = Field(default=False, description="Judge every row, also those that have not changed.")


class IncidentsConfig(dg.Config):
    baseline: bool = Field(default=False, description="Open what is new as muted, until it gets worse.")


def import_lock(tables: Sequence[str]) -> str:
    """The lock that an import's run holds. A table is in one such run at a time, so the first names the run."""
    return f"import-{digest(sorted(tables)[:1])}"


def _problems(provenance: Provenance) -> list[str]:
    return [*provenance.notices, *(fault.message for fault in provenance.faults)]


def ruleset(dq_workspace: WorkspaceResource) -> Events[Ruleset]:
    """One row for each active rule in the analyst's sheet. The last good copy, when the sheet cannot be read."""
    with plain_failures():
        found = load_rules(dq_workspace.workspace)
    broken = [rule.problem for rule in found.rules if rule.problem]
    rows = frame(map(vars, found.rules), RULE_COLUMNS)
    yield dg.Output(found, metadata={**describe(rows, "rules"), "unreadable_rows": len(broken)})
    yield check_result("readable", _problems(found.provenance) + broken)


def source_metadata(dq_workspace: WorkspaceResource) -> Events[SourceList]:
    """One row for each source in Airtable's `ActiveSources` view. Those of a `Sources` tab come with the rules."""
    with plain_failures():
        found = load_sources(dq_workspace.workspace)
    yield dg.Output(found, metadata=describe(frame(map(vars, found.sources), SOURCE_COLUMNS), "sources"))
    yield check_result("readable", _problems(found.provenance))


def raw_records(
    context: dg.AssetExecutionContext,
    config: ScanConfig,
    dq_workspace: WorkspaceResource,
    ruleset: Ruleset,
    source_metadata: SourceList,
) -> Events[Scan]:
    """What PostgreSQL answered: one exact measurement for each rule, and a capped sample of the flagged records."""
    workspace = dq_workspace.workspace
    request = CheckRequest(tuple(config.tables), TriggerType(config.trigger_type), is_full=config.full)
    with plain_failures():
        if request.trigger_type is TriggerType.IMPORT:
            dq_workspace.hold(import_lock(request.tables))
        dq_workspace.take_scan_slot()
        workers = workers_if_any(workspace, context, dq_workspace.names)
        scan = scan_tables(workspace, ruleset, source_metadata, request, delegate=workers)

    samples = (
        {**asdict(sample), "source_table": each.key.source_table, "field_name": each.key.field_name}
        for each in scan.measurements
        for sample in each.samples
    )
    metadata = {
        **findings.scope(scan.only_tables),
        **findings.measurements_metadata(list(map(result_record, scan.measurements))),
        "flagged_records": table(frame(samples, SAMPLE_COLUMNS)),
        "rows_scanned": sum(each.row_count for each in scan.tables),
        "trigger_type": scan.trigger.trigger_type.value,
        "fired_at": iso(scan.started_at),
    }
    errors = [each.message for each in scan.measurements if each.status is Status.ERROR]
    yield dg.Output(scan, metadata=metadata)
    yield check_result("every_rule_ran", errors if scan.measurements else [each.message for each in scan.faults])


def tables_were_read(raw_records: Scan) -> Iterator[dg.AssetCheckResult]:
    """At least one table could be read. If none could, this fails the run, once the incident has been delivered."""
    yield check_result("tables_were_read", reasons := nothing_read(raw_records), ERROR)
    fail_for(reasons)


def nothing_read(scan: Scan) -> list[str]:
    """Why the scan could read no table. Empty if it read one, or if its tables are only missing."""
    return [] if scan.tables else [each.message for each in scan.faults if each.key.error_type == CHECK_ERROR]


def scored_issues(dq_workspace: WorkspaceResource, raw_records: Scan) -> Events[ScoredScan]:
    """One row for each problem found, scored from 1 to 100, the worst first. The counts are of all tables."""
    scored = score_scan(raw_records, dq_workspace.settings)
    with plain_failures():
        standing = findings.standing_issues(dq_workspace.workspace, scored)
    metadata = {**findings.scope(raw_records.only_tables), **findings.issues_metadata(scored.issues, standing)}
    yield dg.Output(scored, metadata=metadata)
    yield findings.nothing_critical(standing)


def incidents(
    context: dg.AssetExecutionContext,
    config: IncidentsConfig,
    dq_workspace: WorkspaceResource,
    scored_issues: ScoredScan,
) -> Events[pd.DataFrame]:
    """One row for each unresolved problem in the ledger, however many runs have seen it. A scan is applied once."""
    workspace, names, scan = dq_workspace.workspace, dq_workspace.names, scored_issues.scan
    with plain_failures():
        # Recording may scan a table again, and this step may run without `raw_records`.
        dq_workspace.take_scan_slot()
        updates = record(workspace, scored_issues, is_baseline=config.baseline, run_id=context.run.run_id)
    dq_workspace.release_scan_slot()
    note_watched_tables(workspace)
    forget_old_runs(context.instance, workspace.settings, names)

    tables = {each.key.source_table for each in scan.measurements}
    yield from watched_events(workspace, names, tables, scan.by_table)
    rows = findings.incident_rows(workspace)
    changes = Counter(event.change for update in updates or () for event in update.events)
    metadata = {
        **describe(rows, "incidents"),
        **{change.value: changes[change] for change in CHANGES_SHOWN},
        "scan_was_applied_before": updates is None,
    }
    yield dg.Output(rows, metadata=metadata)


def table_slas(dq_workspace: WorkspaceResource) -> dg.Output[pd.DataFrame]:
    """One row for each table checked today: PASS or FAIL by dimension, the rates, and 30-day availability."""
    with plain_failures():
        rows, metadata = findings.todays_slas(dq_workspace.workspace)
    return dg.Output(rows, metadata=metadata)


def checking_definitions(names: Names) -> dg.Definitions:
    assets = [
        declare(names, ruleset, {"googlesheets", "csv"}, checks={"readable": "The sheet and its rows could be read."}),
        declare(names, source_metadata, {"airtable"}, checks={"readable": "The sources could be read."}),
        declare(
            names,
            raw_records,
            {"postgres"},
            inputs=["ruleset", "source_metadata"],
            checks={"every_rule_ran": "No rule was left unchecked."},
        ),
        declare(
            names,
            scored_issues,
            {"python"},
            inputs=["raw_records"],
            checks={"nothing_critical": "No table has a Critical issue, whether or not this scan read it."},
        ),
        declare(names, incidents, {"sqlite", "postgres"}, inputs=["scored_issues"]),
        declare(names, table_slas, {"pandas"}, after=["incidents"]),
    ]
    scan = names.key("raw_records")
    last_step = dg.multi_asset_check(
        name=names.of("tables_were_read"),
        specs=[dg.AssetCheckSpec("tables_were_read", asset=scan, description=tables_were_read.__doc__)],
        ins={"raw_records": dg.AssetIn(key=scan)},
        op_tags=in_turn(AFTER_DELIVERY),
    )
    return dg.Definitions(assets=assets, asset_checks=[last_step(tables_were_read)])
