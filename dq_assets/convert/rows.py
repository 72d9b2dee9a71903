"""Chooses the sheet row that gives another tool's verdict, from what that tool measures and where it draws the line."""

import math
import operator
from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from decimal import Decimal
from enum import StrEnum

from dq_assets.model import DEFAULT_WEIGHT, Severity
from dq_assets.model.errors import DqError
from dq_assets.model.wording import one_line
from dq_assets.suggest.sheet import Suggestion

OPERATORS: dict[str, Callable[[Decimal, Decimal], bool]] = {
    "<=": operator.le,
    ">=": operator.ge,
    "!=": operator.ne,
    "<>": operator.ne,
    "=": operator.eq,
    "<": operator.lt,
    ">": operator.gt,
}
OPPOSITES = {"<=": ">", ">=": "<", "!=": "=", "<>": "=", "=": "!=", "<": ">=", ">": "<="}
# Our thresholds fail when they are exceeded. One that must fail when it is reached is lowered by this much.
JUST_BELOW = Decimal("1e-10")
# Excel's limit, beyond which a workbook would cut the SQL short.
LONGEST_CELL = 32_767
WARNING_WEIGHT = 1


class NotConvertible(DqError):
    """Says why no rule can give a test's verdict."""


class Level(StrEnum):
    WARNING = "warning"
    ERROR = "error"


@dataclass(frozen=True)
class Row(Suggestion):
    threshold: str = ""
    min_severity: str = ""
    owner: str = ""
    active: str = "yes"


@dataclass(frozen=True)
class Converted:
    """One test. It has a row for each of its levels, or one inactive row."""

    name: str
    rows: tuple[Row, ...]
    problem: str = ""
    is_disabled: bool = False
    """The other tool does not run it either."""


@dataclass(frozen=True)
class Cells:
    """What a rule checks. With no field, the test's name is its label."""

    rule_type: str
    field_name: str = ""
    constraint: str = ""
    filter: str = ""
    threshold: str = ""


@dataclass(frozen=True)
class Limit:
    """A test fails when its figure meets all of these comparisons, or with `is_either` any of them."""

    comparisons: tuple[tuple[str, Decimal], ...]
    is_either: bool = False

    @classmethod
    def of(cls, sign: str, number: object) -> "Limit":
        return cls(((sign, as_decimal(number)),))

    @property
    def opposite(self) -> "Limit":
        return Limit(tuple((OPPOSITES[sign], number) for sign, number in self.comparisons), not self.is_either)

    @property
    def sql(self) -> str:
        return (" OR " if self.is_either else " AND ").join(f"figure {sign} {at:f}" for sign, at in self.comparisons)

    def is_met(self, figure: Decimal) -> bool:
        return (any if self.is_either else all)(OPERATORS[sign](figure, at) for sign, at in self.comparisons)

    @property
    def ceiling(self) -> Decimal | None:
        """For a figure that is never negative: the number at or above which it fails, if it fails only there."""
        [(sign, number), *others] = self.comparisons
        is_ceiling = sign in (">", ">=") or (sign in ("!=", "<>") and number == 0)
        return number if is_ceiling and not others and not self.is_met(Decimal(0)) else None

    @property
    def tolerated_rows(self) -> int | None:
        if self.ceiling is None:
            return None
        whole = math.floor(self.ceiling)
        return whole - self.is_met(Decimal(whole))


ANY_ROW = Limit(((">", Decimal(0)),))


@dataclass(frozen=True)
class Figure:
    """A query that gives one number."""

    sql: str

    def cells(self, limit: Limit) -> Cells:
        # Soda gives no verdict on a NULL figure, such as the average of no rows. It must not count as a pass.
        return self.failing_when(f"({limit.sql}) IS NOT FALSE")

    def failing_when(self, condition: str) -> Cells:
        return Cells("sql", constraint=f"SELECT figure FROM ({self.sql}) AS measured (figure) WHERE {condition}")


@dataclass(frozen=True)
class Failures:
    """The figure is the number of rows that a query returns."""

    sql: str
    rule: Cells | None = None
    """A rule of ours that fails exactly when the query returns a row."""
    counts_alike: bool = True
    """False where the query returns a row for each key, while the rule counts each row that has the key."""

    @property
    def count(self) -> Figure:
        return Figure(f"SELECT count(*) FROM ({self.sql}) AS failures")

    def cells(self, limit: Limit) -> Cells:
        tolerated = limit.tolerated_rows
        if tolerated is None:
            return self.count.cells(limit)
        rule = self.rule if self.counts_alike or not tolerated else None
        return replace(rule or Cells("sql", constraint=self.sql), threshold=str(tolerated or ""))


@dataclass(frozen=True)
class Percentage:
    """The figure is a count, as a percentage of another."""

    part: Figure
    whole: Figure
    decimals: int | None = None
    """The other tool rounds to this many before it compares."""
    rule: Cells | None = None
    """A rule of ours whose affected and checked rows are those two counts."""

    def cells(self, limit: Limit) -> Cells:
        edge = limit.ceiling
        if self.rule and edge is not None and edge < 100:
            return replace(self.rule, threshold=f"{self._tolerated(limit, edge).normalize():f}%")
        share = f"coalesce(100.0 * ({self.part.sql}) / nullif(({self.whole.sql}), 0), 0)"
        return Figure(f"SELECT {share if self.decimals is None else f'round({share}, {self.decimals})'}").cells(limit)

    def _tolerated(self, limit: Limit, edge: Decimal) -> Decimal:
        if self.decimals is None:
            return edge - JUST_BELOW * limit.is_met(edge)
        step = Decimal(1).scaleb(-self.decimals)
        below = edge // step * step
        halfway = below - step * limit.is_met(below) + step / 2
        return halfway - JUST_BELOW * limit.is_met(as_decimal(round(float(halfway), self.decimals)))


@dataclass(frozen=True)
class RowCount:
    figure: Figure
    filter: str

    def cells(self, limit: Limit) -> Cells:
        allowed = limit.opposite
        is_range = len(allowed.comparisons) == 1 or not allowed.is_either
        if not is_range or any(sign in ("!=", "<>") or at < 0 or at % 1 for sign, at in allowed.comparisons):
            return self.figure.cells(limit)
        bounds = (f"{at:.0f}..{at:.0f}" if sign == "=" else f"{sign}{at:.0f}" for sign, at in allowed.comparisons)
        return Cells("row_count", constraint=" ".join(bounds), filter=self.filter)


Measure = Figure | Failures | Percentage | RowCount
Levels = dict[Level, Cells]


def as_decimal(number: object) -> Decimal:
    try:
        if (found := Decimal(str(number))).is_finite():
            return found
    except ArithmeticError:
        pass
    raise NotConvertible(f"{number} is not a number.")


def freshness(field_name: str, seconds: Decimal, where: str) -> Cells:
    # Never in days, which for us are days on the clock, and for dbt and Soda are 24 hours.
    unit, length = next((each for each in (("h", 3600), ("m", 60)) if seconds % each[1] == 0), ("s", 1))
    return Cells("freshness", field_name, f"{seconds / length:.0f}{unit}", where)


def converted(name: str, table: str, origin: str, build: Callable[[], Levels], owner: str = "") -> Converted:
    """Runs `build`. If the test cannot be converted, its row is inactive and says why."""
    try:
        levels = build()
        if any(len(cells.constraint) > LONGEST_CELL for cells in levels.values()):
            raise NotConvertible(f"Its SQL is longer than the {LONGEST_CELL:,} characters that a cell holds.")
    except DqError as error:
        return left_out(name, table, origin, str(error))
    if levels.get(Level.WARNING) == levels.get(Level.ERROR):
        del levels[Level.WARNING]
    return Converted(name, tuple(_rows(name, table, origin, levels, owner)))


def left_out(name: str, table: str, origin: str, problem: str, *, is_disabled: bool = False) -> Converted:
    row = Row(table, _label(name), "", "", "", notes=f"{origin} Not converted: {problem}", active="no")
    return Converted(name, (row,), problem, is_disabled)


def _rows(name: str, table: str, origin: str, levels: Levels, owner: str) -> Iterable[Row]:
    for level, cells in levels.items():
        yield Row(
            source_table=table,
            field_name=cells.field_name or ("" if cells.rule_type == "row_count" else _label(name)),
            rule_type=cells.rule_type,
            constraint=_as_text(cells.constraint) if cells.rule_type == "expression" else cells.constraint,
            filter=_as_text(cells.filter),
            threshold=cells.threshold,
            severity_weight=WARNING_WEIGHT if level is Level.WARNING else DEFAULT_WEIGHT,
            min_severity=Severity.HIGH if level is Level.ERROR else "",
            owner=_label(owner),
            notes=f"{origin} Level: {level}.",
        )


def _label(name: str) -> str:
    """A spreadsheet takes a cell that starts with one of these signs for a formula."""
    return one_line(name).lstrip("=+-@ ")


def _as_text(condition: str) -> str:
    return f"({condition})" if condition.startswith(("=", "+", "-", "@")) else condition
