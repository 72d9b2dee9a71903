"""Finds dates whose day and month were swapped, and that are still real dates.

A date after the 12th cannot have come from a swap. Those dates show where each row's date belongs: near another date
of its row, between those of its neighbours, or within the table's span. A date is flagged when it lies elsewhere and
would fit if swapped back.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from dq_assets.postgres.tables import Kind, Table
from dq_assets.suggest.dates import Layout, find_layout
from dq_assets.suggest.draft import Draft
from dq_assets.suggest.keys import is_key
from dq_assets.suggest.profile import Field, Profile

Days = NDArray[np.float64]
"""A day number for each row of the sample, or NaN."""

MONTHS = 12
FEWEST_CERTAIN, FEWEST_MENDED = 20, 3
LEAST_MENDED = 0.4
MOST_SWAPPED = 0.4
MOST_PARTNERS = 6
WIDEST_LAG = 90
# Rows are seldom numbered in the exact order of their dates. A swap moves a date by 27 days or more.
DISORDER = 7
# The first and last days of a table may all be before the 13th.
OVERHANG = 20


@dataclass(frozen=True)
class Dates:
    field: Field
    sql: str
    days: Days
    certain: Days
    """The days after the 12th."""
    swapped: Days


@dataclass(frozen=True)
class Window:
    """Where each row's date belongs."""

    low: Days | float
    high: Days | float
    description: str
    condition: str


def find_swaps(profile: Profile) -> list[Draft]:
    columns = [_read(field, layout) for field in profile.fields if (layout := find_layout(field))]
    key = next((field for field in profile.fields if _can_order(field) and is_key(field, profile)), None)
    drafts = []
    for dates in columns:
        if np.isfinite(dates.certain).sum() < FEWEST_CERTAIN:
            continue
        partners = sorted(
            columns, key=lambda each: abs(profile.fields.index(each.field) - profile.fields.index(dates.field))
        )
        windows = [
            *_near_partners(dates, partners[1 : MOST_PARTNERS + 1]),
            *([_between_neighbours(dates, key, profile.table)] if key else []),
            _within_span(dates, profile.table),
        ]
        best = max(windows, key=lambda window: _mended(dates, window))
        if _mended(dates, best):
            reason = f"Some dates fit {best.description} only with their day and month swapped."
            drafts.append(Draft((dates.field.column,), "expression", reason, best.condition, most_failing=MOST_SWAPPED))
    return drafts


def _can_order(field: Field) -> bool:
    return field.column.kind in (Kind.INTEGER, Kind.TEXT)


def _read(field: Field, layout: Layout) -> Dates:
    numbers = {}
    starts = [cell and cell[:11] for cell in field.cells]
    for start in set(starts):
        if not start or (day := layout.read(start)) is None:
            numbers[start] = (np.nan, np.nan, np.nan)
        elif day.day > MONTHS:
            numbers[start] = (day.toordinal(), day.toordinal(), np.nan)
        else:
            numbers[start] = (day.toordinal(), np.nan, day.replace(month=day.day, day=day.month).toordinal())
    return Dates(field, layout.day_sql(field.column), *np.array([numbers[start] for start in starts], dtype=float).T)


def _mended(dates: Dates, window: Window) -> int:
    """Counts the dates that a swap brings into the window, or gives zero if chance could explain them."""
    outside = (dates.days < window.low) | (dates.days > window.high)
    mended = int((outside & (dates.swapped >= window.low) & (dates.swapped <= window.high)).sum())
    suspects = outside[np.isfinite(dates.swapped)]
    if mended < max(FEWEST_MENDED, LEAST_MENDED * suspects.sum()):
        return 0
    return mended if suspects.mean() > 1.5 * outside[np.isfinite(dates.certain)].mean() else 0


def _fits(day: str, low: str, high: str) -> str:
    swapped = f"to_date(to_char({day}, 'YYYY-DD-MM'), 'YYYY-MM-DD')"
    return (
        f"CASE WHEN extract(day FROM {day}) > {MONTHS} OR {day} BETWEEN {low} AND {high} THEN true "
        f"WHEN isfinite({day}) THEN {swapped} NOT BETWEEN {low} AND {high} END"
    )


def _near_partners(dates: Dates, partners: Sequence[Dates]) -> Iterator[Window]:
    for partner in partners:
        lags = dates.certain - partner.days
        lags = lags[np.isfinite(lags)]
        if len(lags) < FEWEST_CERTAIN:
            continue
        shortest, longest = (int(lag) for lag in np.quantile(lags, (0.1, 0.9)))
        margin = (longest - shortest) // 2 + 2
        low, high = shortest - margin, longest + margin
        if high - low <= WIDEST_LAG:
            condition = _fits(dates.sql, f"{partner.sql} {low:+}", f"{partner.sql} {high:+}")
            yield Window(partner.days + low, partner.days + high, partner.field.name, condition)


def _between_neighbours(dates: Dates, key: Field, table: Table) -> Window:
    # Ordered by length first, whole numbers in text come in their numeric order.
    is_text, cells = key.column.kind is Kind.TEXT, key.cells
    order = sorted(range(len(cells)), key=lambda row: (len(cells[row] or ""), cells[row] or ""))
    before, after = np.empty_like(dates.days), np.empty_like(dates.days)
    before[order] = np.fmax.accumulate(dates.certain[order])
    after[order[::-1]] = np.fmin.accumulate(dates.certain[order[::-1]])
    low = np.where(np.isnan(before), after - OVERHANG, before - DISORDER)
    high = np.where(np.isnan(after), before + OVERHANG, after + DISORDER)

    certain = f"FILTER (WHERE extract(day FROM d) > {MONTHS})"
    rising, falling = ("length(k), k", "length(k) DESC, k DESC") if is_text else ("k", "k DESC")
    fits = _fits("d", f"coalesce(lo - {DISORDER}, hi - {OVERHANG})", f"coalesce(hi + {DISORDER}, lo + {OVERHANG})")
    condition = (
        f"NOT {key.column.sql} IN (SELECT k FROM (SELECT k, d, max(d) {certain} OVER (ORDER BY {rising}) AS lo, "
        f"min(d) {certain} OVER (ORDER BY {falling}) AS hi FROM (SELECT {key.column.sql}, {dates.sql} "
        f"FROM {table.sql}) AS dated (k, d) WHERE k IS NOT NULL) AS placed WHERE NOT {fits})"
    )
    return Window(low, high, f"the order of {key.name}", condition)


def _within_span(dates: Dates, table: Table) -> Window:
    certain = f"FROM {table.sql} WHERE extract(day FROM {dates.sql}) > {MONTHS}"
    low, high = f"(SELECT min({dates.sql}) - {OVERHANG} {certain})", f"(SELECT max({dates.sql}) + {OVERHANG} {certain})"
    first, last = np.nanmin(dates.certain) - OVERHANG, np.nanmax(dates.certain) + OVERHANG
    return Window(first, last, "the span of the others", _fits(dates.sql, low, high))
