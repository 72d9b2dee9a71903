"""Fails when a report and its benchmark differ, a key is on one side only, or a closed period has been restated."""

import heapq
import json
import re
from collections import Counter
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, replace
from datetime import UTC, date, datetime, timedelta
from decimal import Decimal
from fractions import Fraction
from itertools import islice
from zoneinfo import ZoneInfo

from dq_assets.model import SAMPLE_SIZE, Dimension, Memory, Sample, Tolerance, digest
from dq_assets.model.errors import CellError, DqError
from dq_assets.model.wording import count_of, percent
from dq_assets.postgres.clock import with_clock
from dq_assets.postgres.guard import guard_query
from dq_assets.rules.buckets import BUCKETS, Buckets
from dq_assets.rules.cells import find_moment
from dq_assets.rules.check import Check, Evidence, Judgement, RuleType, TableCheck, Target
from dq_assets.rules.closed_periods import Key, current_period_start, period_starts
from dq_assets.rules.crossing import Crossing, OtherDatabase, OwnDatabase, reconciled_queries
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
SIDES = ("report", "benchmark")
ROW = json.JSONDecoder(object_pairs_hook=list, parse_float=Decimal, parse_int=Decimal)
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

    @property
    def rank(self) -> tuple[Decimal, str]:
        """The worst has the lowest."""
        return -self.pair.gap, self.words


class Tally:
    """What a message needs to know of the findings, however many there are."""

    def __init__(self) -> None:
        self.counts: Counter[str] = Counter()
        self.worst: list[Finding] = []
        self.worst_of: dict[str, tuple[Decimal, str]] = {}
        """By problem, the rank of its worst finding."""
        self.widest_gap = self.widest_share = Decimal(0)

    def add(self, findings: Collection[Finding]) -> None:
        self.worst = heapq.nsmallest(SAMPLE_SIZE, [*self.worst, *findings], key=lambda each: each.rank)
        for each in findings:
            self.counts[each.problem] += 1
            self.worst_of[each.problem] = min(each.rank, self.worst_of.get(each.problem, each.rank))
            if each.problem == DIFFERENT:
                self.widest_gap = max(self.widest_gap, each.pair.gap)
                if each.pair.benchmark:
                    self.widest_share = max(self.widest_share, each.pair.gap / abs(each.pair.benchmark))


def build(target: Target) -> TableCheck:
    target.label()
    both, seconds = without_time_limit(target.rule.constraint)
    if seconds and target.rule.tolerance.amount:
        raise CellError("threshold", "The constraint already says how far the times may differ. Leave this blank.")
    typed = reconciled_queries(both, target.catalog.database, target.catalog.databases)
    if len(typed) != 2:
        raise DqError("Write two queries, the report's and then the benchmark's, as in SELECT … vs SELECT ….")
    queries = target.selects(*(text for database, text in typed if database == target.catalog.database))
    if len(queries) == 1:
        target.crossing = _crossing(typed, queries[0], seconds, target)

    def judge(evidence: Evidence) -> Judgement:
        report, benchmark = (_fetch(name, sql, evidence) for name, sql in zip(SIDES, queries, strict=True))
        scale = _scale(report, benchmark, seconds, target)
        return _judge(report, benchmark, scale, evidence.memory, target, target.rule.share_values)

    return TableCheck(
        f"{target.field_name or 'the report'} must agree with its benchmark",
        judge,
        queries,
        why_no_groups="A reconcile rule already judges each key: select the column in both queries, before the figure.",
    )


def _crossing(typed: Sequence[tuple[str, str]], own_sql: str, seconds: float | None, target: Target) -> Crossing:
    is_report_own = typed[0][0] == target.catalog.database
    database, text = typed[is_report_own]

    def complete(check: Check, own: OwnDatabase, other: OtherDatabase, is_personal: bool) -> tuple[Check, bool]:
        assert isinstance(check, TableCheck)
        query, now = guard_query(text, other.catalog), target.clock.pinned_sql
        is_personal |= other.may_be_personal(text)
        other_sql = f"SELECT * FROM {with_clock(query.sql, now) if now else query.sql} AS dq_query"
        spooled = [own.spool(_as_json(own_sql), _keyed), other.spool(_as_json(other_sql), query.tables, _keyed)]
        reports, benchmarks = spooled if is_report_own else spooled[::-1]
        report, benchmark = (
            _side(name, (row for _, row in islice(rows, MOST_KEYS)))
            for name, rows in zip(SIDES, (reports, benchmarks), strict=True)
        )
        scale, shares = _scale(report, benchmark, seconds, target), target.rule.share_values and not is_personal
        is_large = max(reports.count, benchmarks.count) > MOST_KEYS
        large = _judge_large(reports, benchmarks, scale, shares) if is_large else None

        def judge(evidence: Evidence) -> Judgement:
            return large or _judge(report, benchmark, scale, evidence.memory, target, shares)

        return replace(check, judge=judge), is_personal

    return Crossing(database, complete)


def _scale(report: Side, benchmark: Side, seconds: float | None, target: Target) -> Scale:
    if report.figures and benchmark.figures and len(report.key_names) != len(benchmark.key_names):
        raise DqError("The two queries must have the same number of columns: the key, then one figure.")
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


def _as_json(sql: str) -> str:
    # Keys are read as JSON so that the sides may differ in type: a date matches its midnight, and 1 matches 1.0.
    return f"SELECT row_to_json(dq_side.*)::text FROM ({sql}) AS dq_side"


def _fetch(name: str, sql: str, evidence: Evidence) -> Side:
    rows = evidence.query(f"{_as_json(sql)} LIMIT {MOST_KEYS + 1}")
    if len(rows) > MOST_KEYS:
        raise DqError(f"The {name} has more than {MOST_KEYS:,} keys. Group it further, or compare in a sql rule.")
    return _side(name, (row for (row,) in rows))


def _keyed(row: str) -> tuple[Key, tuple[Key, str]]:
    key = tuple([_key_part(value) for _, value in ROW.raw_decode(row)[0][:-1]])
    return key, (key, row)


def _by_key(name: str, keyed: Iterable[tuple[Key, str]]) -> dict[Key, str]:
    rows = {}
    for key, row in keyed:
        if key in rows:
            raise DqError(f"The {name} has more than one row for a key. Group it by all its columns but the last.")
        rows[key] = row
    return rows


def _side(name: str, rows: Iterable[str]) -> Side:
    by_key = _by_key(name, (_keyed(row)[1] for row in rows))
    figures = {key: figure for key, row in by_key.items() if (figure := _figure(name, row)) is not None}
    return Side([column for column, _ in ROW.decode(next(iter(by_key.values()), "{}"))[:-1]], figures)


def _figure(name: str, row: str | None) -> Decimal | date | None:
    if row is None:
        return None
    *_, (_, figure) = ROW.decode(row) or [("", "")]
    if figure is None or isinstance(figure, Decimal):
        return figure
    if isinstance(figure, str) and MOMENT.fullmatch(figure) and (moment := find_moment(figure)):
        return moment
    raise DqError(
        f"The last column of the {name} must be a finite number, date or time. Cast money or text with ::numeric."
    )


def _key_part(value: object) -> str | None:
    if isinstance(value, Decimal):
        text = f"{value:f}"
        return text.rstrip("0").rstrip(".") if "." in text else text
    return None if value is None else MIDNIGHT.sub("", str(value))


def _judge(
    report: Side, benchmark: Side, scale: Scale, memory: Memory, target: Target, shares_values: bool
) -> Judgement:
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
            label = name.split()[0] if key is None else _label(key)
            was = f"; was {scale.words(closed_as)}" if problem == RESTATED else ""
            findings[name] = Finding(problem, pair, f"{label}: {scale.words(pair)}{was}")
        elif key in starts and starts[key] < open_from and not pair.problem(scale.tolerance):
            baseline[name] = str(pair)
        else:
            baseline.pop(name, None)

    kept = Memory(baseline, {name: str(finding.pair) for name, finding in findings.items()}, accepted)
    tally = Tally()
    tally.add(findings.values())
    judgement = _judgement(tally, len(named.keys() | findings.keys()), scale, shares_values)
    message = judgement.message + (f" {len(accepted):,} accepted." if accepted else "")
    return replace(judgement, message=message, memory=kept)


def _judge_large(reports: Buckets, benchmarks: Buckets, scale: Scale, shares_values: bool) -> Judgement:
    """Compares one bucket at a time, and remembers nothing."""
    tally, checked = Tally(), 0
    for bucket in range(BUCKETS):
        sides = [_by_key(name, rows.read(bucket)) for name, rows in zip(SIDES, (reports, benchmarks), strict=True)]
        findings = []
        for key in sides[0] | sides[1]:
            report, benchmark = sides[0].get(key), sides[1].get(key)
            if report and benchmark and (same := _plain_number(report)) and same == _plain_number(benchmark):
                checked += 1
                continue
            pair = Pair(
                *(scale.number(_figure(name, row)) for name, row in zip(SIDES, (report, benchmark), strict=True))
            )
            checked += pair != Pair(None, None)
            if problem := pair.problem(scale.tolerance):
                findings.append(Finding(problem, pair, f"{_label(key)}: {scale.words(pair)}"))
        tally.add(findings)
    return _judgement(tally, checked, scale, shares_values)


def _plain_number(row: str) -> str | None:
    """The text of a row's figure, if it is a number. Most pairs are equal as text, and need no parsing."""
    figure = row[row.rfind(":") + 1 : -1]
    return figure if figure[-1:].isdigit() else None


def _label(key: Key) -> str:
    return " / ".join(map(str, key)) or "total"


def _judgement(tally: Tally, checked: int, scale: Scale, shares_values: bool) -> Judgement:
    message = _message(tally, checked, scale) + (f" {tally.worst[0].words}." if shares_values and tally.worst else "")
    samples = tuple(Sample(None, finding.words) for finding in tally.worst)
    return Judgement(bool(tally.worst), message, checked, tally.counts.total(), BASE_SCORE, samples)


def _message(tally: Tally, checked: int, scale: Scale) -> str:
    tolerance = scale.tolerance
    allowed = percent(float(tolerance.amount), 1) if tolerance.is_share else scale.gap_words(tolerance.amount)
    if not tally.worst:
        return f"The report agrees with its benchmark on {count_of(checked, 'key')}, to within {allowed}."
    off, problems = tally.counts.total(), sorted(tally.worst_of, key=tally.worst_of.__getitem__)
    counts = ", ".join(f"{tally.counts[problem]:,} {problem}" for problem in problems)
    message = f"{off:,} of {count_of(checked, 'key')} {'is' if off == 1 else 'are'} off: {counts}."
    if scale.unit and tally.widest_gap:
        message += f" The widest gap is {scale.gap_words(Fraction(tally.widest_gap))}; expected at most {allowed}."
    elif tally.widest_share:
        widest = percent(float(tally.widest_share), 1)
        message += f" The widest gap is {widest} of the benchmark; expected at most {allowed}."
    return message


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
