"""Reads a column's dates, whether it stores them as dates or as text in one of the usual layouts."""

import re
from contextlib import suppress
from dataclasses import dataclass
from datetime import date
from functools import cached_property

from dq_assets.postgres.quoting import literal
from dq_assets.postgres.tables import MOMENTS, Column, Kind
from dq_assets.suggest.profile import Field

PARTS = {"Y": "[12][0-9]{3}", "M": "0?[1-9]|1[0-2]", "y": "[0-9]{2}", "D": "0?[1-9]|[12][0-9]|3[01]"}
THREE_NUMBERS = re.compile(r"[0-9]{1,4}([./-])[0-9]{1,2}\1[0-9]{1,4}")
LEAST_DATED = 0.7
GLANCE_VALUES = 500


@dataclass(frozen=True)
class Layout:
    order: str
    """The letters Y, M and D, with y for a year of two digits."""
    separator: str

    @cached_property
    def regex(self) -> re.Pattern[str]:
        """Matches the start of a value, which may go on with a time."""
        return re.compile(f"[{self.separator}]".join(f"({PARTS[part]})" for part in self.order) + "(?![0-9])")

    @cached_property
    def _places(self) -> list[int]:
        return [self.order.upper().index(part) + 1 for part in "YMD"]

    @property
    def _century(self) -> int:
        return 2000 if "y" in self.order else 0

    def read(self, value: str) -> date | None:
        if found := self.regex.match(value):
            with suppress(ValueError):
                year, month, day = (int(found[place]) for place in self._places)
                return date(self._century + year, month, day)
        return None

    def day_sql(self, column: Column) -> str:
        """Text that is no date gives NULL, where a cast would raise an error."""
        if column.kind is not Kind.TEXT:
            return column.sql if column.kind is Kind.DATE else f"{column.sql}::date"
        year, month, day = (
            f"substring(split_part({column.text}, '{self.separator}', {place}) FROM '[0-9]+')::int"
            for place in self._places
        )
        year = f"{self._century} + {year}" if self._century else year
        is_dated = f"{column.text} ~ {literal(f'^{self.regex.pattern}')}"
        return f"CASE WHEN {is_dated} THEN make_date({year}, {month}, 1) + {day} - 1 END"


ISO = Layout("YMD", "-")


def find_layout(field: Field) -> Layout | None:
    """Returns the layout that reads most of the column, unless the values leave the order of day and month open."""
    if field.column.kind is not Kind.TEXT:
        return ISO if field.column.kind in MOMENTS else None
    glance = field.values[:: len(field.values) // GLANCE_VALUES + 1]
    separators = [found[1] for value in glance if (found := THREE_NUMBERS.match(value))]
    if len(separators) <= LEAST_DATED * len(glance):
        return None
    separator = max(sorted(set(separators)), key=separators.count)
    # Versions and part numbers look like dates with short years.
    orders = ("YMD", "DMY", "MDY", *(("DMy", "MDy") if separator == "/" or field.is_about_time else ()))
    layouts = [Layout(order, separator) for order in orders]
    counts = {layout: sum(layout.read(value) is not None for value in glance) for layout in layouts}
    best, second, *_ = sorted(layouts, key=counts.__getitem__, reverse=True)
    return best if counts[best] > max(counts[second], len(glance) / 2) else None
