"""A row is affected when a SQL condition is false. Rows for which it is unknown are not checked."""

from dq_assets.model.wording import one_line
from dq_assets.rules.check import RowCheck, RuleType, Target


def build(target: Target) -> RowCheck:
    target.label()
    condition = target.condition(target.rule.constraint)
    # PostgreSQL reorders the parts of an AND, and a filter such as `qty <> 0` may be there to prevent an error.
    holds = f"(CASE WHEN {target.filter} THEN {condition.sql} END)" if target.filter else condition.sql
    description = f"{one_line(target.rule.constraint)} must hold"
    return RowCheck(description, f"{holds} IS NOT NULL", f"{holds} IS FALSE", shown=condition.columns)


TYPE = RuleType("expression", ("condition", "custom", "expression is true"), build)
