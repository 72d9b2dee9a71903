"""Fails when a report and its benchmark differ, a key is on one side only, or a closed period has been restated."""

import json
import re
from collections import Counter
from dataclasses import dataclass
from datetime import UTC, date, datetime, timedelta
from decimal import Decimal
from fractions import Fraction
from zoneinfo import ZoneInfo

from dq_assets.model import SAMPLE_SIZE, Dimension, Memory, Sample, Tolerance, digest
from dq_assets.model.errors import CellError, DqError
from dq_assets.model.wording import count_of, percent
from dq_assets.postgres.guard import split_queries
from dq_assets.rules.cells import find_moment
from dq_assets.rules.check import Evidence, Judgement, RuleType, TableCheck, Target
from dq_assets.rules.closed_periods import Key, current_period_start, period_starts
from dq_assets.rules.durations import DAY, describe
from dq_assets.rules.figures import amount
from dq_assets.rules.types.sql import without_time_limit

BASE_SCORE = 70
MOST_KEYS = 20_000
MIDNIGHT = re.compile(r"(?<=^[0-9]{4}-[0-9]{2}-[0-9]{2})T00:00:00([+-][0-9:]+)?$")
# Floats summed in another order differ in their last digits.
ROUNDING = Decimal("1e-12")
# Floats that should cancel out leave a tiny figure with many digits: 0.1 + 0.2 - 0.3 is 5.551115123125783e-17.
LARGEST_RESIDUE, FEWEST_RESIDUE_DIGITS = Decimal("1e-9"), 13
DIFFERENT, ONE_SIDED, RESTATED = "beyond the threshold", "on one side only", "changed after the period closed"
EPOCH, MICROSECOND, SECOND = datetime(1970, 1, 1, tzinfo=UTC), timedelta.resolution, timedelta(seconds=1)
MOMENT = re.compile(r"[0-9]{4}-[0-9]{2}-[0-9]{2}(T.*)?")


@dataclass(frozen=True)
class Side:
    key_names: list[str]
    figures: dict[Key, Decimal | date]


@dataclass(frozen=True)
class Scale:
    """What the figures are. Dates and times are compared as whole microseconds since 1970."""

    tolerance: Tolerance
    unit: timedelta | None
    """A day for dates, a second for times, and None for numbers."""
    zone: ZoneInfo

    def number(self, figure: Decimal | date | None) -> Decimal | None:
        if not isinstance(figure, date):
            return figure
        moment = figure if isinstance(figure, datetime) else datetime.combine(figure, datetime.min.time())
        # In UTC, every day between two dates is equally long.
        zone = UTC if self.unit == DAY else moment.tzinfo or self.zone
        return Decimal((moment.replace(tzinfo=zone) - EPOCH) // MICROSECOND)

    def words(self, pair: "Pair") -> str:
        return f"report {self._figure_words(pair.report)}, benchmark {self._figure_words(pair.benchmark)}"

    def gap_words(self, gap: Fraction) -> str:
        if self.unit is None:
            return _in_full(gap)
        seconds = gap / (SECOND // MICROSECOND)
        is_round = 0 < seconds < timedelta.max.days and seconds % 3600 == 0
        return describe(int(seconds) * SECOND) if is_round else f"{_in_full(seconds)} s"

    def _figure_words(self, figure: Decimal | None) -> str:
        if figure is None or self.unit is None:
            return "nothing" if figure is None else amount(figure)
        try:
            moment = EPOCH + int(figure) * MICROSECOND
            return str(moment.date() if self.unit == DAY else moment.astimezone(self.zone))
        except OverflowError:
            return "a time at the end of the calendar"


@dataclass(frozen=True)
class Pair:
    """The two figures of one key. A side that lacks the key has None."""

    report: Decimal | None
    benchmark: Decimal | None

    @classmethod
    def read(cls, text: str) -> "Pair":
        return cls(*(None if part == "None" else Decimal(part) for part in text.split()))

    def __str__(self) -> str:
        return f"{self.report} {self.benchmark}"

    @property
    def gap(self) -> Decimal:
        return abs((self.report or Decimal(0)) - (self.benchmark or 0))

    def is_like(self, other: "Pair") -> bool:
        return _is_same(self.report, other.report) and _is_same(self.benchmark, other.benchmark)

    def problem(self, tolerance: Tolerance) -> str | None:
        if self.report is None or self.benchmark is None:
            return None if self.report is self.benchmark else ONE_SIDED
        allowed = tolerance.amount * (abs(Fraction(self.benchmark)) if tolerance.is_share else 1)
        return DIFFERENT if Fraction(self.gap - _float_noise(self.report, self.benchmark)) > allowed else None


@dataclass(frozen=True)
class Finding:
    problem: str
    pair: Pair
    words: str
    """Names the key and its figures. Those are row values, so a message has them only with `share_values`."""


def build(target: Target) -> TableCheck:
    target.label()
    both, seconds = without_time_limit(target.rule.constraint)
    if seconds and target.rule.tolerance.amount:
        raise CellError("threshold", "The constraint already says how far the times may differ. Leave this blank.")
    typed = split_queries(both)
    if len(typed) != 2:
        raise DqError("Write two queries, the report's and then the benchmark's, as in SELECT … vs SELECT ….")
    queries = target.selects(*typed)

    def judge(evidence: Evidence) -> Judgement:
        report, benchmark = (
            _side(name, sql, evidence) for name, sql in zip(("report", "benchmark"), queries, strict=True)
        )
        if report.figures and benchmark.figures and len(report.key_names) != len(benchmark.key_names):
            raise DqError("The two queries must have the same number of columns: the key, then one figure.")
        return _judge(report, benchmark, _scale(report, benchmark, seconds, target), evidence.memory, target)

    return TableCheck(
        f"{target.field_name or 'the report'} must agree with its benchmark",
        judge,
        queries,
        why_no_groups="A reconcile rule already judges each key: select the column in both queries, before the figure.",
    )


def _scale(report: Side, benchmark: Side, seconds: float | None, target: Target) -> Scale:
    kinds = {type(figure) for side in (report, benchmark) for figure in side.figures.values()}
    tolerance, zone = target.rule.tolerance, target.clock.timezone
    if kinds <= {Decimal}:
        if kinds and seconds:
            raise DqError("A gap such as within 5m is for times, and these figures are numbers. Use the threshold.")
        return Scale(tolerance, None, zone)
    if Decimal in kinds:
        raise DqError("The two queries must both end in a number, or both in a date or time.")
    if tolerance.is_share:
        raise CellError("threshold", "A time has no share. Write days for dates, or seconds for times.")
    unit = SECOND if datetime in kinds else DAY
    allowed = Fraction(seconds * SECOND // MICROSECOND) if seconds else tolerance.amount * (unit // MICROSECOND)
    return Scale(Tolerance(allowed), unit, zone)


def _side(name: str, sql: str, evidence: Evidence) -> Side:
    # Keys are read as JSON so that the sides may differ in type: a date matches its midnight, and 1 matches 1.0.
    rows = evidence.query(f"SELECT row_to_json(dq_side.*)::text FROM ({sql}) AS dq_side LIMIT {MOST_KEYS + 1}")
    if len(rows) > MOST_KEYS:
        raise DqError(f"The {name} has more than {MOST_KEYS:,} keys. Group it further, or compare in a sql rule.")
    figures: dict[Key, Decimal | date] = {}
    names, seen = [], set()
    for (text,) in rows:
        *cells, (_, figure) = json.loads(text, object_pairs_hook=list, parse_float=Decimal, parse_int=Decimal) or [
            ("", "")
        ]
        names, key = [each for each, _ in cells], tuple(_key_part(value) for _, value in cells)
        if key in seen:
            raise DqError(f"The {name} has more than one row for a key. Group it by all its columns but the last.")
        seen.add(key)
        if isinstance(figure, Decimal):
            figures[key] = figure
        elif isinstance(figure, str) and MOMENT.fullmatch(figure) and (moment := find_moment(figure)):
            figures[key] = moment
        elif figure is not None:
            raise DqError(
                f"The last column of the {name} must be a finite number, date or time. "
                "Cast money or text with ::numeric."
            )
    return Side(names, figures)


def _key_part(value: object) -> str | None:
    if isinstance(value, Decimal):
        return f"{value:f}".rstrip("0").rstrip(".") if "." in f"{value:f}" else f"{value:f}"
    return None if value is None else MIDNIGHT.sub("", str(value))


def _judge(report: Side, benchmark: Side, scale: Scale, memory: Memory, target: Target) -> Judgement:
    keys = list(report.figures | benchmark.figures)
    starts = period_starts(keys, report.key_names if report.figures else benchmark.key_names)
    open_from = current_period_start(starts.values(), target.clock.today)
    named = {f"{starts.get(key, '')} {digest(key)}": key for key in keys}
    # A period older than any that is left has only dropped out of a rolling window.
    oldest = min(starts.values(), default=date.min).isoformat()
    baseline = {name: text for name, text in memory.baseline.items() if name >= oldest}

    accepted, findings = {}, {}
    for name in [*named, *(name for name in baseline if name not in named)]:
        key = named.get(name)
        pair = Pair(*(None if key is None else scale.number(side.figures.get(key)) for side in (report, benchmark)))
        closed_as = Pair.read(baseline[name]) if name in baseline else pair
        problem = pair.problem(scale.tolerance) or (None if pair.is_like(closed_as) else RESTATED)
        if problem and name in memory.accepted and pair.is_like(Pair.read(memory.accepted[name])):
            accepted[name], problem = str(pair), None
        if problem:
            label = name.split()[0] if key is None else " / ".join(map(str, key)) or "total"
            was = f"; was {scale.words(closed_as)}" if problem == RESTATED else ""
            findings[name] = Finding(problem, pair, f"{label}: {scale.words(pair)}{was}")
        elif key in starts and starts[key] < open_from and not pair.problem(scale.tolerance):
            baseline[name] = str(pair)
        else:
            baseline.pop(name, None)

    kept = Memory(baseline, {name: str(finding.pair) for name, finding in findings.items()}, accepted)
    worst_first = sorted(findings.values(), key=lambda finding: (-finding.pair.gap, finding.words))
    checked = len(named.keys() | findings.keys())
    samples = tuple(Sample(None, finding.words) for finding in worst_first[:SAMPLE_SIZE])
    message = _message(worst_first, checked, scale, target) + (f" {len(accepted):,} accepted." if accepted else "")
    return Judgement(bool(findings), message, checked, len(findings), BASE_SCORE, samples, memory=kept)


def _message(findings: list[Finding], checked: int, scale: Scale, target: Target) -> str:
    tolerance = scale.tolerance
    allowed = percent(float(tolerance.amount), 1) if tolerance.is_share else scale.gap_words(tolerance.amount)
    if not findings:
        return f"The report agrees with its benchmark on {count_of(checked, 'key')}, to within {allowed}."
    tally = ", ".join(f"{count:,} {problem}" for problem, count in Counter(each.problem for each in findings).items())
    message = f"{len(findings):,} of {count_of(checked, 'key')} {'is' if len(findings) == 1 else 'are'} off: {tally}."
    gaps = [
        each.pair.gap / abs(each.pair.benchmark)
        for each in findings
        if each.problem == DIFFERENT and each.pair.benchmark
    ]
    if scale.unit and (apart := [each.pair.gap for each in findings if each.problem == DIFFERENT]):
        message += f" The widest gap is {scale.gap_words(Fraction(max(apart)))}; expected at most {allowed}."
    elif gaps:
        message += f" The widest gap is {percent(float(max(gaps)), 1)} of the benchmark; expected at most {allowed}."
    return message + (f" {findings[0].words}." if target.rule.share_values else "")


def _in_full(number: Fraction) -> str:
    return f"{Decimal(number.numerator) / number.denominator:,f}"


def _is_same(one: Decimal | None, other: Decimal | None) -> bool:
    if one is None or other is None:
        return one is other
    return abs(one - other) <= _float_noise(one, other)


def _float_noise(one: Decimal, other: Decimal) -> Decimal:
    """How much of the gap between two figures may come from floating-point arithmetic."""
    # Whole numbers and cents are exact, however large. Only a long fraction can be a float's.
    if all(each == each.scaleb(2).to_integral_value().scaleb(-2) for each in (one, other)):
        return Decimal(0)
    smaller, larger = sorted((abs(one), abs(other)))
    is_residue = larger < LARGEST_RESIDUE and len(larger.normalize().as_tuple().digits) >= FEWEST_RESIDUE_DIGITS
    return larger if is_residue and not smaller else ROUNDING * larger


TYPE = RuleType(
    "reconcile",
    ("reconciliation", "north star", "benchmark"),
    build,
    Dimension.CONSISTENCY,
    remembers=True,
)
