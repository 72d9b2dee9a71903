"""An asset for each watched table, `watched/<table>`, with its rules' latest results as a check.

Dagster shows lineage and checks only for what is declared, and definitions must load with no database. So each check
leaves the tables' names in a file, and the next load declares them.
"""

import json
import uuid
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path

import dagster as dg

from dq_assets.defs.declare import GROUP
from dq_assets.defs.names import WATCHED, Names
from dq_assets.defs.outcomes import check_result, evaluation, plain_failures
from dq_assets.defs.resources import WorkspaceResource
from dq_assets.defs.tables import Metadata, frame, table
from dq_assets.ledger.results import RuleResult
from dq_assets.ledger.workspace import Workspace
from dq_assets.model import Status, TableSummary
from dq_assets.model.paths import private_file
from dq_assets.model.records import Record
from dq_assets.settings import Settings

CHECK = "rules_pass"
# For all tables together. Dagster takes longer to store a rule's result than PostgreSQL takes to find it.
MOST_PASSES_SHOWN = 1000
RESULT_COLUMNS = (
    "row",
    "source_table",
    "field_name",
    "rule_type",
    "status",
    "checked_row_count",
    "affected_row_count",
    "message",
)


def _file(settings: Settings) -> Path:
    return settings.home / "watched.json"


def watched_tables(settings: Settings) -> list[str]:
    try:
        return list(json.loads(_file(settings).read_bytes()))
    except (OSError, ValueError):
        return []


def note_watched_tables(workspace: Workspace) -> None:
    tables, file = sorted(workspace.ledger.results.tables.all()), _file(workspace.settings)
    if tables != watched_tables(workspace.settings):
        draft = private_file(file.with_suffix(f".{uuid.uuid4().hex}.draft"))
        draft.write_text(json.dumps(tables))
        draft.replace(file)


def result_records(source_table: str, results: Iterable[RuleResult]) -> list[Record]:
    return [{**vars(each), "source_table": source_table} for each in results]


def watched_events(
    workspace: Workspace, names: Names, tables: Iterable[str], read: Mapping[str, TableSummary] = {}
) -> Iterator[dg.AssetMaterialization | dg.AssetCheckEvaluation]:
    """How these tables stand in the ledger, so a partial scan shows all of a table's rules too."""
    by_table = workspace.ledger.results.rules_of(tables)
    for name, results in by_table.items():
        key, check = names.key(WATCHED, name), _check(name, results, len(by_table))
        metadata: Metadata = {
            "rules_failing": sum(each.status is Status.FAIL for each in results),
            "affected_rows": sum(each.affected_row_count or 0 for each in results),
            **check.metadata,
        }
        if summary := read.get(name):
            metadata["dagster/row_count"] = summary.row_count
            metadata["dagster/column_schema"] = dg.TableSchema([dg.TableColumn(*each) for each in summary.columns])
            metadata["seconds"] = round(summary.seconds, 3)
        yield dg.AssetMaterialization(key, "Checked against its rules.", metadata)
        yield evaluation(key, check)


def _check(name: str, results: Sequence[RuleResult], table_count: int) -> dg.AssetCheckResult:
    passing = [each for each in results if each.status is Status.PASS]
    shown = [each for each in results if each.status is not Status.PASS] + passing[: MOST_PASSES_SHOWN // table_count]
    problems = [
        f"{each.field_name or name} ({each.rule_type}): {each.message}"
        for each in results
        if each.status is not Status.PASS
    ]
    is_broken = any(each.status is not Status.UNJUDGED and each.status is not Status.PASS for each in results)
    return check_result(
        CHECK,
        problems if results else ["No rule about this table has a result."],
        dg.AssetCheckSeverity.ERROR if is_broken else dg.AssetCheckSeverity.WARN,
        {"rules": table(frame(result_records(name, shown), RESULT_COLUMNS)), "rules_passing": len(passing)},
    )


def watched_definitions(settings: Settings, names: Names) -> dg.Definitions:
    # A table's name may hold characters that the name of an output may not.
    tables = {f"table_{number}": name for number, name in enumerate(watched_tables(settings))}
    if not tables:
        return dg.Definitions()
    specs = {
        output: dg.AssetSpec(
            names.key(WATCHED, name),
            deps=[names.key("raw_records")],
            description="A watched table: its size, its columns and the latest result of each of its rules.",
            group_name=names.of(GROUP),
            kinds={"postgres"},
        )
        for output, name in tables.items()
    }

    @dg.op(name=names.of("watched_results"), out={each: dg.Out(dg.Nothing, is_required=False) for each in tables})
    def latest_results(
        context: dg.OpExecutionContext, dq_workspace: WorkspaceResource
    ) -> Iterator[dg.AssetCheckResult]:
        """Reports the ledger's latest results again. To scan, materialize raw_records and what follows it."""
        chosen = {key.asset_key.path[-1]: key.asset_key for key in context.selected_asset_check_keys}
        with plain_failures():
            results = dq_workspace.workspace.ledger.results.rules_of(chosen)
        for name, key in chosen.items():
            yield _check(name, results[name], len(chosen))._replace(asset_key=key)

    checks = dg.AssetsDefinition(
        node_def=latest_results,
        keys_by_input_name={},
        keys_by_output_name={},
        check_specs_by_output_name={
            output: dg.AssetCheckSpec(CHECK, asset=spec.key, description="Every rule about the table passes.")
            for output, spec in specs.items()
        },
        can_subset=True,
    )
    return dg.Definitions(assets=[*specs.values(), checks])
