"""Restates a rule on a field inside a document as an `expression` rule, which is labelled with the field's path."""

from dataclasses import replace

from dq_assets.postgres.quoting import literal
from dq_assets.rules.cells import read_list
from dq_assets.rules.ranges import read_range
from dq_assets.rules.types.format import FORMATS
from dq_assets.rules.values import NUMBER
from dq_assets.suggest.documents import EACH, Inner
from dq_assets.suggest.draft import Draft


def as_expression(draft: Draft, field: Inner) -> Draft:
    if draft.rule_type == "expression":
        return draft
    if EACH not in field.path:
        condition = _condition(draft, field.sql)
    else:
        path = "$" + "".join("[*]" if key == EACH else f'."{key}"' for key in field.path)
        elements = f"jsonb_path_query(to_jsonb({field.parent.sql}), {literal(path)}) AS dq_element"
        is_right = _condition(draft, "(dq_element #>> '{}')")
        condition = f"NOT EXISTS (SELECT FROM {elements} WHERE NOT ({is_right}))"
    return replace(draft, rule_type="expression", constraint=condition)


def _condition(draft: Draft, text: str) -> str:
    if draft.rule_type == "blank":
        absent = ", ".join(map(literal, ("", *read_list(draft.constraint))))
        return f"lower(trim(coalesce({text}, ''))) NOT IN ({absent})"
    if draft.rule_type == "accepted_values":
        return f"{text} IN ({', '.join(map(literal, read_list(draft.constraint)))})"
    if draft.rule_type == "out_of_range":
        tests = " AND ".join(f"{text}::numeric {each.operator} {each.text}" for each in read_range(draft.constraint))
        return f"CASE WHEN {text} ~ {literal(f'^{NUMBER}$')} THEN {tests} END"
    pattern = f"^{FORMATS[draft.constraint][1]}$" if draft.constraint in FORMATS else draft.constraint
    return f"{text} ~ {literal(pattern)}"
