"""Ways in which a bad load could be let go too soon, held too long, or told twice."""

from datetime import timedelta
from functools import partial

import pytest

from dq_assets_tests.loads.shop import Shop, figures
from dq_assets_tests.support import rule


@pytest.fixture
def shop(world):
    """Within its threshold, and checked once."""
    shop = Shop(world, threshold="5%")
    shop.check()
    return shop


@pytest.fixture
def coded(world):
    """Its rule refuses the partner acme, in any spelling."""
    shop = Shop(world)
    world.db.write_rules(rule("orders", "partner", "format", "[pP][0-9]", threshold="5%"))
    shop.check()
    shop.load(bad=300)
    shop.check()
    return shop


@pytest.mark.parametrize("rows", ["true", "id > 20000"])
def test_a_bad_row_that_gets_another_bad_value_is_neither_mended_nor_news(coded, rows):
    coded.sql(f"UPDATE orders SET partner = upper(partner) WHERE {rows}")
    assert figures(coded.check()) == ("written", 300, 1000, True)
    assert coded.world.changes("partner") == ["opened"]


def test_an_accepted_row_that_gets_another_bad_value_counts_again(coded):
    coded.world.act(coded.world.person().accept, "partner")
    coded.check()
    coded.sql("UPDATE orders SET partner = 'ACME' WHERE id BETWEEN 20001 AND 20100")
    result = coded.check()
    assert (figures(result), result.accepted_row_count) == (("written", 100, 100, True), 200)


def test_a_good_small_load_does_not_join_the_bad_one_before_it(shop):
    shop.load(500, bad=300)
    shop.check()
    for _ in range(2):
        shop.load(200)
        assert figures(shop.check(hours=1)) == ("written", 300, 500, True)
    assert shop.changes == ["opened"]


@pytest.mark.parametrize("action", ["accept", "resolve"])
@pytest.mark.parametrize("checks_between", [0, 2])
def test_reopening_brings_an_accepted_load_back(shop, action, checks_between):
    shop.load(bad=300)
    shop.check()
    shop.act(action)
    for _ in range(checks_between):
        assert shop.check().status == "pass"
    shop.act("reopen")
    result = shop.check()
    assert (figures(result), result.accepted_row_count) == (("written", 300, 1000, True), 0)
    assert shop.incident.status == "open"


def test_reopening_keeps_what_an_earlier_incident_accepted(world):
    shop = Shop(world)
    shop.check()
    shop.act("accept")
    shop.load(bad=30)
    shop.check()
    shop.act("accept")
    shop.check()
    shop.act("reopen")
    result = shop.check()
    assert (result.affected_row_count, result.accepted_row_count) == (30, 400)


def test_steady_dirt_is_no_bad_load_after_an_acceptance_is_taken_back(world):
    shop = Shop(world)
    shop.check()
    shop.act("accept")
    shop.check()
    shop.act("reopen")
    shop.load(10_000)
    assert figures(shop.check()) == ("written", 200, 10_000, False)


def test_a_reopened_load_over_a_baseline_still_closes_when_it_is_mended(world):
    shop = Shop(world)
    shop.check(baseline=True)
    shop.load(bad=300)
    shop.check()
    shop.act("resolve")
    shop.act("reopen")
    shop.check()
    shop.mend()
    shop.check()
    assert shop.incident.resolution == "fixed"


def test_a_load_that_is_mended_while_muted_does_not_come_back_when_the_mute_ends(world):
    shop = Shop(world)
    shop.check(baseline=True)
    shop.load(bad=300)
    shop.check()
    world.act(partial(world.person().mute, world.timer.now() + timedelta(hours=36)), "email")
    shop.mend()
    shop.check()
    shop.check()
    assert shop.changes[-2:] == ["muted", "resolved"]


def test_steady_dirt_that_drifts_over_the_edge_of_a_severity_stays_muted(world):
    shop = Shop(world)
    shop.sql("UPDATE orders SET email = CASE WHEN id > 990 THEN 'x' END")
    shop.check(baseline=True)
    shop.load(bad=70)
    shop.check()
    assert (shop.incident.issue.severity, shop.incident.status, world.changes("email")) == ("High", "muted", ["opened"])
    world.db.write_rules(rule("orders", "email", "null", severity_weight=4))
    shop.check()
    assert shop.incident.status == "open"


def test_a_baseline_taken_on_a_clock_that_was_ahead_hides_no_bad_load(world):
    shop = Shop(world, min_severity="High", severity_weight=1)
    shop.check(hours=24 * 365, baseline=True)
    shop.check(hours=-24 * 365)
    shop.load(bad=150)
    shop.check()
    assert shop.incident.status == "open"


def test_a_load_found_on_a_clock_that_was_ahead_hides_no_later_one(shop):
    shop.load(bad=300)
    shop.check(hours=24 * 365)
    shop.check(hours=-24 * 364)
    assert shop.changes == ["opened"]
    shop.load(bad=200)
    assert figures(shop.check()) == ("written", 200, 1000, True)
    assert shop.changes == ["opened", "bad_load"]


def test_two_loads_of_one_check_are_told_as_one_piece_of_news(world):
    shop = Shop(world)
    shop.sql("CREATE TABLE partners AS SELECT DISTINCT partner AS name FROM orders")
    world.db.write_rules(rule("orders", "partner", "referential", "partners.name"))
    shop.check()
    shop.sql("DELETE FROM partners WHERE name = 'p1'")
    shop.load()
    result = shop.check()
    assert f"{result.affected_row_count - result.load.affected_row_count:,} other rows began" in result.message
    assert "Not mended yet" not in result.message


def test_a_rebuild_that_renumbers_only_the_later_rows_mends_nothing(shop):
    shop.sql("INSERT INTO orders (email) SELECT CASE WHEN n % 3 > 0 THEN 'x' END FROM generate_series(1, 900) AS n")
    assert figures(shop.check()) == ("written", 300, 900, True)
    shop.sql("""CREATE TEMP TABLE old AS SELECT * FROM orders WHERE id <> 20001; TRUNCATE orders;
                INSERT INTO orders SELECT row_number() OVER (ORDER BY id), partner, email FROM old""")
    assert figures(shop.check()) == ("written", 300, 900, True)


def test_a_reload_that_mends_a_load_lets_it_go_although_new_rows_fail_as_usual(shop):
    shop.load(bad=300)
    shop.check()
    shop.mend()
    shop.load(15_000)
    shop.sql("UPDATE orders SET note = 'reloaded'")
    assert figures(shop.check()) == ("column", 300, 15_000, False)
    assert shop.incident.resolution == "fixed"
