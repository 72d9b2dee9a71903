"""A table that is loaded day by day, for tests of what is shown of a bad load."""

from dq_assets.ledger.imports import ImportEvent
from dq_assets_tests.support import rule

RULE = rule("orders", "amount", "null", threshold="3%")


def start(world, *rules, nulls_in=50, baseline=False):
    """Checks 20,000 orders, in which one `amount` of every so many is NULL."""
    world.db.sql(
        "CREATE TABLE orders (id serial PRIMARY KEY, partner text, region text, amount int, code int DEFAULT 1);"
        "INSERT INTO orders (partner, region, amount) "
        f"SELECT 'p' || n % 7, 'r' || n % 3, CASE WHEN n % {nulls_in} > 0 THEN 1 END FROM generate_series(1, 20000) n"
    )
    world.db.write_rules(*rules or [RULE])
    assert not world.run(baseline=baseline)


def load(world, bad=100, partner="acme-secret", region=None, code=1):
    """Adds 400 orders, and reports the import. So many of them have no `amount`, and share the values given."""
    world.db.sql(
        "INSERT INTO orders (partner, region, amount, code) SELECT "
        "coalesce(CASE WHEN n <= %(bad)s THEN %(partner)s END, 'p' || mod(n, 7)), "
        "coalesce(CASE WHEN n <= %(bad)s THEN %(region)s END, 'r' || mod(n, 3)), "
        "CASE WHEN n > %(bad)s THEN 1 END, CASE WHEN n > %(bad)s THEN 1 ELSE %(code)s END "
        "FROM generate_series(1, 400) n",
        {"bad": bad, "partner": partner, "region": region, "code": code},
    )
    world.timer.advance(hours=12)
    world.ledger.imports.receive(ImportEvent("orders", 400, f"{world.timer.now():%Y-%m-%dT%H:%M}"), world.timer.now())


def load_and_run(world, **options):
    load(world, **options)
    assert not world.run(hours=12)
