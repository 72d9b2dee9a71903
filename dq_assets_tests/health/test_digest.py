import json
from functools import partial

import dagster as dg
import pytest

from dq_assets.app.deliver import Services
from dq_assets.app.health import post_digest
from dq_assets.definitions import build_definitions
from dq_assets.defs.launch import Launcher
from dq_assets_tests.health.stack import collect, write_dbt
from dq_assets_tests.standins.airflow import Airflow
from dq_assets_tests.standins.model import ModelServer, call, says
from dq_assets_tests.standins.slack import Slack
from dq_assets_tests.support import dq


@pytest.fixture
def stack(world):
    """The tables are checked and clean, and one pipeline has failed."""
    world.run()
    world.slack, world.airflow = world.add(Slack()), world.add(Airflow())
    world.follow_up()
    world.slack.messages.clear()
    world.slack.users["ana@example.com"] = "U0ANA0001"
    world.airflow.add_run("costs", "failed", "2026-03-02T01:00:00", owner="ana@example.com")
    return world


def morning(world, **later):
    collect(world, **later)
    return post_digest(Services(world.workspace))


def test_one_message_groups_tags_and_names_what_was_not_read_and_nothing_repeats_it(connected, tmp_path):
    connected.run(a=30)
    connected.slack.users["ana@example.com"] = "U0ANA0001"
    connected.add(Airflow()).add_run("costs", "failed", "2026-03-02T01:00:00", owner="ana@example.com")
    connected.configure(DQ_DBT_TARGET=tmp_path / "nowhere")
    for _ in range(2):
        with Launcher.open(connected.workspace) as launcher:
            sources, digest = launcher.collect_health()
        connected.follow_up()
    _, message = connected.slack.messages
    text = connected.slack.text_of(message)
    assert "*2 issues across 2 sources, and 1 source not read*" in text
    assert "*Airflow*\n• High `airflow.costs` pipeline_failed: `Task step_1 failed" in text
    assert "/browse/DQ-2|ticket> · <@U0ANA0001>" in text
    assert "*Tables*\n• Critical `t.a` null" in text
    assert "*Not read*\n• dbt: `DQ_DBT_TARGET holds no" in text
    assert digest.is_posted
    statuses = {each["name"]: each["status"] for each in sources}
    assert statuses == {"airflow": "problems", "dbt": "unread", "tables": "problems", "kpis": "ok"}


def test_a_recovery_is_told_once_and_all_clear_needs_a_recent_scan(stack):
    morning(stack)
    stack.airflow.add_run("costs", "success", "2026-03-02T06:00:00")
    morning(stack), stack.follow_up(), morning(stack)
    assert len(stack.slack.messages) == 2
    assert "*All clear*\n*Recovered*\n• `airflow.costs`" in stack.last_message
    morning(stack, days=2)
    assert "*No issue found, and 1 source not read*" in stack.last_message
    assert "Recovered" not in stack.last_message


@pytest.mark.parametrize("fault", ["drop_after", "503"])
def test_a_lost_reply_or_an_outage_ends_in_one_digest_and_one_call_to_the_model(stack, fault):
    model = stack.add(ModelServer())
    stack.slack.fail(fault, route="post", times=1 if fault == "drop_after" else 3)
    assert morning(stack).is_posted is (fault == "drop_after")
    stack.follow_up(minutes=6), stack.follow_up(minutes=6), morning(stack)
    assert (len(stack.slack.messages), model.count()) == (1, 1)


def test_a_collection_that_no_digest_followed_is_announced_by_the_digest_alone(stack):
    collect(stack)
    stack.follow_up(), stack.follow_up()
    assert [message["text"][:15] for message in stack.slack.messages] == ["Pipeline Health"]


def test_a_muted_failure_is_only_counted(stack):
    collect(stack)
    stack.act(lambda incident: stack.person().mute(stack.workspace.default_mute_end(), incident), "costs")
    morning(stack)
    assert "1 muted" in stack.last_message
    assert "costs" not in stack.last_message


def worded(*lines):
    groups = [{"title": "Loads <!here>", "lines": [{"id": number, "text": text} for number, text in lines]}]
    return call("final_result", groups=groups)


def test_a_model_only_words_the_digest_and_sees_no_sample(stack):
    stack.db.sql("UPDATE t SET a = 987654 WHERE id = 1")
    stack.db.write_rules({"source_table": "t", "field_name": "a", "rule_type": "range", "constraint": "0..9"})
    stack.run()
    model = stack.add(ModelServer())
    model.will(worded((1, "Its first step broke <!channel>"), (2, "One row is out of range")))
    morning(stack)
    text = stack.last_message
    assert "High `airflow.costs` pipeline_failed: `Its first step broke &lt;!channel&gt;` · <@U0ANA0001>" in text
    assert "*Loads &lt;!here&gt;*" in text
    assert "987654" not in model.everything_sent + (stack.workspace.settings.home / "health/tables.json").read_text()


@pytest.mark.parametrize(
    ("reply", "remark"),
    [
        (says(""), "reply was empty"),
        (worded(), "dropped 1 finding"),
        (worded((1, " ")), "dropped 1 finding"),
        (worded((1, "Broke"), (7, "Made up")), "repeated or invented"),
    ],
)
def test_a_bad_reply_gives_the_plain_digest_which_says_so(stack, reply, remark):
    stack.add(ModelServer()).will(reply)
    morning(stack)
    assert "`Task step_1 failed" in stack.last_message
    assert remark in stack.last_message.partition("This is the plain digest.")[2]


def test_the_schedule_waits_for_a_collector_and_the_command_prints_json(world, tmp_path):
    schedule = build_definitions(world.workspace.settings).get_repository_def().get_schedule_def("morning_digest")
    assert "No collector" in schedule.evaluate_tick(dg.build_schedule_context()).skip_message
    write_dbt(world, tmp_path / "target", ("model.p.m", "error"))
    schedule = build_definitions(world.workspace.settings).get_repository_def().get_schedule_def("morning_digest")
    assert len(schedule.evaluate_tick(dg.build_schedule_context()).run_requests) == 1
    result = dq("health", "--format", "json")
    assert (result.returncode, result.stderr) == (0, "")
    assert "dbt.model.p.m" in json.loads(result.stdout)["digest"]


def test_a_tool_that_cannot_be_read_is_not_all_clear_for_being_muted(stack):
    stack.airflow.down = True
    collect(stack)
    stack.act(partial(stack.person().mute, stack.workspace.default_mute_end()), field="")
    assert morning(stack).message.text.endswith("No issue found, and 1 source not read")
