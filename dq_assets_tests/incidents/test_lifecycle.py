"""Each line of the lifecycle, through real scans."""

from datetime import timedelta
from functools import partial

import pytest

from dq_assets.model.errors import DqError
from dq_assets_tests.support import rule


def open_keys(world):
    return sorted((each.key.subject, each.key.error_type) for each in world.ledger.unresolved())


def mute(world, days=60):
    world.act(partial(world.person().mute, world.timer.now() + timedelta(days=days)))


def test_opens_persists_and_resolves_with_its_hours(either_ledger, world):
    world.run(a=5)
    world.run(hours=24, a=6)
    world.run(hours=12, a=0)
    [incident] = world.ledger.select()
    assert (world.changes(), incident.resolution_time_hours) == (["opened", "bad_load", "resolved"], 36)
    assert [count for _, count in world.ledger.trend(incident.incident_id)] == [5, 6, 0]


def test_worse_means_above_the_highest_severity_or_double_the_count_reported(world):
    # In a view with no id, no load can be told, so a few more failing rows are not news as a bad load.
    world.db.sql("CREATE VIEW v AS SELECT a FROM t")
    world.db.write_rules(rule("v", "a", "null"))
    worsened = []
    for count in (6, 11, 12, 2, 12, 23, 25):
        world.run(a=count)
        worsened.append(world.changes().count("worsened"))
    assert worsened == [0, 0, 1, 1, 1, 1, 2]


def test_a_failure_within_a_week_reopens_and_then_needs_a_clean_day(world):
    for hours, count in ((1, 5), (1, 0), (6 * 24, 5), (1, 0), (23, 0)):
        world.run(hours=hours, a=count)
    assert world.changes() == ["opened", "resolved", "reopened"]
    world.run(hours=1)
    assert world.incident().status == "resolved"
    world.run(hours=7 * 24 + 1, a=5)
    assert (world.changes(), len(world.ledger.select())) == (["opened"], 2)


def test_after_a_person_resolves_it_a_failure_is_a_new_incident_and_the_old_cannot_reopen(world):
    world.run(a=5)
    first = world.act(world.person().resolve).incident
    world.run()
    assert world.incident().incident_id != first.incident_id
    with pytest.raises(DqError, match="already open"):
        world.ledger.act(first.incident_id, world.person().reopen)


def test_moving_or_retyping_a_rule_keeps_its_incident(world):
    world.run(a=5)
    world.db.write_rules(rule("t", "b", "null"), rule("PUBLIC.T", "A", "Not Null", threshold="1", severity_weight="4"))
    world.run()
    assert len(world.ledger.select()) == 1


@pytest.mark.parametrize(
    ("count", "edit", "resolution"),
    [(5, {"threshold": "10%"}, "retired"), (0, {"threshold": "10%"}, "fixed")],
)
def test_passing_only_because_of_an_edit_is_no_fix(world, count, edit, resolution):
    world.run(a=5)
    world.db.write_rules(rule("t", "a", "null", **edit))
    world.run(a=count)
    assert world.incident().resolution == resolution


def test_a_rule_that_is_gone_retires_after_a_day(world):
    world.run(a=5)
    world.db.write_rules(rule("t", "a", "null", active="no"), rule("t", "b", "null"))
    world.run()
    world.run(hours=23)
    assert world.incident().status == "open"
    world.run(hours=1)
    assert world.incident().resolution == "retired"


MISHAPS = {
    "a mistyped field": lambda db: db.write_rules(rule("t", "aa", "null"), rule("t", "b", "null")),
    "a mistyped type": lambda db: db.write_rules(rule("t", "a", "nul"), rule("t", "b", "null")),
    "a mistyped table": lambda db: db.write_rules(rule("tt", "a", "null"), rule("t", "b", "null")),
    "a cleared sheet": lambda db: db.sheet.write_text(""),
    "a deleted sheet": lambda db: db.sheet.unlink(),
    "an emptied table": lambda db: db.sql("TRUNCATE t"),
    "a dropped table": lambda db: db.sql("DROP TABLE t"),
}


@pytest.mark.parametrize("mishap", MISHAPS)
def test_a_mishap_is_reported_closes_nothing_and_clears_with_its_cause(connected, mishap):
    world, db = connected, connected.db
    world.run(a=5)
    incident, sheet = world.incident(), db.sheet.read_text()
    db.sql("CREATE TABLE kept AS TABLE t")
    MISHAPS[mishap](db)
    for _ in range(3):
        world.run(hours=25)
    assert len(open_keys(world)) == 2
    assert "Not checked" in world.last_message

    db.sheet.write_text(sheet)
    db.sql("DROP TABLE IF EXISTS t; ALTER TABLE kept RENAME TO t")
    world.run()
    assert [each.incident_id for each in world.ledger.unresolved()] == [incident.incident_id]
    assert [ticket.status for ticket in world.jira.tickets if "null" in ticket.fields["summary"]] == ["To Do"]


def test_an_unreadable_sheet_uses_the_last_good_copy_and_says_so(connected):
    connected.run()
    connected.db.sheet.unlink()
    connected.run(hours=24, a=5)
    assert open_keys(connected) == [("t.a", "null")]
    assert "Used the copy of the rules" in connected.last_message


def test_an_unreachable_database_resolves_nothing(world):
    world.run(a=5)
    world.configure(DQ_DATABASE_URL=world.db.url + "_gone")
    world.run(a=0)
    assert open_keys(world) == [("(database)", "check_error"), ("t.a", "null")]
    world.configure(DQ_DATABASE_URL=world.db.url)
    world.run()
    assert open_keys(world) == []


def test_a_scan_of_one_table_leaves_the_others_alone(world):
    world.db.fill("int", [1], table="other")
    world.db.write_rules(rule("t", "a", "null"), rule("t", "zz", "null"), rule("other", "v", "null"))
    world.run(a=5)
    before = [(each.status, each.observed_at, each.absent_since) for each in world.ledger.select()]
    for _ in range(2):
        world.run(hours=48, tables=("other",))
    assert [(each.status, each.observed_at, each.absent_since) for each in world.ledger.select()] == before


def test_a_mute_outlasts_a_pass_and_ends_on_its_day(world):
    world.run(a=5)
    mute(world, days=3)
    for count in (0, 5):
        world.run(hours=24, a=count)
        assert world.incident().status == "muted"
    world.run(hours=25)
    assert world.changes() == ["opened", "muted", "reactivated"]


@pytest.mark.parametrize(("before", "after", "status"), [(6, 11, "muted"), (6, 12, "open"), (4, 5, "open")])
def test_a_mute_ends_when_it_gets_worse(world, before, after, status):
    world.run(a=before)
    mute(world)
    world.run(a=after)
    assert world.incident().status == status


def test_a_mute_ends_when_another_of_its_rules_fails(world):
    world.db.write_rules(rule("t", "id", "range", "..90"), rule("t", "id", "range", "1.."))
    world.run()
    world.act(partial(world.person().mute, world.workspace.default_mute_end()), "id")
    world.db.sql("UPDATE t SET id = 0 WHERE id = 1")
    world.run()
    assert world.incident("id").status == "open"


def test_a_scan_is_applied_once_and_never_over_a_newer_one(either_ledger, world):
    world.run(a=5)
    world.timer.advance(hours=1)
    world.nulls(a=0, b=5)
    older = world.scan()
    world.run(a=5, b=0)
    before = world.ledger.select()
    assert world.record(older) == []
    assert world.record(older) is None
    assert world.ledger.select() == before


def test_the_ledger_refuses_another_database(world):
    world.run(a=5)
    world.configure(DQ_DATABASE_URL=world.db.server.url())
    with pytest.raises(DqError, match="--switch-database"):
        world.run()
    assert open_keys(world) == [("t.a", "null")]


def test_each_missed_deadline_is_one_reminder(connected):
    world = connected
    world.run(a=25, b=5)
    world.act(world.person().acknowledge, "b")
    for minutes in (50, 15, 15, 24 * 60, 60):
        world.follow_up(minutes)
    reminders = [world.slack.text_of(each) for each in world.slack.messages[1:]]
    assert ["The response was due" in text for text in reminders] == [True, False]
    assert "The resolution was due" in reminders[1]
    assert not any("`t.b`" in text for text in reminders)


def test_deadlines_start_again_when_the_severity_rises(connected):
    connected.run(a=1)
    connected.run(hours=23, a=30)
    assert "Overdue" not in connected.last_message


def test_an_emptied_table_fixes_no_table_rule(world):
    world.db.write_rules(rule("t", "x", "sql", "SELECT id FROM t"), rule("t", "", "row_count", "..0", filter="id = 1"))
    world.run()
    world.db.sql("TRUNCATE t")
    world.run()
    assert [each.status for each in world.ledger.select()] == ["open"] * 3


def test_a_recheck_does_not_call_unread_sources_fixed(connected):
    world = connected
    world.run(a=5)
    world.airtable.down = True
    for _ in range(2):
        world.run(hours=24)
    world.act(world.person().claim_fixed)
    assert "rechecks" in world.follow_up()
    assert ("(sources)", "check_error") in open_keys(world)
