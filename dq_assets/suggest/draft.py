"""A rule that a sample suggests, and how its cells are spelled so that both the parser and a spreadsheet keep them."""

from collections.abc import Iterable
from dataclasses import dataclass

from dq_assets.postgres.tables import Column

# Any more, and the rule would not describe the healthy majority.
MOST_FAILING = 0.1
TABLE_RULES = ("freshness", "volume", "drift")


@dataclass(frozen=True)
class Draft:
    columns: tuple[Column, ...]
    rule_type: str
    reason: str
    """A sentence with no value from any row."""
    constraint: str = ""
    filter: str = ""
    most_failing: float = MOST_FAILING
    """The share of failing rows, in the whole table, above which the guess was wrong."""
    needs_failure: bool = False
    """The rule is worth having only if some row fails it today."""


def name_cell(name: str) -> str:
    """SQL's quotes, which the parser drops, keep a name from being read as a formula or a comment, or trimmed."""
    is_plain = (name[0].isalpha() or name[0] in '_"') and name == name.strip()
    return name if is_plain else f'"{name}"'


def names_cell(columns: Iterable[Column]) -> str:
    return ", ".join(name_cell(column.name) for column in columns)


def list_cell(items: Iterable[str]) -> str:
    def spell(item: str) -> str:
        is_plain = item[:1].isalnum() and item == item.strip() and not set(item) & set('|",;')
        return item if is_plain else '"' + item.replace('"', '""') + '"'

    return "|".join(map(spell, items))
