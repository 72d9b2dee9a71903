"""Measures a rule that judges a figure of the whole table."""

from collections.abc import Mapping, Sequence
from functools import partial
from typing import Any

from dq_assets.model import Measurement, Memory, Status, memory_name
from dq_assets.postgres.session import Snapshot
from dq_assets.rules.check import Evidence, TableCheck
from dq_assets.scan.plan import Step


def measure_table_rule(step: Step, table_rows: int, memories: Mapping[str, Memory], snapshot: Snapshot) -> Measurement:
    assert isinstance(step.check, TableCheck)
    memory = memories.get(memory_name(step.key, step.target.rule), Memory())
    query = partial(snapshot.query, has_free_sql=step.target.has_free_sql)

    def aggregate(figures: Sequence[str], where: str = "true", group_by: Sequence[str] = ()) -> list[tuple[Any, ...]]:
        grouping = f" GROUP BY {', '.join(str(at + 1) for at in range(len(group_by)))}" if group_by else ""
        return query(
            f"SELECT {', '.join([*group_by, *figures])} FROM {step.target.filtered_table} AND {where}{grouping}"
        )

    judgement = step.check.judge(Evidence(query, aggregate, table_rows, memory))
    return step.measurement(
        Status.FAIL if judgement.is_failure else Status.PASS if judgement.is_judged else Status.UNJUDGED,
        judgement.message,
        checked_row_count=judgement.checked_row_count,
        affected_row_count=judgement.affected_row_count,
        base_score=judgement.base_score,
        samples=judgement.samples if judgement.is_failure and not step.shows_personal_data else (),
        figure=judgement.figure,
        due_at=judgement.due_at,
        memory=judgement.memory,
        details=judgement.details,
        is_fading=judgement.is_fading,
    )
