"""Whatever is typed into a cell, every rule type gives a result or a sentence that names the row."""

import random
import re

from dq_assets.reports.sla_rates import read_slas
from dq_assets.rules.types import TYPES
from dq_assets_tests.rules.monitor import Monitor
from dq_assets_tests.support import rule

RULES_A_TYPE = 80
TABLE = """
CREATE TABLE p AS SELECT 1 AS id, 'a' AS s;
CREATE TABLE t (id int PRIMARY KEY, n numeric, f float8, s text, d date, at timestamptz, j json, clock time, b bool);
INSERT INTO t SELECT i, i % 7, i / 3.0, 'a' || i % 3, DATE '2026-03-09' - i,
                     TIMESTAMPTZ '2026-03-10Z' - i * INTERVAL '9h', '{}', '06:00', i % 2 = 0
              FROM generate_series(0, 50) AS i;
INSERT INTO t VALUES (-1, 'NaN', 'Infinity', '9999-12-31', 'infinity', '-infinity', 'null', '24:00', NULL),
                     (-2, 1e400, -1e308, '0001-01-01', '0044-03-15 BC', '2026-03-09 12:00Z', '[]', NULL, NULL),
                     (-3, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL)"""
FIELDS = ("id", "n", "f", "s", "d", "at", "j", "clock", "b", "id, s", "", "nope")
# Each {} is filled with a number, each [] with a column. A new type needs a line here.
SHAPES = {
    "null": [""],
    "blank": ["", "N/A|{}", '"{}"|""'],
    "format": ["email", "date", "a{{}}", "(?i)^[a-z]\\d+", "\\b(?P<x>a)\\1"],
    "duplicate": [""],
    "out_of_range": [
        "{}..{}",
        ">{}",
        "..now-{}d",
        "today-{}y..",
        "2026-03-01..{}",
        "0001-01-01 00:00+23:59..",
        "06:00..",
    ],
    "referential": ["p.id", "p(id, s)", "t.[]", "t"],
    "accepted_values": ["{}|{}", "a0|a1", "2026-03-01|{}", "true"],
    "length": ["{}..{}", "{}", "<{}"],
    "expression": ["[] > {}", "[] IS NULL", "id / {} = 1", "[] IN (SELECT [] FROM t)"],
    "increasing": ["[]", "[], [] strictly"],
    "consistent": ["[]", "[], []"],
    "pii": ["", "email|card"],
    "row_count": ["{}..{}", ">{}"],
    "freshness": [
        *("{}h", "{}d on weekdays", "{}ms", "by {}:00", "by 23:59 Pacific/Kiritimati", "{}w"),
        *("by 6 on day {} after {}d", "{}h on Mon, Thu except US holidays"),
    ],
    "volume": ["", "{}%", "{}% vs last week", "-{}% +{}%", "+{}% on day {}", "on Sat-Mon after {}h"],
    "metric": [
        *("sum([]) within {}%", "max([]) by [] within {}% ignoring below {}", "(sum(n) * {}) by s within 1%"),
        *("avg([]) in {}..{}", "min([]) within {} vs yesterday", "sum([])", "count(*) by [] on weekdays after {}d"),
    ],
    "gaps": ["", "{}", "{}h", "{}d", "{} months"],
    "required_values": ["{}|{}", "a0|a1", "2026-03-01"],
    "forbidden_values": ["a|b"],
    "drift": ["", "except a"],
    "reconcile": [
        *("SELECT [], sum([]) FROM t GROUP BY 1 vs SELECT [], {} FROM t GROUP BY 1", "SELECT {} vs SELECT {}"),
        "SELECT max([]) FROM t vs SELECT now() within {}h",
    ],
    "schema": [""],
    "sql": ["SELECT [] FROM t WHERE id > {}", "SELECT FROM t within {}s", "TABLE p", "VALUES ({})"],
}
NUMBERS = (
    *["0", "1", "5", "24"] * 4,
    "-1",
    "0.5",
    "1,5",
    "1,000",
    "9999",
    "1e999",
    "1e-999",
    "9" * 99,
    "٣",
    "²",
    "NaN",
)
SCRAPS = (*"()[]{}'\"\\%;,.|$*-:\n\t\0é💥", "--", "/*", "$1", "%s", "..", " vs ", " by ", "now()", "SELECT ", "İ")
THRESHOLDS = (*[""] * 12, "{}", "{}%", "{} rows")
FILTERS = (*[""] * 12, "id > {}", "[] IS NOT NULL", "false", "1 / id > 0", "s LIKE 'a%'", "[]")
GROUPS = (*[""] * 4, "[]", "[], []")


def typed(chance, shapes):
    text = re.sub(r"\{\}", lambda _: chance.choice(NUMBERS), chance.choice(shapes))
    text = re.sub(r"\[\]", lambda _: chance.choice(FIELDS[:9]), text)
    while chance.random() < (0.25 if text else 0.05):
        at = chance.randint(0, len(text))
        text = text[:at] + chance.choice(SCRAPS) + text[at + chance.randint(0, 2) :]
    return text


def test_any_cell_gives_a_result_or_a_sentence_that_names_its_row(db):
    chance = random.Random(1)
    db.sql(TABLE)
    rules = [
        rule(
            "t",
            chance.choice(FIELDS),
            name,
            typed(chance, SHAPES[name]),
            threshold=typed(chance, THRESHOLDS),
            filter=typed(chance, FILTERS),
            by=typed(chance, GROUPS),
        )
        for name in TYPES
        for _ in range(RULES_A_TYPE)
    ]
    db.write_rules(*rules)
    with Monitor() as monitor:
        # The second scan reads what the first remembered.
        scans = [monitor.scan(), monitor.scan(days=1)]
        assert list(read_slas(monitor.ledger, monitor.now().date())["source_table"]) == ["t"]
    for scan in scans:
        assert (len(scan.measurements), scan.faults) == (len(rules), ())
        assert {each.rule.rule_type for each in scan.measurements if each.status != "error"} == set(TYPES)
        errors = [each for each in scan.measurements if each.status == "error"]
        assert [
            each.message for each in errors if not re.fullmatch(rf"Row {each.rule.row}\b.+[.?]", each.message)
        ] == []
