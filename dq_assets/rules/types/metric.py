"""Fails when a figure, for any group, deviates from the same day last week, or the group has vanished."""

import re
from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from datetime import date
from decimal import Decimal

from dq_assets.model import SAMPLE_SIZE, Dimension, Memory, Sample, digest, respaced
from dq_assets.model.errors import DqError
from dq_assets.model.wording import count_of, percent, quoted
from dq_assets.postgres.tables import Column, match_name
from dq_assets.rules import periods, values
from dq_assets.rules.cells import read_number, read_percentage
from dq_assets.rules.check import Evidence, Judgement, RuleType, TableCheck, Target
from dq_assets.rules.durations import DAY
from dq_assets.rules.figures import amount, change
from dq_assets.rules.periods import WEEK

SYNTAX = re.compile(
    r"(?P<figure>.+\))(?: (?:by|per) (?P<groups>.+?))?,?(?: within (?P<share>[0-9.,]+ ?%))?"
    r"(?:,? ignoring (?:below|under) (?P<floor>\S+))?",
    re.I,
)
OF_A_COLUMN = re.compile(r"(sum|avg|min|max|count) ?\( ?(distinct )?(.+?) ?\)", re.I)
BASE_SCORE = 70
GROUPS_KEPT_A_DAY = 200

Group = tuple[str | None, ...]
Figures = Mapping[date, Mapping[Group, Decimal]]


@dataclass(frozen=True)
class Move:
    """One group's figure on a day, beside last week's."""

    day: date
    group: Group
    now: Decimal | None
    before: Decimal

    @property
    def name(self) -> str:
        return f"{self.day} {digest(self.group)}"

    @property
    def label(self) -> str:
        return " / ".join("NULL" if part is None else part for part in self.group)

    @property
    def gap(self) -> Decimal:
        return abs((self.now or 0) - self.before)

    @property
    def ratio(self) -> Decimal | None:
        return (self.now or 0) / self.before if self.before else None

    def words(self, *, with_figures: bool = True) -> str:
        if self.now is None:
            return "vanished" + (f", from {amount(self.before)}" if with_figures else "")
        moved = change(float(self.now), float(self.before))
        if with_figures:
            return f"is {amount(self.now)} against {amount(self.before)} ({moved})"
        return f"moved {moved}" if self.gap else "did not move"


@dataclass(frozen=True)
class Metric:
    name: str
    sql: str
    groups: tuple[Column, ...]
    share: Decimal
    floor: Decimal

    def is_near(self, now: Decimal | None, before: Decimal | None) -> bool:
        return now is not None and before is not None and abs(now - before) <= self.share * abs(before)


def build(target: Target) -> TableCheck:
    column = target.column()
    metric = _read_metric(target)
    day_sql = values.as_day(column, target.clock)

    def figures_sql(days: list[date]) -> str:
        wanted = ", ".join(sorted({f"'{day - weeks * WEEK}'" for day in days for weeks in range(3)}))
        # Equal values can be written differently, as 1.0 and 1.00 are. A group needs the same label on every day.
        labels = "".join(
            f', min(({each.comparable})::text COLLATE "C") OVER (PARTITION BY {each.comparable})'
            for each in metric.groups
        )
        keys = "".join(f", {each.comparable}" for each in metric.groups)
        return (
            f"SELECT {day_sql}, ({metric.sql})::numeric{labels} FROM {target.filtered_table} "
            f"AND {day_sql} IN ({wanted}) GROUP BY 1{keys}"
        )

    def judge(evidence: Evidence) -> Judgement:
        days = periods.days_to_judge(evidence.memory, target.clock)
        figures: dict[date, dict[Group, Decimal]] = defaultdict(dict)
        for day, figure, *group in evidence.query(figures_sql(days)):
            if figure is not None and figure.is_finite():
                figures[day][tuple(group)] = figure
        return _judge(days, figures, evidence.memory, metric, target)

    by = f" by {', '.join(each.name for each in metric.groups)}" if metric.groups else ""
    description = f"{metric.name}{by} must be within {percent(float(metric.share), 1)} of the same day last week"
    return TableCheck(description, judge, (figures_sql([target.clock.today]),))


def _read_metric(target: Target) -> Metric:
    match = SYNTAX.fullmatch(respaced(target.rule.constraint))
    if match is None or not match["share"]:
        raise DqError("Write a figure and its margin, as in sum(cost) by brand, channel within 30% ignoring below 10.")
    share = read_percentage(match["share"])
    plain = OF_A_COLUMN.fullmatch(match["figure"])
    function = plain[1].lower() if plain else ""
    if plain and plain[3] == "*":
        sql = f"{function}(*)"
    elif plain and (re.fullmatch(r"\w+", plain[3]) or match_name(plain[3], target.table.by_name)):
        column = target.table.column(plain[3])
        try:
            value = column.comparable if function == "count" else values.as_number(column)
        except DqError as error:
            raise DqError(str(error)) from None
        sql = f"{function}({plain[2] or ''}{value})"
    else:
        sql = target.condition(match["figure"]).sql
    return Metric(
        name=match["figure"],
        sql=sql,
        groups=target.table.column_list(match["groups"]) if match["groups"] else (),
        share=Decimal(share.numerator) / share.denominator,
        floor=read_number(match["floor"], target.rule.decimal_comma) if match["floor"] else Decimal(0),
    )


def _judge(days: list[date], figures: Figures, memory: Memory, metric: Metric, target: Target) -> Judgement:
    failing: dict[str, str] = {}
    off: dict[date, list[Move]] = {}
    compared = {day: list(_moves(day, figures, metric)) for day in days}
    for day, moves in compared.items():
        odd = [move for move in moves if not _is_explained(move, figures, memory, metric)]
        if day.isoformat() not in memory.accepted and target.rule.tolerance.is_exceeded(len(odd), len(moves)):
            off[day] = sorted(odd, key=lambda move: (-move.gap, move.label))
            failing[day.isoformat()] = ""
            failing |= {move.name: str(move.ratio) for move in off[day][:GROUPS_KEPT_A_DAY] if move.before}
    kept = Memory(failing=failing, accepted=periods.recent(memory.accepted, target.clock), last_day=days[-1])

    day = max(off, default=days[-1])
    checked, margin = sum(map(len, compared.values())), percent(float(metric.share), 1)
    if not compared[day]:
        message = f"Too little history to judge: {day - WEEK} has no {metric.name} to compare {day} with."
        return Judgement(False, message, checked, 0, BASE_SCORE, memory=kept, is_judged=False)
    lead = off[day][0] if off else max(compared[day], key=lambda move: move.gap)
    shares = target.rule.share_values
    found = lead.words(with_figures=shares)
    if metric.groups:
        found = (
            f"is off in {len(off.get(day, ())):,} of {count_of(len(compared[day]), 'group')}. "
            f"The one that moved most{f', {quoted(lead.label)},' if shares else ''} {found}"
        )
    message = f"{metric.name} on {day} {found}; expected within {margin} of {day - WEEK}."
    if day.isoformat() in memory.accepted:
        message += " That was accepted."
    moves = [move for each in sorted(off, reverse=True) for move in off[each]]
    samples = tuple(
        Sample(None, f"{move.day} {move.label or metric.name} {move.words()}") for move in moves[:SAMPLE_SIZE]
    )
    message += periods.more_days(max(len(off) - 1, 0))
    return Judgement(bool(off), message, checked, len(moves), BASE_SCORE, samples, memory=kept)


def _moves(day: date, figures: Figures, metric: Metric) -> Iterator[Move]:
    for group, before in figures[day - WEEK].items():
        now = figures[day].get(group)
        if max(abs(before), abs(now or Decimal(0))) >= metric.floor:
            yield Move(day, group, now, before)


def _is_explained(move: Move, figures: Figures, memory: Memory, metric: Metric) -> bool:
    """Whether a move is within the margin, undoes last week's fault, or continues a change that was accepted."""
    if metric.is_near(move.now, move.before):
        return True
    last_week = (move.day - WEEK).isoformat()
    was_off = last_week in memory.failing or last_week in memory.accepted
    if was_off and metric.is_near(move.now, figures[move.day - 2 * WEEK].get(move.group)):
        return True
    group = digest(move.group)
    earlier = (memory.accepted.get(f"{move.day - back * DAY} {group}") for back in range(1, 7))
    return bool(figures[move.day]) and any(metric.is_near(move.ratio, Decimal(ratio)) for ratio in earlier if ratio)


def _variant(constraint: str) -> str:
    """Identifies the incident by the figure and its grouping, so that editing only the margin keeps it."""
    match = SYNTAX.fullmatch(respaced(constraint))
    return " by ".join(filter(None, (match["figure"], match["groups"]))) if match else respaced(constraint)


TYPE = RuleType(
    "metric",
    ("kpi", "metric change"),
    build,
    Dimension.CONSISTENCY,
    remembers=True,
    variant=_variant,
)
