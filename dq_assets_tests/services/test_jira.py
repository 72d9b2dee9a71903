from dataclasses import replace
from functools import partial

import pytest

from dq_assets.services.receipts import stored_tickets
from dq_assets_tests.support import rule


def test_critical_and_high_get_one_ticket_each_that_says_it_all(either):
    world = either
    world.jira.users["ana@example.com"] = "ana-id"
    world.db.write_rules(
        rule("t", "a", "null", owner="ana@example.com", notes="Reload it."),
        rule("t", "b", "null"),
        rule("t", "c", "null"),
    )
    for _ in range(3):
        assert not world.run(a=30, b=5, c=1)
    critical, high = (ticket.fields for ticket in world.jira.tickets)
    assert critical["summary"] == "[DQ] t.a — null (30 rows)"
    assert [each["priority"]["name"] for each in (critical, high)] == ["Highest", "High"]
    assert {"data-quality", "t"} < set(critical["labels"])
    assert "ana-id" in critical["assignee"].values()
    for text in (
        "a must not be NULL",
        "30%",
        "Reload it.",
        "severity_score: 82.3",
        "sample_record_id: 1",
        'WHERE "a" IS NULL',
    ):
        assert text in critical["description"]
    assert f"{world.airtable.tables['IssuesLog'].id}/{world.rows[0]['id']}]" in critical["description"]


def test_a_ticket_comes_when_it_gets_to_high_and_hears_of_each_change_once(either):
    world = either
    for count in (1, 5, 6, 30, 30, 0, 0, 5):
        world.run(a=count)
    [ticket] = world.jira.tickets
    assert [text.split(".")[0] for text in ticket.comments] == [
        "Another bad load arrived",
        "This got worse",
        "This is resolved",
        "This is open again",
    ]
    assert (ticket.status, ticket.fields["priority"]["name"]) == ("To Do", "Highest")


def test_a_rule_that_flaps_every_hour_keeps_its_one_ticket_open(connected):
    for hour in range(30):
        connected.run(hours=1, a=0 if hour % 2 else 5)
    [ticket] = connected.jira.tickets
    assert (ticket.status, len(connected.rows)) == ("To Do", 1)
    told = [text.split(".")[0] for text in ticket.comments]
    assert told == ["This is resolved", "This is open again", *["Another bad load arrived"] * 2]


@pytest.mark.parametrize(("moved_to", "status"), [("In Progress", "Acknowledged"), ("Won't Do", "Muted")])
def test_moving_the_ticket_moves_the_incident_and_its_row(either, moved_to, status):
    either.run(a=5)
    either.jira.move("DQ-1", moved_to)
    either.follow_up()
    either.run()
    assert (either.incident().status, either.rows[0]["status"]) == (status.lower(), status)
    assert (either.jira.tickets[0].status, either.jira.tickets[0].comments) == (moved_to, [])


def test_a_closed_ticket_is_checked_again_at_once(either):
    world = either
    world.run(a=5, b=5)
    world.nulls(b=0)
    world.jira.move("DQ-1", "Done")
    world.jira.move("DQ-2", "Done")
    world.follow_up()
    unfixed, fixed = world.jira.tickets
    assert (unfixed.status, fixed.status) == ("To Do", "Done")
    assert "5 of 100 rows" in unfixed.comments[0]
    assert [row["status"] for row in world.rows] == ["Open", "Resolved"]
    assert "Fixed" in world.last_message


def test_polling_starts_no_run_and_costs_airtable_and_slack_nothing(connected):
    connected.run(a=5)
    calls = connected.airtable.count() + connected.slack.count()
    assert [connected.follow_up(minutes) for minutes in (1, 3)] == [[], []]
    assert connected.jira.count("bulkfetch") == 1
    assert connected.airtable.count() + connected.slack.count() == calls


def test_a_lost_reply_makes_no_second_ticket_while_search_lags(either):
    world = either
    world.jira.search_lag = 200
    world.jira.fail("drop_after", route="create")
    assert world.run(a=5, b=5)
    assert world.run(hours=0.01)
    assert not world.run()
    assert [ticket.fields["summary"][5:8] for ticket in world.jira.tickets] == ["t.a", "t.b"]
    assert all(row["jira_ticket_url"] for row in world.rows)


def test_a_create_that_was_not_stored_is_made_once_search_has_caught_up(connected):
    connected.jira.fail("500", route="create")
    connected.run(a=5)
    connected.follow_up(minutes=6)
    assert len(connected.jira.tickets) == 1


def test_a_deleted_ticket_is_replaced_once(either):
    either.run(a=5, b=5)
    for key in ("DQ-1", "DQ-3"):
        either.jira.delete(key)
        assert not either.run()
    assert [ticket.key for ticket in either.jira.tickets] == ["DQ-2"]
    assert either.jira.count("create") == 3


def test_an_expired_token_does_not_look_like_deleted_tickets(either):
    either.run(a=5)
    token, either.jira.token = either.jira.token, "rotated"
    [error] = either.run()
    assert "DQ_JIRA_TOKEN" in error
    either.jira.token = token
    either.run()
    assert len(either.jira.tickets) == 1


def test_an_empty_ledger_adopts_the_open_tickets_and_rows(either, tmp_path):
    either.run(a=5)
    either.configure(DQ_HOME=tmp_path / "second")
    either.run()
    either.run(a=0)
    assert [ticket.status for ticket in either.jira.tickets] == ["Done"]
    assert [row["status"] for row in either.rows] == ["Resolved"]


def test_a_screen_without_priority_still_gets_its_tickets(connected):
    connected.jira.screen_fields.discard("priority")
    assert not connected.run(a=5, b=5)
    assert (len(connected.jira.tickets), connected.jira.count("create")) == (2, 3)


def test_a_ticket_that_cannot_be_closed_is_reported(connected):
    connected.run(a=5)
    connected.jira.transitions_allowed = False
    for _ in range(2):
        assert "no way to close DQ-1" in connected.run(a=0)[0]
    assert len(connected.jira.tickets[0].comments) == 1


def test_a_link_attached_by_hand_stands_in_for_a_ticket(connected):
    connected.run(a=1)
    connected.act(partial(connected.person().attach, "https://tracker.example/T-9"))
    connected.run(a=30)
    assert (connected.jira.tickets, connected.rows[0]["jira_ticket_url"]) == ([], "https://tracker.example/T-9")


def test_a_link_typed_into_the_row_is_attached_and_kept(connected):
    connected.run(a=1)
    connected.airtable.edit(
        "IssuesLog", connected.rows[0]["id"], status="Acknowledged", jira_ticket_url="https://tracker.example/T-9"
    )
    connected.run(a=30)
    assert (connected.jira.tickets, connected.incident().attached_url) == ([], "https://tracker.example/T-9")


def test_a_baseline_makes_no_ticket_until_it_gets_worse(connected):
    connected.nulls(a=30, b=5)
    connected.run_in_dagster(baseline=True)
    assert [row["status"] for row in connected.rows] == ["Muted", "Muted"]
    assert "2 muted" in connected.last_message
    connected.run(b=10)
    assert [ticket.fields["summary"] for ticket in connected.jira.tickets] == ["[DQ] t.b — null (5 rows)"]


def test_a_ticket_that_was_hidden_for_a_while_is_not_replaced(connected):
    connected.run(a=5)
    store, name = stored_tickets(connected.workspace), connected.incident().incident_id
    store.put(name, replace(store.get(name), is_gone=True))
    connected.run()
    connected.run(a=0)
    assert [ticket.status for ticket in connected.jira.tickets] == ["Done"]


def test_a_ticket_that_cannot_be_read_holds_up_no_new_one(connected):
    connected.run(a=5)
    connected.jira.move("DQ-1", "In Progress")
    connected.jira.fail("500", route="get", times=3)
    assert connected.run(b=5)
    assert len(connected.jira.tickets) == 2


def test_a_ticket_that_the_workflow_cannot_reopen_is_replaced(connected):
    connected.run(a=5)
    connected.jira.move("DQ-1", "Done")
    connected.jira.transitions_allowed = False
    assert not connected.run() + connected.run()
    assert [ticket.status for ticket in connected.jira.tickets] == ["Done", "To Do"]
    assert connected.rows[0]["jira_ticket_url"].endswith("DQ-2")
