"""The one parser of rules. A row that cannot be read becomes a rule with a problem, and stops no other."""

import re
from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import partial
from typing import Any

from dq_assets.model import Rule
from dq_assets.model.errors import DqError
from dq_assets.rules import cells
from dq_assets.rules.grid import Grid, Layout, Record, read_records
from dq_assets.rules.types import type_named

LONGEST_CELL = 50_000
FORMULA_ERROR = re.compile(r"#(REF!|NAME\?|VALUE!|DIV/0!|NUM!|ERROR!|N/A$)")

LAYOUT = Layout(
    synonyms={
        "source_table": ("table", "table_name"),
        "field_name": ("field", "column", "column_name"),
        "rule_type": ("rule", "type", "check"),
        "constraint": ("constraints",),
        "threshold": ("tolerance",),
        "severity_weight": ("weight",),
        "filter": ("where",),
        "min_severity": (),
        "owner": (),
        "active": ("enabled", "is_active"),
        "share_values": (),
        "notes": ("note",),
    },
    required=("source_table", "field_name", "rule_type"),
)


def parse_rules(grid: Grid) -> tuple[Rule, ...]:
    """The active rules, in sheet order."""
    found = read_records(grid, LAYOUT)
    rules = tuple(
        _rule(record, found.column_letters, grid.decimal_comma)
        for record in found.records
        # A row of unticked boxes, or with only a note, is not a rule.
        if any(record.cells.get(column) for column in (*LAYOUT.required, "constraint"))
        and record.cells.get("active", "").casefold() not in cells.NO
    )
    personal = {rule.source_table.rpartition(".")[2].strip('"').casefold() for rule in rules if rule.rule_type == "pii"}
    return tuple(replace(rule, share_values=False) if _may_show(rule, personal) else rule for rule in rules)


def _may_show(rule: Rule, tables: set[str]) -> bool:
    """Whether it could share any column of these tables. A row rule's samples are withheld column by column."""
    if not rule.share_values or rule.problem or not type_named(rule.rule_type).samples_any_column:
        return False
    return any(table in f"{rule.source_table} {rule.constraint}".casefold() for table in tables)


def _rule(record: Record, letters: Mapping[str, str], decimal_comma: bool) -> Rule:
    typed = dict.fromkeys(LAYOUT.synonyms, "") | dict(record.cells)
    if "constraint" not in letters and "threshold" in letters and not cells.is_tolerance(typed["threshold"]):
        typed["constraint"], typed["threshold"] = typed["threshold"], ""
        letters = {**letters, "constraint": letters["threshold"]}

    problems = [(column, problem) for column, text in typed.items() if (problem := _unusable(column, text))]
    if record.overflows:
        problems.insert(0, ("constraint", "The row is longer than the header. Quote a cell that holds a separator."))

    readers: dict[str, tuple[str, Callable[[str], Any]]] = {
        "rule_type": ("rule_type", lambda text: type_named(text).name),
        "tolerance": ("threshold", partial(cells.read_tolerance, decimal_comma=decimal_comma)),
        "severity_weight": ("severity_weight", cells.read_weight),
        "min_severity": ("min_severity", cells.read_severity),
        "share_values": ("share_values", partial(cells.read_flag, default=False)),
        "active": ("active", partial(cells.read_flag, default=True)),
    }
    texts = ("source_table", "field_name", "rule_type", "constraint", "filter", "owner", "notes")
    values: dict[str, Any] = {column: typed[column][:LONGEST_CELL] for column in texts}
    for attribute, (column, read) in readers.items():
        try:
            values[attribute] = read(typed[column])
        except DqError as error:
            problems.append((column, str(error)))
    values.pop("active", None)

    rule = Rule(**values, row=record.row, column_letters=letters, decimal_comma=decimal_comma)
    return replace(rule, problem=rule.blame(*problems[0])) if problems else rule


def _unusable(column: str, text: str) -> str | None:
    if column == "source_table" and not text:
        return "The table's name is missing."
    if column in ("notes", "owner"):
        return None
    if len(text) > LONGEST_CELL:
        return f"The cell is longer than {LONGEST_CELL:,} characters."
    if FORMULA_ERROR.match(text):
        return "The cell holds a broken formula. To start a cell with =, + or -, type an apostrophe first."
    return None
