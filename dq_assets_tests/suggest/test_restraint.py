"""Rules that cannot fail, or that describe an accident of today's rows, are not suggested."""

import pytest

from dq_assets_tests.suggest.tables import DICE, constraints, suggested


@pytest.fixture
def db(db):
    db.sql(DICE)
    return db


def subjects(*tables):
    return {(each.field_name, each.rule_type) for each in suggested(*tables)}


def test_an_empty_table_gets_no_rules(db):
    db.sql("""
        CREATE TABLE shops (id int PRIMARY KEY); CREATE TABLE sales (shop_id int);
        ALTER TABLE sales ADD FOREIGN KEY (shop_id) REFERENCES shops NOT VALID""")
    assert suggested() == []


def test_what_the_database_enforces_gets_no_rule(db):
    db.sql("""
        CREATE DOMAIN weight AS int NOT NULL CHECK (VALUE BETWEEN 0 AND 999);
        CREATE TABLE shops AS SELECT generate_series(0, 9) AS id; ALTER TABLE shops ADD PRIMARY KEY (id);
        CREATE TABLE sales (
            shop_id int NOT NULL REFERENCES shops, ticket_no int NOT NULL, email text NOT NULL, grams weight,
            kind text NOT NULL CHECK (kind IN ('cash', 'card')), twice int GENERATED ALWAYS AS (grams * 2) STORED,
            UNIQUE (shop_id, ticket_no));
        CREATE UNIQUE INDEX ON sales (lower(email));
        INSERT INTO sales
        SELECT i % 10, i / 10, i || '@example.com', dice(i, 1), (ARRAY['cash', 'card'])[1 + dice(i, 2) % 2]
        FROM generate_series(1, 600) i""")
    assert subjects("sales") == {("email", "format")}


@pytest.mark.parametrize(
    "bypass",
    [
        "ALTER TABLE sales DISABLE TRIGGER ALL",
        "SET session_replication_role = replica; INSERT INTO sales VALUES (7)",
    ],
)
def test_a_foreign_key_that_was_bypassed_gets_a_rule(db, bypass):
    db.sql("""
        CREATE TABLE shops (id int PRIMARY KEY); CREATE TABLE sales (shop int REFERENCES shops);
        INSERT INTO shops VALUES (1); INSERT INTO sales VALUES (1)""")
    assert suggested() == []
    db.sql(bypass)
    assert constraints(suggested(), "referential") == {"shop": "shops.id"}


@pytest.mark.parametrize(
    ("columns", "accident"),
    [
        ("CASE WHEN i % 50 > 0 THEN md5(i::text) END AS notes", ("notes", "blank")),
        ("CASE WHEN i % 50 > 0 THEN DATE '2020-01-01' + i END AS return_date", ("return_date", "null")),
        ("'v2.' || i % 3 AS app_version", ("app_version", "accepted_values")),
        ("'Product ' || i AS name", ("name", "format")),
        ("i AS row_index", ("row_index", "out_of_range")),
        ("dice(i, 1) % 40 AS shop_id, md5((dice(i, 1) % 40)::text) AS label", ("shop_id", "consistent")),
    ],
)
def test_accidents(db, columns, accident):
    db.sql(f"CREATE TABLE t AS SELECT {columns} FROM generate_series(1, 600) i")
    assert accident not in subjects()


@pytest.mark.parametrize(
    "columns",
    [
        "CASE WHEN i % 60 = 0 THEN 'refund' ELSE 'sale' END AS kind, "
        "(50 + dice(i, 1) % 50) * CASE WHEN i % 60 = 0 THEN -1 ELSE 1 END AS amount",
        "CASE WHEN i % 60 = 0 THEN 'C' ELSE '' END || i AS invoice_no, "
        "(1 + dice(i, 1) % 9) * CASE WHEN i % 60 = 0 THEN -1 ELSE 1 END AS quantity",
        "CASE WHEN i % 400 = 0 THEN '12.5' ELSE (10 + dice(i, 1) % 9)::text END AS litres",
    ],
)
def test_a_rare_kind_of_row_is_no_fault(db, columns):
    db.sql(f"CREATE TABLE t AS SELECT {columns} FROM generate_series(1, 1200) i")
    assert {each.affected_row_count for each in suggested()} == {0}


def test_a_column_that_the_schema_leaves_optional_is_not_required(db):
    db.sql("""
        CREATE TABLE t AS SELECT md5(i::text) AS title, CASE WHEN i % 8 > 0 THEN md5(i::text) END AS company
        FROM generate_series(1, 600) i; ALTER TABLE t ALTER title SET NOT NULL""")
    assert ("company", "blank") not in subjects()


def test_a_calendar_keeps_its_own_limits(db):
    db.sql("CREATE TABLE t AS SELECT 1 + i / 200 AS month FROM generate_series(1, 600) i")
    assert constraints(suggested(), "out_of_range") == {"month": "1..12"}
