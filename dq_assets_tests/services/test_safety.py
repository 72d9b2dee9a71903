"""What may and may not reach a service, and at what pace."""

import re

from dq_assets_tests.standins.pagerduty import PagerDuty
from dq_assets_tests.standins.receiver import Receiver
from dq_assets_tests.support import rule


def everything_sent(world):
    receiver = world.add(Receiver())
    world.configure(DQ_WEBHOOK_URLS=receiver.url)
    standins = (world.airtable, world.jira, world.slack, world.add(PagerDuty()), receiver)
    return lambda: " ".join(f"{request.query} {request.raw}" for each in standins for request in each.requests)


def test_no_value_leaves_unless_its_rule_shares_values(connected):
    world, sent = connected, everything_sent(connected)
    world.db.sql(
        "CREATE TABLE people (email text PRIMARY KEY, note text);INSERT INTO people VALUES ('id-secret', 'cell-secret')"
    )
    rules = [
        rule("people", "note", "format", "email"),
        rule("people", "x", "expression", "note::int > 0", severity_weight="5"),
    ]
    world.db.write_rules(*rules)
    assert not world.run()
    assert len(world.jira.tickets) == 2
    assert "-secret" not in sent()

    world.db.write_rules(rule("people", "note", "length", "..3", share_values="yes"))
    world.run()
    assert "id-secret: cell-secret" in sent()


def test_hostile_and_long_text_stays_text(connected):
    world, sent = connected, everything_sent(connected)
    hostile = "<!channel> {noformat}[~admin] `*\"x\\' !a.png! <https://evil.example|x>"
    world.db.sql('ALTER TABLE t RENAME TO "my ""table"" <!here>"')
    long = rule(
        'my "table" <!here>',
        hostile + "<" * 5000,
        "expression",
        f"length($${hostile * 400}$$) = 0",
        notes=hostile * 200,
        owner=hostile,
    )
    world.db.write_rules(long)
    assert not world.run()
    assert "<!" not in world.last_message + world.slack.messages[0]["text"]
    assert "<https://evil" not in world.last_message
    markup = re.sub(r"(?s)\{noformat\}.*?\{noformat\}", "", world.jira.tickets[0].fields["description"])
    assert "admin" not in markup
    assert "incident in" in sent()


def test_a_thousand_issues_arrive_within_every_limit(connected):
    world = connected
    for standin in (world.airtable, world.jira, world.slack):
        standin.enforce_rate_limits = True
    world.db.write_rules(*(rule("t", f"check {n}", "expression", "id > 5", owner=f"team {n % 7}") for n in range(1000)))
    assert not world.run()
    assert (len(world.rows), len(world.jira.tickets), len(world.slack.messages)) == (1000, 1000, 1)
    assert all(row["jira_ticket_url"] for row in world.rows)
    assert [each.throttled for each in (world.airtable, world.jira, world.slack)] == [0, 0, 0]


def test_no_other_rule_shares_a_column_that_holds_personal_data(connected):
    world, sent = connected, everything_sent(connected)
    world.db.fill("text", ["ana-secret@example.com"], table="people")
    world.db.write_rules(rule("People", "v", "pii"), rule("t", "x", "sql", "SELECT v FROM people", share_values="yes"))
    assert not world.run()
    assert len(world.jira.tickets) == 2
    assert "-secret" not in sent()


def test_an_error_that_the_planner_meets_quotes_no_cell(db):
    db.fill("text", ["cell-secret"])
    [found] = db.measure(rule("t", "x", "expression", "id = table_to_xml('t', true, true, '')::text::int"))
    assert found.status == "error"
    assert "-secret" not in found.message
