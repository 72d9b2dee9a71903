"""The demo's shop tells the story that the manual promises."""

from datetime import UTC, datetime, timedelta

from dq_assets.demo import shop


def test_the_demo_breaks_a_load_that_the_table_hides_and_mends_it(world):
    now = datetime.now(UTC)
    world.configure(DQ_RULES=shop.RULES)
    # Only the last morning is checked, which keeps the test quick.
    *_, world.timer.moment = shop.live_through_history(world.db.url, now - timedelta(days=3), now)
    world.run(hours=0)
    before = {each.incident_id for each in world.ledger.select()}
    shop.play(world.db.url, "break")
    world.run(hours=0.01)
    [incident] = [each for each in world.ledger.select() if each.incident_id not in before]
    issue = incident.issue
    assert (issue.key.subject, issue.severity, issue.is_held_only) == ("orders.product_id", "Critical", True)
    assert dict(issue.causes[0].where) == {"channel": "marketplace"}
    shop.play(world.db.url, "mend")
    world.run(hours=0.01)
    assert world.incident("product_id").resolution == "fixed"
