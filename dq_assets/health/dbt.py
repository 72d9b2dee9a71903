"""Reads the artifacts that dbt leaves in its target folder."""

from datetime import UTC, datetime, timedelta
from typing import Any

from dq_assets.health.error_lines import first_error_line
from dq_assets.health.folders import open_folder
from dq_assets.health.reading import FAILURE_BASE, Collector, Problem, Reading
from dq_assets.ledger.workspace import Workspace
from dq_assets.model import CHECK_ERROR
from dq_assets.model.errors import DqError
from dq_assets.model.records import iso
from dq_assets.model.wording import count_of
from dq_assets.rules.durations import describe
from dq_assets.scoring.score import DEFAULT_BASE

RUN_RESULTS, SOURCES, MANIFEST = "run_results.json", "sources.json", "manifest.json"
# These write run_results.json too, and mark everything as a success although nothing ran.
ONLY_COMPILE = {"generate", "docs.generate", "compile", "show"}
PASSES = {"success", "pass"}
UNDECIDED = {"skipped", "no-op", "reused"}
KINDS = {"test": "test_failed", "unit_test": "test_failed", "source": "source_stale"}
STALE = "stale_artifacts"

Json = dict[str, Any]


def read(workspace: Workspace) -> Reading:
    folder = open_folder(workspace.settings.dbt_target, workspace.timer)
    artifacts = {name: found for name in (RUN_RESULTS, SOURCES) if (found := folder.read(name)) is not None}
    if not artifacts:
        raise DqError(f"DQ_DBT_TARGET holds no {RUN_RESULTS} and no {SOURCES}. Name dbt's target folder.")
    manifest = folder.read(MANIFEST) or {}
    nodes = {name: node for part in ("nodes", "sources", "unit_tests") for name, node in manifest.get(part, {}).items()}
    reading = Reading(lists_everything=bool(nodes))
    # A run with --select says nothing of the other nodes.
    for name in nodes:
        reading.note(name, _kind(name), has_passed=False)
    for file, artifact in artifacts.items():
        _judge_age(reading, file, artifact, workspace)
        if reason := _why_nothing_ran(artifact):
            reading.problems.append(Problem(file, CHECK_ERROR, reason, base_score=DEFAULT_BASE))
        else:
            for result in artifact["results"]:
                _judge_result(reading, result, _owner(result["unique_id"], nodes))
    return reading


def _judge_age(reading: Reading, file: str, artifact: Json, workspace: Workspace) -> None:
    written = datetime.fromisoformat(artifact["metadata"]["generated_at"])
    age = workspace.now() - (written if written.tzinfo else written.replace(tzinfo=UTC))
    reading.note(file, STALE, has_passed=True)
    reading.records.append({"name": file, "type": "artifact", "generated_at": iso(workspace.now() - age)})
    if age > timedelta(hours=workspace.settings.dbt_stale_hours):
        message = f"It was written {describe(age)} ago, so dbt may have stopped running."
        reading.problems.append(Problem(file, STALE, message))


def _why_nothing_ran(artifact: Json) -> str | None:
    arguments = artifact.get("args", {})
    if (command := arguments.get("which") or arguments.get("rpc_method")) in ONLY_COMPILE:
        return f"dbt's {command} command wrote it, and that runs nothing. Give that command its own --target-path."
    return None if artifact["results"] else "It holds no result, so nothing was checked."


def _judge_result(reading: Reading, result: Json, owner: str) -> None:
    name, status = result["unique_id"], result["status"]
    error = None if status in PASSES | UNDECIDED else _describe(result)
    reading.note(name, _kind(name), has_passed=status in PASSES)
    reading.records.append(
        {
            "name": name,
            "type": name.partition(".")[0],
            "state": status,
            "owner": owner,
            "duration_seconds": round(result.get("execution_time") or 0, 2),
            "failures": result.get("failures"),
            "error": error,
        }
    )
    if error:
        reading.problems.append(
            Problem(name, _kind(name), error, owner, DEFAULT_BASE if status == "warn" else FAILURE_BASE)
        )


def _describe(result: Json) -> str:
    if (seconds := result.get("max_loaded_at_time_ago_in_s")) is not None:
        return f"Its newest row is {describe(timedelta(seconds=max(seconds, 0)))} old ({result['status']})."
    if result["unique_id"].startswith("unit_test.") and result["status"] == "fail":
        # Its message is a table of the rows that differ.
        return "The model's rows differ from those expected."
    if result["status"] in ("fail", "warn") and isinstance(result.get("failures"), int):
        return f"The test found {count_of(result['failures'], 'failure')} ({result['status']})."
    return first_error_line(str(result.get("message") or result.get("error") or "")) or f"dbt says: {result['status']}."


def _kind(name: str) -> str:
    return KINDS.get(name.partition(".")[0], "model_failed")


def _owner(name: str, nodes: dict[str, Json]) -> str:
    """From `meta`. A test without an owner has that of what it tests."""
    node = nodes.get(name, {})
    tested = [node.get("attached_node") or "", *node.get("depends_on", {}).get("nodes", ())]
    for each in (node, *(nodes.get(parent, {}) for parent in tested if _kind(name) == KINDS["test"])):
        for meta in (each.get("config", {}).get("meta"), each.get("meta"), each.get("source_meta")):
            if owner := (meta or {}).get("owner"):
                owner = owner.get("email") or owner.get("name") or "" if isinstance(owner, dict) else owner
                return ", ".join(map(str, owner)) if isinstance(owner, list) else str(owner)
    return ""


COLLECTOR = Collector("dbt", "dbt", ("dbt_target",), read)
