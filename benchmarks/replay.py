"""Replays real tables one day at a time, plants faults in some days, and counts the tickets that follow.

Run as `python -m benchmarks.replay FOLDER`, where the folder holds hflights.csv.xz and online_retail.csv.xz.
What each day's rows really break is counted here in plain SQL, so the product is not its own judge.
"""

import argparse
import csv
import lzma
import os
import random
import statistics
import tempfile
import time
from collections import Counter
from collections.abc import Sequence
from contextlib import chdir
from dataclasses import dataclass, field
from datetime import UTC, date, datetime, timedelta
from pathlib import Path
from typing import Any

import psycopg

from dq_assets.app.check import CheckRequest, check
from dq_assets.app.deliver import Services
from dq_assets.demo.postgres import private_postgres
from dq_assets.incidents.actions import Person
from dq_assets.incidents.incident import Incident
from dq_assets.ledger.workspace import Workspace
from dq_assets.model.timer import Timer
from dq_assets.settings import PREFIX, load_settings
from dq_assets_tests.standins.jira import Jira

DAYS = 60
FAULTY_DAYS = 35
SHARES = (0.05, 0.1, 0.15, 0.15, 0.2, 0.3, 0.5, 1)
MUST_BE_FOUND = 0.15
TWICE = "twice"


@dataclass(frozen=True)
class Rule:
    field_name: str
    rule_type: str
    constraint: str
    breaks: str
    """True of a row that breaks it, among the rows of its day."""
    fault: str = ""
    """What a planted fault puts in the column, or TWICE to load the row again."""


@dataclass(frozen=True)
class Table:
    file: str
    columns: str
    day: str
    parents: str
    rules: Sequence[Rule]


CARRIERS = "AA|AS|B6|CO|DL|EV|F9|FL|MQ|OO|UA|US|WN|XE|YV"
FLIGHT = "day, carrier, flight, origin, dest"
FLIGHTS = Table(
    "hflights.csv.xz",
    """year int, month int, day_of_month int, day_of_week int, dep_time int, arr_time int, carrier text, flight int,
    tail text, elapsed int, air_time int, arr_delay int, dep_delay int, origin text, dest text, distance int,
    taxi_in int, taxi_out int, cancelled int, cancellation_code text, diverted int""",
    "make_date(year, month, day_of_month)",
    "SELECT DISTINCT dest AS code FROM source",
    (
        Rule("dest", "referential", "parents.code", "dest NOT IN (TABLE parents)", "'K' || dest"),
        Rule("dep_time", "null", "", "dep_time IS NULL", "NULL"),
        Rule("carrier", "accepted_values", CARRIERS, f"carrier !~ '^({CARRIERS})$'", "'ZZ'"),
        Rule("taxi_out", "out_of_range", "1..60", "taxi_out NOT BETWEEN 1 AND 60", "taxi_out * 60"),
        Rule(FLIGHT, "duplicate", "", f"count(*) OVER (PARTITION BY {FLIGHT}) > 1", TWICE),
        Rule("tail", "format", "N[0-9A-Z]{3,5}", "tail !~ '^N[0-9A-Z]{3,5}$'"),
    ),
)
COUNTRIES = (
    "United Kingdom|Germany|France|EIRE|Spain|Netherlands|Belgium|Switzerland|Portugal|Australia|Norway|Italy|"
    "Channel Islands|Finland|Cyprus|Sweden|Austria|Denmark|Japan|Poland|Israel|USA|Hong Kong|Singapore|Iceland|Canada"
)
LINE = "day, invoice, stock_code"
RETAIL = Table(
    "online_retail.csv.xz",
    """invoice text, stock_code text, description text, quantity int, invoiced timestamp, price numeric,
    customer numeric, country text""",
    "invoiced::date",
    "SELECT DISTINCT stock_code AS code FROM source WHERE stock_code ~ '^[0-9]{5}'",
    (
        Rule("stock_code", "referential", "parents.code", "stock_code NOT IN (TABLE parents)", "'0' || stock_code"),
        Rule("description", "null", "", "description IS NULL", "NULL"),
        Rule("customer", "null", "", "customer IS NULL", "NULL"),
        Rule("country", "accepted_values", COUNTRIES, f"country !~ '^({COUNTRIES})$'", "'UK'"),
        Rule("price", "out_of_range", "0.01..50", "price NOT BETWEEN 0.01 AND 50", "price * 100"),
        Rule(LINE, "duplicate", "", f"count(*) OVER (PARTITION BY {LINE}) > 1", TWICE),
        Rule("quantity", "out_of_range", ">0", "quantity <= 0"),
    ),
)
TABLES = {"flights": FLIGHTS, "retail": RETAIL}


@dataclass
class Fault:
    rule: Rule
    day: date
    share: float
    mend_on: int
    """The number of the day before whose check it is mended."""
    by_delete: bool
    has_ticket: bool = False

    @property
    def rows(self) -> str:
        return f"day = '{self.day}' AND abs(hashint4(line) % 1000) < {self.share * 1000}"


@dataclass
class Replay:
    """One table, called `loaded`, which is filled from `source`. Both number their rows in `line`."""

    table: Table
    connection: psycopg.Connection[Any]
    workspace: Workspace
    jira: Jira
    tally: Counter[str] = field(default_factory=Counter)
    seconds: list[float] = field(default_factory=list)
    _real: dict[date, dict[Rule, float]] = field(init=False)
    """The share of each day's own rows that break each rule."""
    _usual: dict[Rule, float] = field(init=False)
    _usual_top: dict[Rule, float] = field(init=False)

    def run(self, chance: random.Random) -> None:
        rules = self.table.rules
        real = self._shares("source")
        earlier, days = sorted(real)[:-DAYS], sorted(real)[-DAYS:]
        self._real = real
        self._usual = {rule: statistics.fmean(real[day][rule] for day in earlier) for rule in rules}
        # A column's usual range ends at the share that one earlier day in twenty exceeds.
        self._usual_top = {rule: statistics.quantiles([real[day][rule] for day in earlier], n=20)[-1] for rule in rules}
        self._load(f"day < '{days[0]}'")
        self._check(earlier[-1], is_baseline=True)
        kinds = [rule for rule in rules if rule.fault]
        faults = {
            number: Fault(
                kinds[turn % len(kinds)],
                days[number],
                chance.choice(SHARES),
                number + chance.randint(1, 4),
                chance.random() < 0.5,
            )
            for turn, number in enumerate(chance.sample(range(DAYS - 5), FAULTY_DAYS))
        }
        unmended: list[Fault] = []
        to_close: dict[Rule, int] = {}
        for number, day in enumerate(days):
            for fault in [each for each in unmended if each.mend_on == number]:
                self._mend(fault)
                unmended.remove(fault)
                if fault.has_ticket:
                    to_close[fault.rule] = number
            self._load(f"day = '{day}'", planted := faults.get(number))
            unmended += filter(None, [planted])
            before = {rule: self._news(rule) for rule in rules}
            self._check(day)
            for rule in rules:
                is_told = self._is_open(rule) and self._news(rule) > before[rule]
                own = [each for each in unmended if each.rule is rule]
                if planted and planted.rule is rule:
                    self._judge_fault(planted, is_told)
                elif is_told and self._day_of_bad_load(rule) in (day, None):
                    self._note("untouched days told", rule, day)
                if any(each.has_ticket for each in own):
                    self.tally["days with an unmended fault"] += 1
                    if not self._is_open(rule):
                        self._note("CLOSED BEFORE IT WAS MENDED", rule, day)
                if not own:
                    self._settle(rule, day, number, to_close)

    def _judge_fault(self, fault: Fault, is_told: bool) -> None:
        rule = fault.rule
        share = self._shares(f"loaded WHERE day = '{fault.day}'")[fault.day][rule]
        counts = fault.share >= MUST_BE_FOUND and share > self._usual_top[rule]
        kind = "large faults" if counts else "small or usual faults"
        self.tally[kind] += 1
        self.tally[f"{kind} told that day"] += is_told
        fault.has_ticket = is_told
        if counts and not is_told:
            self._note("MISSED", rule, fault.day, f"planted in {fault.share:.0%}, so that {share:.1%} fail")

    def _settle(self, rule: Rule, day: date, number: int, to_close: dict[Rule, int]) -> None:
        """No planted fault is left on this rule. Its ticket must close, unless a day's own rows hold it."""
        incident, held_by = self._incident(rule), self._day_of_bad_load(rule)
        is_clean = incident is not None and incident.clean_since is not None
        if rule in to_close:
            if not self._is_open(rule):
                self.tally["closed on mending" if to_close[rule] == number else "closed after 24 clean hours"] += 1
            elif is_clean and to_close[rule] == number:
                return
            elif held_by and odds(self._real[held_by][rule]) > 2 * odds(self._usual[rule]):
                self._note("mended, but held by a real day", rule, held_by)
            else:
                self._note("MENDED AND NOT CLOSED", rule, day, incident.issue.message if incident else "")
            del to_close[rule]
        if incident and incident.needs_attention and held_by and not is_clean:
            # Nobody can mend a storm, so its owner resolves the incident, which accepts the load.
            self.workspace.ledger.act(incident.incident_id, Person("owner", self.workspace.now()).resolve)
            self._deliver()

    def _note(self, what: str, rule: Rule, day: date, more: str = "") -> None:
        self.tally[what] += 1
        shares = f"{self._real[day][rule]:.1%} of its own rows fail, usually {self._usual[rule]:.1%}"
        print(f"  {what}: {day} {rule.field_name} {rule.rule_type}: {shares}. {more}", flush=True)

    def _shares(self, rows: str) -> dict[date, dict[Rule, float]]:
        rules = self.table.rules
        flags = ", ".join(f"({rule.breaks}) IS TRUE AS f{at}" for at, rule in enumerate(rules))
        shares = ", ".join(f"avg(f{at}::int)::float" for at in range(len(rules)))
        found = self.connection.execute(f"SELECT day, {shares} FROM (SELECT day, {flags} FROM {rows}) own GROUP BY 1")
        return {day: dict(zip(rules, own, strict=True)) for day, *own in found}

    def _load(self, rows: str, fault: Fault | None = None) -> None:
        with self.connection.transaction():
            self.connection.execute(f"INSERT INTO loaded SELECT * FROM source WHERE {rows}")
            if fault and fault.rule.fault == TWICE:
                self.connection.execute(f"INSERT INTO loaded SELECT * FROM source WHERE {fault.rows}")
            elif fault:
                change = f"{fault.rule.field_name} = {fault.rule.fault}"
                self.connection.execute(f"UPDATE loaded SET {change} WHERE {fault.rows}")

    def _mend(self, fault: Fault) -> None:
        column = fault.rule.field_name
        if fault.rule.fault == TWICE:
            copies = f"SELECT max(ctid) FROM loaded WHERE {fault.rows} GROUP BY line"
            self.connection.execute(f"DELETE FROM loaded WHERE ctid = ANY (ARRAY({copies}))")
        elif fault.by_delete:
            self.connection.execute(f"DELETE FROM loaded WHERE {fault.rows}")
        else:
            right = f"SELECT {column} FROM source WHERE source.line = loaded.line"
            self.connection.execute(f"UPDATE loaded SET {column} = ({right}) WHERE {fault.rows}")

    def _check(self, day: date, *, is_baseline: bool = False) -> None:
        self.workspace.timer = Timer.starting_at(datetime(day.year, day.month, day.day, 6, tzinfo=UTC) + timedelta(1))
        started = time.perf_counter()
        scored = check(self.workspace, CheckRequest(is_baseline=is_baseline))
        if broken := [issue.message for issue in scored.issues if issue.stops_a_check]:
            raise SystemExit(broken[0])
        self._deliver()
        self.seconds.append(time.perf_counter() - started)

    def _deliver(self) -> None:
        if error := Services(self.workspace).to_jira().error:
            raise SystemExit(error)

    def _incident(self, rule: Rule) -> Incident | None:
        own = [each for each in self.workspace.ledger.select() if each.key.field_name == rule.field_name]
        return max(own, key=lambda each: each.first_seen, default=None)

    def _day_of_bad_load(self, rule: Rule) -> date | None:
        incident = self._incident(rule)
        load = incident.issue.bad_load if incident else None
        return load.until.date() - timedelta(1) if load else None

    def _tickets(self, rule: Rule) -> list[Any]:
        return [each for each in self.jira.tickets if f"loaded.{rule.field_name} " in each.fields["summary"]]

    def _is_open(self, rule: Rule) -> bool:
        return any(each.status != "Done" for each in self._tickets(rule))

    def _news(self, rule: Rule) -> int:
        return sum(1 + len(each.comments) for each in self._tickets(rule))


def odds(share: float) -> float:
    return share / (1 - share)


def fill(connection: psycopg.Connection[Any], table: Table, folder: Path, *, has_ids: bool) -> None:
    connection.execute(f"CREATE UNLOGGED TABLE file ({table.columns})")
    with connection.cursor().copy("COPY file FROM STDIN (FORMAT csv, HEADER)") as copy:
        copy.write(lzma.decompress((folder / table.file).read_bytes()))
    connection.execute(f"""
        CREATE UNLOGGED TABLE source AS
            SELECT row_number() OVER ()::int AS line, {table.day} AS day, * FROM file ORDER BY 2, 1;
        CREATE INDEX ON source (day);
        CREATE INDEX ON source (line);
        CREATE TABLE parents AS {table.parents};
        CREATE TABLE loaded (LIKE source {", id bigserial PRIMARY KEY" * has_ids});
        CREATE INDEX ON loaded (day);
        ANALYZE""")


def replay(table: Table, url: str, folder: Path, seed: int, *, has_ids: bool) -> Counter[str]:
    with tempfile.TemporaryDirectory() as home, chdir(home), psycopg.connect(url, autocommit=True) as connection:
        fill(connection, table, folder, has_ids=has_ids)
        with Path("rules.csv").open("w", newline="") as sheet:
            csv.writer(sheet).writerows(
                [("source_table", "field_name", "rule_type", "constraint")]
                + [("loaded", rule.field_name, rule.rule_type, rule.constraint) for rule in table.rules]
            )
        with Jira() as jira:
            os.environ.update(jira.env, DQ_DATABASE_URL=url, DQ_RULES="rules.csv", DQ_HOME=home)
            with Workspace(load_settings()) as workspace:
                jira.clock = lambda: workspace.now().timestamp()
                played = Replay(table, connection, workspace, jira)
                played.run(random.Random(seed))
    print(f"  A day's check and delivery took {statistics.median(played.seconds):.1f} s at the median.")
    return played.tally


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--table", choices=TABLES, action="append")
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--no-ids", action="store_true", help="Give the tables no primary key.")
    options = parser.parse_args()
    folder = options.folder.resolve()
    # The faults must reach no real service.
    for name in [name for name in os.environ if name.upper().startswith(PREFIX)]:
        del os.environ[name]
    with private_postgres() as server:
        for name in options.table or TABLES:
            print(name, flush=True)
            url = server.create_database(name)
            tally = replay(TABLES[name], url, folder, options.seed, has_ids=not options.no_ids)
            print("\n".join(f"{count:6}  {what}" for what, count in sorted(tally.items())), flush=True)


if __name__ == "__main__":
    main()
