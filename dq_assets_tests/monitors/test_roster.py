from datetime import datetime
from zoneinfo import ZoneInfo

import openpyxl
import pytest

from dq_assets.ledger.workspace import Workspace
from dq_assets.monitors.monitor import read_monitor
from dq_assets.monitors.roster import load_roster
from dq_assets.settings import load_settings
from dq_assets_tests.standins.sheets import Sheets
from dq_assets_tests.support import FakeTimer, read_rules

CLEAN = "- name: no\n  task: Is it late?\n  schedule: 0 6 * * *\n"
RULES = [["table", "column", "rule"], ["t", "a", "null"]]
TAB = [["Our monitors"], ["Name", "Task", "Schedule", "Time zone", "Active"], ["late", "Late?", "@daily", "ET", True]]


@pytest.fixture
def read(tmp_path):
    path = tmp_path / "monitors.yaml"
    with Workspace(load_settings(monitors=str(path))) as workspace:

        def read(text):
            path.write_bytes(text.encode())
            return load_roster(workspace)

        yield read


@pytest.mark.parametrize(
    "text",
    [
        "\ufeff" + CLEAN.replace("\n", "\r\n"),
        CLEAN.replace(": ", ":\xa0").replace("  ", "\xa0\xa0"),
        "# Ours\n---\nmonitors:\n" + CLEAN,
        "Name: no\nTask: >\n  Is it late?\nCron: '0  6 * * *'\nTime Zone: utc\nsource: Database\nowner: ~\n",
    ],
)
def test_a_file_as_people_type_it_reads_like_a_clean_one(read, text):
    assert read(text) == read(CLEAN)
    assert read(text).monitors[0].name == "no"


@pytest.mark.parametrize(
    ("fields", "words"),
    [
        ("name: b, task: t, schedule: 06:00", 'line 4 (schedule): "06:00" is not a cron schedule'),
        ("name: b, task: t, schedule: 0 25 * * *", "bad hour"),
        ("name: b, task: t, schedule: 0 6 30 2 *", "not a cron schedule"),
        ("name: b, task: t, schedule: daily, timezone: Europe/Pari", 'Did you mean "Europe/Paris"'),
        ("name: b, task: t, schedule: daily, share_valus: yes", 'Did you mean "share_values"'),
        ("name: b, task: t, schedule: daily, task: u", "task is given twice"),
        ("name: b, sql: SELECT 1, schedule: daily, source: pipeline health", "A query reads the database"),
        ("name: b, schedule: daily", "A task in plain language"),
        ("name: No, task: t, schedule: daily", "already called"),
    ],
)
def test_a_broken_monitor_is_named_and_stops_no_other(read, fields, words):
    roster = read(f"{CLEAN}- {{{fields}}}")
    assert [monitor.name for monitor in roster.monitors] == ["no"]
    assert words in " ".join(roster.problems)


def test_a_file_that_stops_being_yaml_leaves_the_last_monitors_running(read):
    before = read(CLEAN)
    after = read(CLEAN.replace("0 6", "*/5 6"))
    assert after.monitors == before.monitors
    assert "line 3 is not YAML" in after.problems[0]
    assert read(CLEAN) == before


def test_a_workbooks_monitors_tab_is_not_taken_for_its_rules(tmp_path):
    book = openpyxl.Workbook()
    for sheet, rows in ((book.active, RULES), (book.create_sheet("monitors"), TAB)):
        for row in rows:
            sheet.append(row)
    book.save(tmp_path / "rules.xlsx")
    with Workspace(load_settings(rules=str(tmp_path / "rules.xlsx"))) as workspace:
        [monitor] = load_roster(workspace).monitors
        assert (monitor.schedule, monitor.timezone) == ("0 0 * * *", "America/New_York")
        assert len(read_rules(workspace.settings).rules) == 1


def test_google_is_polled_sparingly_and_its_outage_loses_no_monitor(tmp_path, monkeypatch):
    with Sheets(tmp_path) as sheets:
        sheets.tabs |= {"Rules": RULES, "Monitors": TAB}
        for name, value in sheets.env.items():
            monkeypatch.setenv(name, value)
        with Workspace(load_settings(), FakeTimer()) as workspace:

            def names(minutes):
                workspace.timer.advance(minutes=minutes)
                return [monitor.name for monitor in load_roster(workspace, is_polling=True).monitors]

            assert names(0) == ["late"]
            sheets.tabs["Monitors"] = [*TAB, ["new", "New?", "0 6 * * *"]]
            assert (names(1), names(5)) == (["late"], ["late", "new"])
            sheets.shared = False
            assert names(6) == ["late", "new"]


@pytest.mark.parametrize(
    ("schedule", "start", "times"),
    [
        ("0 6 * * *", "2026-03-28 00:00", ["28 05:00", "29 04:00", "30 04:00"]),
        ("0 6 * * *", "2026-10-24 00:00", ["24 04:00", "25 05:00", "26 05:00"]),
        ("30 2 * * *", "2026-03-28 00:00", ["28 01:30", "29 01:00", "30 00:30"]),
        ("30 2 * * *", "2026-10-24 00:00", ["24 00:30", "25 00:30", "26 01:30"]),
        ("30 2 * * *", "2026-10-25 01:10", ["26 01:30"]),
    ],
)
def test_a_time_of_day_comes_once_a_day_across_summer_time(schedule, start, times):
    monitor = read_monitor({"name": "n", "task": "t", "schedule": schedule}, ZoneInfo("Europe/Amsterdam"))
    moment = datetime.fromisoformat(f"{start}Z")
    assert [f"{(moment := monitor.next_run(moment)):%d %H:%M}" for _ in times] == times
