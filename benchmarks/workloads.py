"""What is measured: the scripts that make each database, and its rules."""

import csv
from dataclasses import dataclass, replace
from enum import Enum, auto
from pathlib import Path

HERE = Path(__file__).parent
WORK = HERE / ".work"
COLUMNS = ("source_table", "field_name", "rule_type", "constraint")

Rule = dict[str, str]


class Plan(Enum):
    """What is timed on a workload. Each is a function in `plans.py`."""

    FIRST_SCAN = auto()
    SHOP_DAYS = auto()
    ONE_LARGE_DAY = auto()
    SECOND_RUN = auto()


@dataclass(frozen=True)
class Workload:
    title: str
    scripts: tuple[str, ...]
    rules: list[Rule]
    orders: int = 0
    target: float = 3
    """How many times as fast as the fastest peer a first scan should be."""
    tables: int = 0
    plan: Plan = Plan.FIRST_SCAN
    is_reference: bool = False
    """No peer is stopped early."""
    round_trip_ms: int = 0

    def scaled(self, scale: float) -> "Workload":
        if scale == 1 or not self.orders:
            return self
        return replace(self, title=f"{self.title}, scaled by {scale:g}", orders=round(self.orders * scale))


def _read(name: str) -> list[Rule]:
    with (HERE / name).open(newline="") as file:
        return list(csv.DictReader(file))


def _rules(table: str, *cells: tuple[str, str, str]) -> list[Rule]:
    return [dict(zip(COLUMNS, (table, *each), strict=True)) for each in cells]


def _of_a_small_table(number: int, tables: int) -> list[Rule]:
    return _rules(
        f"t{number}",
        ("id", "null", ""),
        ("id", "duplicate", ""),
        ("email", "null", ""),
        ("email", "format", "^[a-z0-9]+@[a-z.]+$"),
        ("status", "accepted_values", "new|open|done"),
        ("status", "null", ""),
        ("score", "out_of_range", "0..100"),
        ("score", "expression", "score <= id"),
        ("code", "format", "^C[0-9]{4}$"),
        ("parent_id", "referential", f"t{(number + 1) % tables}.id"),
    )


def _of_three_wide_columns(table: str, number: int, groups: int) -> list[Rule]:
    amount, code, flag = f"n{number}", f"c{number}", f"f{number}"
    return _rules(
        table,
        (amount, "null", ""),
        (amount, "out_of_range", "0..1005"),
        (amount, "expression", f"{amount} + n{(number + 1) % groups} < 2000"),
        (code, "null", ""),
        (code, "format", "^[A-Z]{2}$"),
        (code, "expression", f"length({code}) = 2"),
        (flag, "null", ""),
        (flag, "accepted_values", "y|n"),
        (flag, "expression", f"{flag} = 'y' OR {amount} >= 0"),
        (f"k{number}", "out_of_range", "0..6"),
    )


def _shape(name: str, title: str) -> Workload:
    return Workload(title, (f"shapes/{name}.sql",), _read(f"shapes/{name}.csv"))


def _small_tables(tables: int, title: str) -> Workload:
    rules = [rule for number in range(tables) for rule in _of_a_small_table(number, tables)]
    return Workload(title, ("shapes/many_tables.sql",), rules, tables=tables)


def _reshaped_shop(name: str, title: str, target: float = 3) -> Workload:
    return Workload(title, ("shop.sql", f"shapes/{name}.sql"), SHOP, 2_000_000, target)


SHOP = _read("rules.csv")
WORKLOADS = {
    "small": Workload("Shop, 20,000 orders", ("shop.sql",), SHOP, 20_000, target=2.5, is_reference=True),
    "shop": Workload("Shop, 4 M orders", ("shop.sql",), SHOP, 4_000_000, 5, plan=Plan.SHOP_DAYS, is_reference=True),
    "many_tables": _small_tables(200, "200 tables, 2,000 rules"),
    "latency": replace(_small_tables(20, "20 tables, 20 ms away"), round_trip_ms=20),
    "many_rules": Workload(
        "2,000 rules on one table",
        ("shapes/many_rules.sql",),
        [rule for number in range(200) for rule in _of_three_wide_columns("wide", number, 200)],
    ),
    "keys": _shape("keys", "UUID and composite keys"),
    "long_text": _shape("long_text", "Long text"),
    "patterns": _shape("patterns", "Hard patterns"),
    "references": replace(_shape("references", "References, notes, a quarter bad"), orders=1_000_000),
    "half_bad": _reshaped_shop("half_bad", "Half the rows bad"),
    "partitions": _reshaped_shop("partitions", "Partitions"),
    "views": _reshaped_shop("views", "Views", target=1),
    "large_sheet": Workload(
        "200 tables, 20,000 rules",
        ("shapes/large_sheet.sql",),
        [
            rule
            for table in range(200)
            for number in range(10)
            for rule in _of_three_wide_columns(f"t{table}", number, 10)
        ],
        plan=Plan.SECOND_RUN,
    ),
    "huge": Workload("Shop, 40 M orders", ("shop.sql",), SHOP, 40_000_000, plan=Plan.ONE_LARGE_DAY),
}
