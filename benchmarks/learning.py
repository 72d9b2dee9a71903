"""Measures what `volume` and `metric` learn on real data: good days flagged, and planted faults caught.

Usage: python -m benchmarks.learning FOLDER [TABLE]. The folder holds `series/*.csv`, with `date` and `count`, and
`days/hflights.csv.xz` and `days/online_retail.csv.xz`. Each day after the first eight weeks is judged from the days
before it, by the functions that the rules call.
"""

import sys
from collections.abc import Mapping
from datetime import date, timedelta
from pathlib import Path
from statistics import fmean, stdev

import pandas as pd

from dq_assets.rules.calendars import EVERY_DAY
from dq_assets.rules.forecast import forecast
from dq_assets.rules.usual_figures import usual_figure

WARM_UP = timedelta(weeks=8)
FACTORS = (0.01, 0.5, 2, 10, 100)
FIGURES = {
    "hflights": {
        "Distance": ("size", "sum", "mean", "max"),
        "AirTime": ("sum", "mean"),
        "ArrDelay": ("mean", "max"),
        "DepDelay": ("mean",),
        "TaxiOut": ("mean",),
        "Cancelled": ("sum",),
        "Diverted": ("sum",),
        "TailNum": ("nunique",),
    },
    "online_retail": {
        "Quantity": ("size", "sum", "mean", "max"),
        "UnitPrice": ("mean", "median", "max"),
        "Revenue": ("sum", "mean"),
        "CustomerID": ("count", "nunique"),
        "InvoiceNo": ("nunique",),
        "Country": ("nunique",),
    },
}


def main() -> None:
    folder = Path(sys.argv[1])
    print("| Series | Days | Halved days caught | Real days flagged | Flagged by three sigma |\n|---|--:|--:|--:|--:|")
    for path in sorted(folder.glob("series/*.csv")):
        series = pd.read_csv(path)
        print(_volume_row(path.stem, dict(zip(map(date.fromisoformat, series["date"]), series["count"], strict=True))))
    for name in sys.argv[2:] or FIGURES:
        _report_metrics(name, _read_table(folder / "days" / f"{name}.csv.xz"))


def _volume_row(name: str, counts: Mapping[date, int]) -> str:
    days = list(counts)[WARM_UP.days :]
    expected = {day: each for day in days if (each := forecast(counts, day))}
    caught = sum(not each.admits(counts[day] // 2) for day, each in expected.items())
    flagged = sum(not each.admits(counts[day]) for day, each in expected.items())
    weekdays = {day: [counts[day - timedelta(weeks=back)] for back in range(1, 9)] for day in days}
    three_sigma = sum(abs(counts[day] - fmean(each)) > 3 * stdev(each) for day, each in weekdays.items())
    shares = " | ".join(f"{each / len(days):.1%}" for each in (caught, flagged, three_sigma))
    return f"| {name} | {len(days):,} | {shares} |"


def _read_table(path: Path) -> pd.DataFrame:
    table = pd.read_csv(path, low_memory=False)
    if "InvoiceDate" in table:
        return table.assign(
            day=pd.to_datetime(table["InvoiceDate"]).dt.date, Revenue=table["Quantity"] * table["UnitPrice"]
        )
    parts = table[["Year", "Month", "DayofMonth"]].set_axis(["year", "month", "day"], axis=1)
    return table.assign(day=pd.to_datetime(parts).dt.date)


def _report_metrics(name: str, table: pd.DataFrame) -> None:
    print(f"\n| {name} | Days with rows flagged | {' | '.join(f'Caught at x{each:g}' for each in FACTORS)} |")
    print("|---|" + "--:|" * (1 + len(FACTORS)))
    rows = {}
    for column, functions in FIGURES[name].items():
        for function in functions:
            daily = table.groupby("day")[column].agg(function).astype(float)
            rows[f"{function}({column})"] = _shares(dict(zip(daily.index, daily, strict=True)))
    rows["All"] = [fmean(each) for each in zip(*rows.values(), strict=True)]
    for figure, shares in rows.items():
        print(f"| {figure} | {' | '.join(f'{share:.1%}' for share in shares)} |")

    counts = dict(table["day"].value_counts().astype(float).items())
    span = pd.date_range(min(counts) + WARM_UP, max(counts)).date
    empty = [usual_figure(counts, day, EVERY_DAY) for day in span if day not in counts]
    print(f"\nOf {len(empty)} days with no rows, {sum(bool(each and each.is_due) for each in empty)} are flagged.")


def _shares(figures: Mapping[date, float]) -> list[float]:
    """The share of days that fail as they are, and then multiplied by each factor."""
    usual = {day: usual_figure(figures, day, EVERY_DAY) for day in figures if day >= min(figures) + WARM_UP}
    return [
        fmean(each is not None and not each.low <= factor * figures[day] <= each.high for day, each in usual.items())
        for factor in (1, *FACTORS)
    ]


if __name__ == "__main__":
    main()
