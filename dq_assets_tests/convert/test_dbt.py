"""files/manifest.json is what dbt compiled from files/dbt, cut down to the fields and the SQL that are read."""

import json

import pytest

from dq_assets.convert.dbt import convert_manifest
from dq_assets.convert.manifest import Manifest
from dq_assets_tests.convert.verdicts import FILES, as_named, rows_of, sheet_of, verdicts
from dq_assets_tests.support import dq

MANIFEST = FILES / "manifest.json"


@pytest.fixture
def manifest():
    return json.loads(MANIFEST.read_text())


def node(manifest, name):
    return next(each for each in manifest["nodes"].values() if each["name"] == name)


def convert(manifest):
    return {test.name: test for test in convert_manifest(Manifest.model_validate(manifest))}


def test_every_converted_test_gives_dbts_verdict_in_a_database_of_another_name(shop):
    done = dq("convert", "dbt", str(MANIFEST))
    assert done.returncode == 0
    assert done.stderr.endswith("Converted 51 of 52 tests. 1 more is disabled in dbt.\n")
    found = verdicts(shop, done.stdout)
    assert found.pop("dbt source freshness shop.orders") == "warn"
    assert (found, len(found)) == (as_named(found), 50)
    inactive = {row["field_name"]: row["notes"] for row in rows_of(done.stdout) if row["active"] == "no"}
    assert list(inactive) == ["pass_left_out", "disabled"]
    assert "would never notice a change" in inactive["pass_left_out"]


def test_a_workbook_holds_the_same_rules_and_is_never_overwritten(shop, tmp_path):
    path = str(tmp_path / "rules.xlsx")
    assert dq("convert", "dbt", str(MANIFEST), "--output", path).returncode == 0
    shop.sheet.write_text(dq("convert", "dbt", str(MANIFEST)).stdout)
    from_workbook, from_text = ([(each.key, each.status) for each in shop.measure(rules=at)] for at in (path, None))
    assert from_workbook == from_text
    assert "never overwritten" in dq("convert", "dbt", str(MANIFEST), "--output", path).stderr


@pytest.mark.parametrize(
    ("name", "cells"),
    [
        ("fail_null", [("public.orders", "code", "null", "", "", "High")]),
        ("warn_null", [("public.orders", "code", "null", "", "", "")]),
        ("pass_alias", [("public.buyers", "id", "duplicate", "", "", "High")]),
        ("fail_orphan", [("public.orders", "customer_id", "referential", "public.buyers(id)", "", "High")]),
        ("fail_letter_case", [("public.orders", "status", "accepted_values", "paid|it's", "", "High")]),
        ("fail_null_reached", [("public.orders", "code", "null", "", *each) for each in (("", ""), ("1", "High"))]),
    ],
)
def test_common_tests_become_our_own_types(manifest, name, cells):
    columns = ("source_table", "field_name", "rule_type", "constraint", "threshold", "min_severity")
    assert [tuple(getattr(row, column) for column in columns) for row in convert(manifest)[name].rows] == cells


def test_a_test_of_columns_notices_a_column_that_is_dropped_later(shop, manifest):
    shop.sql('ALTER TABLE orders DROP COLUMN "Line"')
    assert verdicts(shop, sheet_of([convert(manifest)["pass_columns"]])) == {"dbt test pass_columns": "fail"}


def test_a_redefined_test_is_taken_from_its_compiled_sql(shop, manifest):
    manifest["macros"]["macro.small.default__test_unique"] = {"name": "default__test_unique", "package_name": "small"}
    node(manifest, "pass_unique")["compiled_code"] = 'select 1 from "soda"."public"."orders"'
    tests = convert(manifest)
    assert verdicts(shop, sheet_of([tests["pass_unique"]])) == {"dbt test pass_unique": "fail"}
    assert "Run `dbt compile`" in tests["fail_unique"].problem


@pytest.mark.parametrize(
    ("change", "reason"),
    [
        ({"compiled_code": "select 'open"}, "never closed"),
        ({"compiled_code": 'select 1 from "soda"."public"."orders" where ' + "true and " * 4000}, "longer than"),
        ({"depends_on": {}}, "its table is unknown"),
        ({"resource_type": "unit_test"}, "made-up rows"),
    ],
)
def test_what_cannot_be_converted_is_an_inactive_row_with_the_reason(manifest, change, reason):
    node(manifest, "fail_singular").update(change)
    [row] = convert(manifest)["fail_singular"].rows
    assert (row.active, reason in row.notes) == ("no", True)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (None, "Cannot read"),
        ("{", "is not a dbt manifest"),
        ('{"metadata": {"dbt_schema_version": "dbt/run-results/v6.json"}}', "is not a dbt manifest"),
        ('{"metadata": {"dbt_schema_version": "/manifest/", "adapter_type": "duckdb"}, "nodes": {}}', "for duckdb"),
        ('{"metadata": {"dbt_schema_version": "/manifest/"}, "nodes": {}}', "no test to convert"),
    ],
)
def test_a_wrong_file_gets_a_sentence(tmp_path, content, message):
    if content:
        (tmp_path / "manifest.json").write_text(content)
    done = dq("convert", "dbt", "manifest.json")
    assert (done.returncode, done.stdout, message in done.stderr) == (2, "", True)


@pytest.mark.parametrize(
    ("column_type", "values", "quote"),
    [
        ("boolean", [True, False], True),
        ("boolean", [True, False], False),
        ("numeric", [-1, 1.5], True),
        ("real", [-1, 0.5], False),
        ("date", ["2026-01-02", "2026-03-04"], True),
        ("char(5)", ["a|b", "=1"], True),
        ("text", ["", " a,b"], True),
    ],
)
def test_accepted_values_are_compared_in_the_columns_own_type(db, manifest, column_type, values, quote):
    db.fill(column_type, map(str, values), table="orders")
    arguments = node(manifest, "pass_quote")["test_metadata"]["kwargs"]
    for listed, verdict in ((values, "pass"), (values[1:], "fail")):
        arguments.update(column_name="v", values=listed, quote=quote)
        assert verdicts(db, sheet_of([convert(manifest)["pass_quote"]])) == {"dbt test pass_quote": verdict}
