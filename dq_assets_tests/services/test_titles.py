"""What the title of a ticket, an alert or a message calls its incident."""

import json

from dq_assets_tests.support import rule


def test_a_title_counts_only_rows_and_names_a_metrics_figure(everywhere):
    world = everywhere
    world.db.sql(
        "CREATE TABLE sales AS SELECT timestamptz '2026-02-01 12:00Z' + n % 29 * interval '1 day' AS at, "
        "n % 2 AS brand, CASE WHEN n % 29 = 28 THEN 100 ELSE 1 END AS cost FROM generate_series(1, 580) AS n"
    )
    heavy = {"min_severity": "Critical"}
    world.db.write_rules(
        rule("t", "a", "null", **heavy),
        rule("sales", "at", "metric", "sum(cost) by brand within 10%", **heavy),
        rule("sales", "at", "freshness", "1h", **heavy),
    )
    assert not world.run(a=1)
    assert {ticket.fields["summary"] for ticket in world.jira.tickets} == {
        "[DQ] t.a — null (1 row)",
        "[DQ] sales.at — metric sum(cost) by brand",
        "[DQ] sales.at — freshness",
    }
    titles = {
        "Slack": [world.last_message],
        "email": [each["Subject"] for each in world.inbox],
        "PagerDuty": [each.body["payload"]["summary"].partition(":")[0] for each in world.pagerduty.writes],
        "webhooks": [json.loads(each.raw)["text"].splitlines()[0] for each in world.receiver.writes],
    }
    for service, own in titles.items():
        assert "metric sum(cost) by brand" in " ".join(own).replace("`", ""), service


def test_a_summary_names_an_incident_once_whatever_befell_it(connected):
    world = connected
    world.db.write_rules(rule("t", "a", "null"), rule("t", "b", "null"), rule("t", "nope", "null"))
    world.slack.down = True
    world.run(a=5, b=5)
    world.run(a=30, b=0)
    world.follow_up(minutes=600)
    world.slack.down = False
    world.run()
    lines = world.last_message.splitlines()
    [worst], [fixed], [broken] = ([line for line in lines if name in line] for name in ("`t.a`", "`t.b`", "nope"))
    assert all(f"*{change}*" in worst for change in ("New", "Worse", "Overdue"))
    assert [lines[lines.index(line) - 1] for line in (worst, fixed, broken)] == [
        "*Top Critical*",
        "*Fixed*",
        "*Not checked*",
    ]
