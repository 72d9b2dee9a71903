"""Fails when a column was dropped, added or retyped since the last accepted schema."""

from dq_assets.model import Memory
from dq_assets.model.errors import CellError
from dq_assets.model.wording import count_of, shorten
from dq_assets.rules.check import Evidence, Judgement, RuleType, TableCheck, Target

ADDED_SCORE, BREAKING_SCORE = 50, 70
DROPPED = ""


def build(target: Target) -> TableCheck:
    target.field_name = ""
    target.refuse_constraint()
    target.refuse_threshold()
    if target.rule.filter:
        raise CellError("filter", "A schema rule reads no rows, so it takes no filter. Leave it blank.")
    columns = {column.name: column.declared_type for column in target.table.columns}
    size = count_of(len(columns), "column")

    def judge(evidence: Evidence) -> Judgement:
        memory = evidence.memory
        known = {name: kind for name, kind in {**memory.baseline, **memory.accepted}.items() if kind != DROPPED}
        if not known:
            message = f"{size}, and no earlier schema to compare with. The first run that is stored records one."
            return Judgement(False, message, 0, 0, ADDED_SCORE, memory=Memory(columns), is_judged=False)
        changed = {name: columns.get(name, DROPPED) for name in known | columns if known.get(name) != columns.get(name)}
        changes = "; ".join(_words(name, known.get(name), kind) for name, kind in changed.items())
        return Judgement(
            bool(changed),
            f"{size}, and {count_of(len(changed), 'change')} since the accepted schema: {shorten(changes, 600)}."
            if changed
            else f"{size}, as accepted.",
            checked_row_count=len(known | columns),
            affected_row_count=len(changed),
            base_score=BREAKING_SCORE if changed.keys() & known.keys() else ADDED_SCORE,
            memory=Memory(known, changed),
        )

    return TableCheck("the columns must stay as they were last accepted", judge)


def _words(name: str, before: str | None, now: str) -> str:
    if before is None:
        return f"{name} ({now}) was added"
    return f"{name} ({before}) was dropped" if now == DROPPED else f"{name} was retyped from {before} to {now}"


TYPE = RuleType("schema", ("schema change", "schema drift", "columns"), build, remembers=True)
