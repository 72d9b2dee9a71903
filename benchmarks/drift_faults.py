"""Loads the two public tables, and plants faults in one day of them."""

import lzma
import random
from collections.abc import Callable
from dataclasses import dataclass
from datetime import date
from pathlib import Path

import psycopg

FLIGHT_NUMBERS = "ActualElapsedTime int, AirTime int, ArrDelay int, DepDelay int"
TABLES = {
    "online_retail": (
        "InvoiceNo text, StockCode text, Description text, Quantity int, InvoiceDate timestamp, UnitPrice numeric, "
        "CustomerID int, Country text",
        "InvoiceDate::date",
    ),
    "hflights": (
        "Year int, Month int, DayofMonth int, DayOfWeek int, DepTime int, ArrTime int, UniqueCarrier text, "
        f"FlightNum int, TailNum text, {FLIGHT_NUMBERS}, Origin text, Dest text, Distance int, TaxiIn int, "
        "TaxiOut int, Cancelled int, CancellationCode text, Diverted int",
        "make_date(Year, Month, DayofMonth)",
    ),
}
# The day is made of these, so no fault is planted in them. The rule still watches them.
DATE_PARTS = ("day", "invoicedate", "year", "month", "dayofmonth", "dayofweek")
LEAST_CHANGED = 0.05
MOST_CATEGORIES = 200
ANY_VALUE = "(SELECT {0} FROM t WHERE day = %(day)s AND {0} IS NOT NULL ORDER BY md5(ctid::text) LIMIT 1)"
# It looks like the other categories, so that no change of shape gives it away.
NEW_VALUE = "(SELECT 'Q' || substr(max({0}), 2) FROM t WHERE day = %(day)s)"

Draw = tuple[tuple[str, ...], tuple[str, ...], float]
Connection = psycopg.Connection[tuple]


@dataclass(frozen=True)
class Fault:
    kind: str
    columns: tuple[str, ...]
    values: tuple[str, ...]
    """The SQL that each column is set to."""
    share: float = 1
    """Of the day's rows."""


def load(connection: Connection, folder: Path, name: str) -> None:
    """Makes the table `t`, with a column `day`."""
    columns, day = TABLES[name]
    connection.execute(f"CREATE TEMP TABLE raw ({columns})")
    with connection.cursor().copy("COPY raw FROM STDIN (FORMAT csv, HEADER)") as copy:
        copy.write(lzma.decompress((folder / f"{name}.csv.xz").read_bytes()))
    connection.execute(f"CREATE UNLOGGED TABLE t AS SELECT {day} AS day, * FROM raw ORDER BY 1")
    connection.execute("DROP TABLE raw; CREATE INDEX ON t (day); ANALYZE t")


class Planter:
    def __init__(self, connection: Connection, seed: int) -> None:
        self._connection, self._random = connection, random.Random(seed)
        connection.execute("SELECT setseed(0)")
        types = connection.execute(
            "SELECT column_name, data_type FROM information_schema.columns WHERE table_name = 't' ORDER BY 1"
        ).fetchall()
        self._all = [name for name, _ in types if name not in DATE_PARTS]
        self._texts = [name for name, kind in types if kind == "text"]
        self._numbers = [name for name in self._all if name not in self._texts]
        self._categories = [
            name
            for name in self._texts
            if self._one(f"SELECT count(*) FROM (SELECT DISTINCT {name} FROM t) AS found") <= MOST_CATEGORIES
        ]
        # Each category that holds a twentieth of the table, with the commonest other one.
        self._common = []
        for name in self._categories:
            ranked = connection.execute(
                f"SELECT quote_literal({name}), count(*) / sum(count(*)) OVER () FROM t GROUP BY {name} ORDER BY 2 DESC"
            ).fetchall()
            known = [(value, share) for value, share in ranked if value]
            self._common += [
                (name, value, known[at == 0][0]) for at, (value, share) in enumerate(known) if share >= LEAST_CHANGED
            ]
        self.kinds: dict[str, Callable[[], Draw]] = {
            "nulls": lambda: self._set(self._all, "NULL", 0.2, 0.5, 1),
            "units": lambda: self._set(self._numbers, f"{{0}} * {self._random.choice((0.01, 1.609, 60, 100))}", 1),
            "letter case": lambda: self._set(self._texts, "lower({0})", 0.3, 1),
            "truncation": lambda: self._set(self._texts, "left({0}, (length({0}) + 1) / 2)", 0.5, 1),
            "new category": lambda: self._set(self._categories, NEW_VALUE, 0.1, 0.3),
            "vanished category": self._vanish,
            "stuck value": lambda: self._set(self._all, ANY_VALUE, 1),
            "swapped columns": self._swap,
        }

    def plant(self, kind: str, day: date) -> Fault:
        """Call it in a transaction. A draw that changes under a twentieth of the day's rows is drawn again."""
        rows = self._one(f"SELECT count(*) FROM t WHERE day = '{day}'")
        while True:
            fault = Fault(kind, *self.kinds[kind]())
            columns, values = ", ".join(fault.columns), ", ".join(fault.values)
            with self._connection.transaction():
                changed = self._connection.execute(
                    f"UPDATE t SET ({columns}) = ROW({values}) WHERE day = %(day)s AND random() < {fault.share} "
                    f"AND ROW({columns}) IS DISTINCT FROM ROW({values})",
                    {"day": day},
                ).rowcount
                if changed >= LEAST_CHANGED * rows:
                    return fault
                raise psycopg.Rollback

    def _set(self, columns: list[str], value: str, *shares: float) -> Draw:
        column = self._random.choice(columns)
        return (column,), (value.format(column),), self._random.choice(shares)

    def _vanish(self) -> Draw:
        column, value, other = self._random.choice(self._common)
        return (column,), (f"CASE WHEN {column} = {value} THEN {other} ELSE {column} END",), 1

    def _swap(self) -> Draw:
        first = self._random.choice(self._all)
        second = self._random.choice(
            [each for each in (self._texts if first in self._texts else self._numbers) if each != first]
        )
        return (first, second), (second, first), 1

    def _one(self, sql: str) -> int:
        return int(self._connection.execute(sql).fetchall()[0][0])
