"""Every kind of table, what names a row, and the faults that belong to no single rule."""

import csv
import importlib.util

import pytest

from dq_assets.model import Source
from dq_assets.model.errors import DqError
from dq_assets.scan.selection import Selection
from dq_assets_tests.support import ROOT, rule


def summary(scored):
    return [(issue.key.subject, issue.key.error_type, issue.severity) for issue in scored.issues]


def test_views_partitions_and_inheritance(db):
    db.sql("""
        CREATE TABLE parted (n int, v int) PARTITION BY RANGE (n);
        CREATE TABLE low PARTITION OF parted FOR VALUES FROM (0) TO (5); CREATE TABLE high PARTITION OF parted DEFAULT;
        INSERT INTO parted VALUES (1, 7), (9, 7), (10, NULL);
        CREATE VIEW seen AS TABLE parted; CREATE MATERIALIZED VIEW kept AS TABLE parted;
        CREATE TABLE elder (n int, v int UNIQUE); CREATE TABLE younger () INHERITS (elder);
        INSERT INTO elder VALUES (1, 7); INSERT INTO younger VALUES (9, 7), (10, NULL)""")
    tables = ("parted", "seen", "kept", "elder")
    measured = db.measure(*(rule(table, "v", kind) for table in tables for kind in ("null", "duplicate")))
    assert [each.affected_row_count for each in measured] == [1, 2] * 4
    assert [each.samples[0].record_id for each in measured[:6:2]] == ["high (0,2)", None, "(0,3)"]


def test_hostile_names_stay_names(db):
    db.sql("""CREATE TABLE "a""b; --%s" (id int, "x, y" int, "{0}'" int); INSERT INTO "a""b; --%s" VALUES (1)""")
    for field in ("x, y", "{0}'"):
        assert db.failing_ids(rule('a"b; --%s', field, "null")) == [1]


def test_a_name_that_matches_two_is_an_error(db):
    db.sql('CREATE TABLE "Twin" ("Ab" int, "aB" int); CREATE TABLE "TWIN" (); INSERT INTO "Twin" VALUES (1, 1)')
    assert all(
        "same letter case" in each.message
        for each in db.measure(rule("twin", "Ab", "null"), rule("Twin", "ab", "null"))
    )


@pytest.mark.parametrize(
    ("columns", "source", "record_id", "shareable"),
    [
        ("a int, b int, v int, PRIMARY KEY (b, a)", Source("orders", id_column="a"), "2, 1", "2, 1"),
        ("a int, b int UNIQUE, v int", Source("Orders", id_column="A"), "1", "1"),
        ("a int, b text UNIQUE, v int", Source("orders"), "2", "2"),
        ("a int, b numeric(2, 1) UNIQUE, v int", Source("orders"), "2.0", None),
        ("customer_id int, order_id int, v int", Source("orders"), "2", "2"),
        ("a int, b int, v int", Source("orders"), "(0,1)", "(0,1)"),
    ],
)
def test_the_record_id(db, columns, source, record_id, shareable):
    db.sql(f"CREATE TABLE orders ({columns}); INSERT INTO orders VALUES (1, 2, NULL)")
    [issue] = db.check(rule("orders", "v", "null"), sources=[source]).issues
    assert (issue.sample_record_id, issue.shareable_record_id) == (record_id, shareable)


def test_a_missing_table_is_one_critical_issue(db):
    db.fill("int", [1], table="orders")
    scored = db.check(rule("ordres", "v", "null"), rule("ordres", "id", "null"), rule("orders", "v", "null"))
    assert summary(scored) == [("ordres", "schema", "Critical")]
    assert 'Did you mean "orders"' in scored.issues[0].message
    assert [each.status for each in scored.scan.measurements] == ["error", "error", "pass"]


def test_an_empty_table_is_one_critical_issue_unless_a_rule_allows_it(db):
    db.fill("int", [])
    scored = db.check(rule("t", "v", "null"), rule("t", "v", "duplicate"), sources=[Source("t", expected_row_floor=9)])
    assert summary(scored) == [("t", "row_count", "Critical")]
    assert [each.status for each in scored.scan.measurements] == ["empty", "empty", "fail"]
    assert not db.check(rule("t", "v", "null"), rule("t", "*", "row_count", "0..")).issues


@pytest.mark.parametrize(
    "url", ["postgresql://postgres:hunter2@127.0.0.1:{}/postgres", "postgresql://u:a@hunter2@127.0.0.1:{}/x", "hunter2"]
)
def test_an_unreachable_database_is_one_critical_issue_without_the_password(db, url):
    scored = db.check(rule("a", "v", "null"), rule("b", "v", "null"), database_url=url.format(db.server.port))
    assert summary(scored) == [("(database)", "check_error", "Critical")]
    assert "hunter2" not in repr(scored)
    assert [each.status for each in scored.scan.measurements] == ["error", "error"]


def test_a_row_limit_takes_the_latest_rows_compares_with_all_and_says_so(db):
    db.fill("int", [None, 5, 6, 5])
    sources = [Source("t", row_limit=2, expected_row_floor=4)]
    nulls, duplicates, floor = db.measure(rule("t", "v", "null"), rule("t", "v", "duplicate"), sources=sources)
    assert (nulls.status, floor.status) == ("pass", "pass")
    assert db.sql(duplicates.failing_rows_sql) == [(3, 5)]
    assert all("Limited to the latest 2 of 4 rows" in each.message for each in (nulls, duplicates))


def test_a_bad_source_setting_is_reported_and_the_table_still_checked(db):
    db.fill("int", [None])
    scored = db.check(rule("t", "v", "null"), sources=[Source("t", id_column="nope")])
    assert summary(scored) == [("t.v", "null", "Critical"), ("t.id_column", "check_error", "Moderate")]


def test_selecting_a_table_with_the_rules_that_read_it(db):
    for table in ("parent", "child", "other"):
        db.fill("int", [1], table=table)
    db.write_rules(
        rule("parent", "v", "null"),
        rule("child", "v", "null"),
        rule("child", "v", "referential", "parent.id"),
        rule("other", "x", "expression", "v IN (SELECT v FROM parent)"),
    )
    assert [each.rule.row for each in db.measure(selection=Selection(("PARENT",)))] == [2]
    assert [each.rule.row for each in db.measure(selection=Selection(("parent",), with_referrers=True))] == [2, 4, 5]
    with pytest.raises(DqError, match='Did you mean "parent"'):
        db.check(selection=Selection(("parnet",), was_typed=True))


def test_more_rules_than_a_statement_has_columns(db):
    db.fill("int", range(10))
    measured = db.measure(*(rule("t", "v", "range", f"..{limit}") for limit in range(2000)))
    assert [each.affected_row_count for each in measured] == [max(9 - limit, 0) for limit in range(2000)]


def test_the_reference_workload_agrees_with_one_plain_query_a_rule(db, monkeypatch):
    monkeypatch.setenv("PGDATABASE", db.name)
    spec = importlib.util.spec_from_file_location("peers", ROOT / "benchmarks/peers.py")
    spec.loader.exec_module(peers := importlib.util.module_from_spec(spec))
    db.sql((ROOT / "benchmarks/shop.sql").read_text().replace(":orders", "24000").partition("VACUUM")[0])
    with (ROOT / "benchmarks/rules.csv").open() as file:
        rules = list(csv.DictReader(file))
    expected = [len(db.sql(peers.failing_rows(each))) for each in rules]
    assert sum(map(bool, expected)) > 15
    assert [each.affected_row_count for each in db.measure(*rules)] == expected
