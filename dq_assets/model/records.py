"""The flat, JSON-ready form of each value, under the names that commands, assets and the API all show."""

from dataclasses import asdict
from datetime import UTC, datetime
from typing import Any

from dq_assets.model import Cause, Issue, Key, Load, Measurement

Record = dict[str, Any]


def iso(moment: datetime | None) -> str | None:
    return moment.astimezone(UTC).isoformat(timespec="seconds") if moment else None


def _names(key: Key) -> Record:
    return {"source_table": key.source_table, "field_name": key.field_name}


def load_record(load: Load | None) -> Record | None:
    if load is None:
        return None
    return {
        "since": iso(load.since),
        "until": iso(load.until),
        "basis": load.basis.value,
        "checked_row_count": load.checked_row_count,
        "affected_row_count": load.affected_row_count,
        "usual_share": load.usual_share,
        "is_bad": load.is_bad,
        "imports": [asdict(each) for each in load.imports],
    }


def _cause_record(cause: Cause) -> Record:
    return {
        "where": dict(cause.where),
        "affected_row_count": cause.affected_row_count,
        "checked_row_count": cause.checked_row_count,
    }


def shareable_cause_record(cause: Cause) -> Record:
    """For another service. A value that may not be shared is null."""
    where = {column: value if column in cause.shareable_columns else None for column, value in cause.where.items()}
    return _cause_record(cause) | {"where": where}


def _load_and_causes(found: Issue | Measurement) -> Record:
    return {
        "load": load_record(found.load),
        "causes": [_cause_record(cause) for cause in found.causes],
        "accepted_row_count": found.accepted_row_count,
    }


def result_record(measurement: Measurement) -> Record:
    return {
        "row": measurement.rule.row,
        **_names(measurement.key),
        "rule_type": measurement.key.error_type,
        "status": measurement.status.value,
        "checked_row_count": measurement.checked_row_count,
        "affected_row_count": measurement.affected_row_count,
        "message": measurement.message,
        "failing_rows_sql": measurement.failing_rows_sql,
        **_load_and_causes(measurement),
        **measurement.details,
    }


def issue_record(issue: Issue) -> Record:
    return {
        **_names(issue.key),
        "error_type": issue.key.error_type,
        "affected_row_count": issue.affected_row_count,
        "severity": issue.severity.value,
        "severity_score": issue.severity_score,
        "sample_record_id": issue.sample_record_id,
        "detected_at": iso(issue.detected_at),
        "filter": issue.key.filter,
        "variant": issue.key.variant,
        "checked_row_count": issue.checked_row_count,
        "message": issue.message,
        "score_reason": issue.score_reason,
        "owner": issue.owner,
        "sheet_rows": list(issue.sheet_rows),
        "samples": [asdict(sample) for sample in issue.samples],
        "failing_rows_sql": issue.failing_rows_sql,
        **_load_and_causes(issue),
        **issue.details,
    }
