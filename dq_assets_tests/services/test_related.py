"""Related incidents: who is related, the links between their tickets, and their group in Slack."""

from collections import Counter
from dataclasses import replace
from datetime import timedelta

import pytest

from dq_assets.app.deliver import Services
from dq_assets.app.incident_records import records_of
from dq_assets.incidents.incident import State, Update
from dq_assets.services.jira.setup import examine_project
from dq_assets_tests.incidents import orders
from dq_assets_tests.incidents.made_up import bad_load, opening, save
from dq_assets_tests.support import rule


def deliver(world):
    world.timer.advance(minutes=5)
    return [report.error for report in Services(world.workspace).to_all() if report.error]


def one_load(world, count, table="t"):
    now = world.timer.now()
    return save(world, *(opening(now, table, f"f{number}", load=bad_load(now)) for number in range(count)))


def pairs(world):
    return sorted(link[1:] for link in world.jira.links)


def test_only_one_bad_load_or_a_parent_that_falls_short_relates_incidents(either_ledger, world):
    now = world.timer.now()
    load = bad_load(now)
    ended = replace(opening(now, field="resolved", load=load).incident, status=State.RESOLVED, resolved_at=now)
    incidents = save(
        world,
        opening(now, field="first", load=load),
        opening(now, field="second", load=replace(load, number=7, since=now - timedelta(days=3))),
        opening(now, field="earlier load", load=bad_load(now - timedelta(hours=1))),
        opening(now, field="good load", load=replace(load, is_bad=False)),
        opening(now, "u", "other table", load=load),
        Update(ended),
        opening(now, "u", "orphans", "referential", parent_table="parent"),
        opening(now, "v", "more orphans", "referential", parent_table="parent"),
        opening(now, "u", "of a sound parent", "referential", parent_table="t"),
        opening(now, "parent", "late", "freshness"),
        opening(now, "parent", "short", "volume"),
        opening(now, "parent", "dirty"),
        opening(now, "stranger", "late elsewhere", "freshness"),
    )
    fields = {each.incident_id: each.key.field_name for each in incidents}
    singly = [records_of(world.workspace, [each])[0] for each in incidents]
    assert singly == records_of(world.workspace, incidents)
    assert {each["field_name"]: {fields[name] for name in each["related"]} for each in singly if each["related"]} == {
        "first": {"second"},
        "second": {"first"},
        "orphans": {"late", "short"},
        "more orphans": {"late", "short"},
        "late": {"orphans", "more orphans"},
        "short": {"orphans", "more orphans"},
    }


def test_a_few_tickets_all_link_to_one_another_once(either):
    first, *_ = one_load(either, 3)
    one_load(either, 1, "u")
    assert not deliver(either)
    calls = either.jira.count("link") + either.jira.count("link_types")
    assert not deliver(either)
    assert pairs(either) == [("DQ-1", "DQ-2"), ("DQ-1", "DQ-3"), ("DQ-2", "DQ-3")]
    assert {name for name, *_ in either.jira.links} == {"Relates"}
    assert either.jira.count("link") + either.jira.count("link_types") == calls
    assert f"related: {first.incident_id}, " in either.jira.tickets[1].fields["description"]


@pytest.mark.parametrize("fault", ["drop_after", "500_after", "drop_before", "500", "429", "html", "html_200"])
def test_one_link_whatever_happens_to_the_first_try(world, fault):
    world.add_services(cloud=False).jira.fail(fault, route="link")
    one_load(world, 2)
    assert not deliver(world)
    assert pairs(world) == [("DQ-1", "DQ-2")]


@pytest.mark.parametrize("obstacle", ["linking_enabled", "linking_allowed", "link_types"])
def test_a_project_that_cannot_link_gets_its_tickets_and_the_links_once_it_can(either, obstacle):
    jira, usual = either.jira, getattr(either.jira, obstacle)
    setattr(jira, obstacle, jira.link_types[:1] if obstacle == "link_types" else False)
    one_load(either, 2)
    assert not deliver(either)
    assert (len(jira.tickets), jira.links) == (2, [])
    assert "go unlinked" in examine_project(either.workspace)
    setattr(jira, obstacle, usual)
    assert not deliver(either)
    assert (pairs(either), "unlinked" in examine_project(either.workspace)) == ([("DQ-1", "DQ-2")], False)


def test_a_link_that_is_refused_for_one_ticket_stops_no_other(connected, monkeypatch):
    monkeypatch.setattr("dq_assets_tests.standins.jira.MOST_LINKS_ON_CLOUD", 1)
    one_load(connected, 3)
    one_load(connected, 2, "u")
    assert not deliver(connected)
    assert pairs(connected) == [("DQ-1", "DQ-2"), ("DQ-4", "DQ-5")]


def test_a_link_made_by_hand_is_not_doubled_and_one_removed_by_hand_stays_removed(either):
    either.jira.linking_allowed = False
    one_load(either, 3)
    deliver(either)
    either.jira.linking_allowed, either.jira.links = True, [("Blocks", "DQ-2", "DQ-1")]
    deliver(either)
    assert pairs(either) == [("DQ-1", "DQ-3"), ("DQ-2", "DQ-1"), ("DQ-2", "DQ-3")]
    either.jira.links.clear()
    deliver(either)
    assert not either.jira.links


def test_two_hundred_tickets_of_one_load_get_one_link_each_and_one_group_in_slack(connected):
    world = connected
    world.jira.enforce_rate_limits = True
    world.run()
    one_load(world, 200)
    assert not deliver(world)
    ends = Counter(key for pair in pairs(world) for key in pair)
    assert (len(world.jira.links), len(ends), ends["DQ-1"], world.jira.throttled) == (199, 200, 199, 0)
    assert (world.last_message.count("•"), "and 191 more related" in world.last_message) == (1, True)

    world.act(world.person().resolve, "f0")
    assert not deliver(world)
    assert (world.jira.ticket("DQ-1").status, len(world.jira.links)) == ("Done", 199)


def test_orphans_are_linked_and_grouped_with_the_parent_that_is_empty(connected):
    world = connected
    world.db.sql("CREATE TABLE parent AS SELECT 1 AS id")
    world.db.write_rules(
        rule("t", "a", "referential", "parent.id"), rule("parent", "id", "null"), rule("t", "b", "null")
    )
    world.run(b=5)
    world.db.sql("DELETE FROM parent")
    assert not world.run()
    keys = {ticket.fields["summary"].split()[1]: ticket.key for ticket in world.jira.tickets}
    assert [set(pair) for pair in pairs(world)] == [{keys["t.a"], keys["parent"]}]
    lines = [line.split("`") for line in world.last_message.splitlines() if "`" in line]
    assert {line[1] for line in lines[:2]} == {"t.a", "parent"}
    assert [line[0].split()[0] for line in lines[:3]] == ["•", "◦", "•"]


def test_incidents_that_began_in_one_load_stay_related_when_one_has_another(world):
    orders.start(world, orders.RULE, rule("orders", "code", "null"))
    orders.load_and_run(world, code=None)
    orders.load_and_run(world)
    [record] = records_of(world.workspace, [world.incident("amount")])
    assert record["related"] == [world.incident("code").incident_id]
