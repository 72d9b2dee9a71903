"""`dq check --table T --instead NEW` must say what a check would say once NEW has been published as T."""

import json

import pytest

from dq_assets_tests.gate.gating import check, gate
from dq_assets_tests.support import dq, rule

TRIAL = ("--table", "orders", "--instead", "staging.orders_new")


@pytest.fixture
def shop(db):
    """The replacement lacks orders 91 to 100, and the amounts of its first five are negative."""
    db.sql("""
        CREATE SCHEMA staging;
        CREATE TABLE orders AS SELECT id, 101 - id AS twin, 10 AS amount FROM generate_series(1, 100) AS id;
        ALTER TABLE orders ADD PRIMARY KEY (id);
        CREATE TABLE lines AS SELECT id, id AS order_id, 10 AS amount FROM generate_series(1, 100) AS id;
        CREATE TABLE staging.orders_new AS SELECT * FROM orders WHERE id <= 90;
        UPDATE staging.orders_new SET amount = -1 WHERE id <= 5""")
    return db


def results(*arguments):
    found = json.loads(check(*arguments, "--format", "json").stdout)["results"]
    names = ("source_table", "status", "checked_row_count", "affected_row_count", "accepted_row_count")
    return {each["row"]: tuple(each[name] for name in names) for each in found}


@pytest.mark.parametrize("name", ["staging.orders_new", "staging.orders", "orders_new"])
@pytest.mark.parametrize("is_first", [False, True])
def test_every_way_of_naming_the_table_reads_the_replacement(shop, name, is_first):
    negative = "SELECT FROM {} WHERE amount < 0".format
    rules = [
        rule("orders", "amount", "out_of_range", "0.."),
        rule("public.orders" if not is_first else "orders", "twin", "referential", "orders.id"),
        rule("orders", "a", "sql", negative("orders") + ";"),
        rule("orders", "b", "sql", negative(f'{shop.name}."public"."orders" o') + " -- dbt"),
        rule("orders", "c", "sql", negative("public.ORDERS"), filter="orders.id > 2"),
        rule("orders", "d", "sql", f"WITH orders AS (SELECT * FROM public.orders) {negative('orders')}"),
        rule(
            "orders",
            "e",
            "expression",
            "EXISTS (SELECT FROM lines l WHERE (l.id, l.amount) = (orders.id, orders.amount))",
        ),
        rule("orders", "f", "expression", "twin IN (SELECT orders.id FROM public.orders)"),
        rule("orders", "g", "expression", "EXISTS (SELECT FROM orders o WHERE o.id = orders.twin)"),
        rule("orders", "h", "reconcile", "SELECT sum(amount) FROM orders vs SELECT sum(amount) FROM lines"),
        rule("orders", "orders.amount * 2", "out_of_range", "0.."),
        rule("lines", "order_id", "referential", "orders(id)" if is_first else "orders"),
        rule("lines", "i", "sql", "SELECT FROM lines JOIN orders USING (id) WHERE orders.amount < 0", filter="id > 1"),
        rule("lines", "j", "expression", "order_id IN (SELECT id FROM orders WHERE id IN (SELECT twin FROM orders))"),
    ]
    shop.write_rules(*rules, rule("lines", "amount", "out_of_range", "0..1"))
    shop.sql(
        f"CREATE TABLE copied AS TABLE staging.orders_new; DROP TABLE staging.orders_new; "
        f"CREATE TABLE {name} AS TABLE copied"
    )
    if is_first:
        shop.sql("DROP TABLE orders")
    tried = results("--table", "orders", "--instead", name)
    shop.sql(
        "DROP TABLE IF EXISTS orders; ALTER TABLE copied RENAME TO orders; ALTER TABLE orders ADD PRIMARY KEY (id)"
    )
    shop.write_rules(*rules)
    assert tried == results()
    assert [each[1] for each in tried.values()] == ["fail"] * len(rules)


@pytest.mark.parametrize(
    "broken",
    [
        rule("orders", "twin", "null"),
        rule("orders", "x", "sql", "SELECT FROM orders WHERE twin < 0"),
        rule("lines", "order_id", "referential", "orders.twin"),
        rule("lines", "x", "sql", "SELECT FROM orders WHERE twin < 0"),
        rule("orders", "x", "sql", "SELECT FROM seen WHERE amount < 0"),
        rule("orders", "id", "referential", "seen.id"),
        rule("orders", "x", "expression", "lowest() > 0"),
        rule("orders", "x", "sql", "WITH orders AS (TABLE lines) SELECT FROM public.orders WHERE amount < 0"),
        rule("orders", "x", "sql", "WITH orders (n) AS (TABLE lines) SELECT FROM public.orders WHERE amount < 0"),
    ],
)
def test_a_missing_column_or_a_way_around_the_replacement_is_exit_2(shop, broken):
    shop.sql("""
        ALTER TABLE staging.orders_new DROP twin; CREATE VIEW seen AS TABLE orders;
        CREATE FUNCTION lowest() RETURNS int STABLE LANGUAGE sql AS 'SELECT min(amount) FROM orders'""")
    shop.write_rules(rule("orders", "id", "null"), broken)
    assert (gate(), gate(*TRIAL)) == (0, 2)


def test_a_view_can_be_the_replacement_and_an_empty_table_fails(shop):
    shop.write_rules(rule("orders", "x", "sql", "SELECT FROM orders WHERE amount < 0"))
    shop.sql("CREATE VIEW negated AS SELECT id, -amount AS amount FROM orders; TRUNCATE staging.orders_new")
    assert (gate("--table", "orders", "--instead", "negated"), gate(*TRIAL, "--fail-on", "critical")) == (1, 1)


def test_the_history_of_the_real_table_excuses_only_the_same_rows_and_is_not_changed(world, shop):
    shop.write_rules(rule("orders", "amount", "out_of_range", "0.."), rule("orders", "", "schema"))
    shop.sql("DROP TABLE staging.orders_new; UPDATE orders SET amount = -1 WHERE id <= 5")
    shop.sql("CREATE TABLE staging.orders_new (LIKE orders INCLUDING ALL); INSERT INTO staging.orders_new TABLE orders")
    world.run()
    assert (gate(*TRIAL), gate(*TRIAL, "--new")) == (1, 0)
    world.act(world.person().accept, "amount")
    world.run()
    assert gate(*TRIAL) == 0
    shop.sql("UPDATE staging.orders_new SET amount = CASE WHEN id BETWEEN 6 AND 10 THEN -1 ELSE 10 END")
    assert (gate(*TRIAL), gate(*TRIAL, "--new"), gate()) == (1, 1, 0)
    shop.sql("UPDATE staging.orders_new SET amount = 10; ALTER TABLE staging.orders_new DROP twin")
    assert [each[1] for each in results(*TRIAL).values()] == ["pass", "fail"]


def test_a_bad_load_counts_in_the_table_that_holds_it(world, shop):
    shop.write_rules(rule("orders", "amount", "out_of_range", "0..", threshold="20%"))
    load = "INSERT INTO {} SELECT id, 1, -1 FROM generate_series(101, 120) AS id".format
    shop.sql("TRUNCATE staging.orders_new; INSERT INTO staging.orders_new TABLE orders")
    world.run()
    shop.sql(load("staging.orders_new"))
    assert (gate(), gate(*TRIAL)) == (0, 1)
    shop.sql(f"DELETE FROM staging.orders_new WHERE id > 100; {load('orders')}")
    world.run()
    assert (gate(), gate(*TRIAL)) == (1, 0)


def test_personal_columns_stay_protected_in_the_replacement(shop):
    shop.sql("""
        ALTER TABLE orders ADD email text; CREATE VIEW seen AS TABLE orders;
        ALTER TABLE staging.orders_new ADD email text DEFAULT 'secret@example.com'""")
    shop.write_rules(
        rule("seen", "email", "pii"),
        rule("orders", "email", "length", "0..3", share_values="yes"),
        rule("orders", "x", "sql", "SELECT email FROM orders", share_values="yes"),
    )
    done = check(*TRIAL, "--format", "json")
    assert (len(json.loads(done.stdout)["issues"]), "secret" in done.stdout) == (2, False)


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (["--instead", "lines"], "one --table"),
        (["--table", "orders", "--instead", ""], "needs a table's name"),
        (["--table", "orders", "--instead", "public.orders"], "itself"),
        (["--table", "orders", "--instead", "orders_new"], 'Did you mean "staging.orders_new"'),
    ],
)
def test_bad_arguments_are_exit_2(shop, arguments, words):
    shop.write_rules(rule("orders", "id", "null"))
    done = dq("check", *arguments)
    assert (done.returncode, words in done.stderr) == (2, True)
