from typing import get_args

import dagster as dg
import pytest
from dagster._core.remote_representation.external_data import RepositorySnap

from dq_assets.definitions import build_definitions
from dq_assets.defs.checking import ScanConfig
from dq_assets.defs.daily import check_request
from dq_assets.defs.names import CHECK_ASSETS, UNPREFIXED
from dq_assets.defs.run_history import forget_old_runs
from dq_assets.model import Trigger, TriggerType
from dq_assets.settings import load_settings
from dq_assets_tests.defs.driving import cells, failed_checks, failed_steps, materialized, metadata
from dq_assets_tests.standins.datadog import Datadog
from dq_assets_tests.standins.receiver import Receiver
from dq_assets_tests.support import rule


def test_the_graph_loads_with_no_settings_and_has_the_documented_shape(tmp_path):
    definitions = build_definitions()
    dg.Definitions.validate_loadable(definitions)
    specs = definitions.resolve_all_asset_specs()
    assert {spec.key.path[0]: sorted(dep.asset_key.path[0] for dep in spec.deps) for spec in specs} == {
        "ruleset": [],
        "source_metadata": [],
        "raw_records": ["ruleset", "source_metadata"],
        "scored_issues": ["raw_records"],
        "incidents": ["scored_issues"],
        "table_slas": ["incidents"],
        "airtable_log": ["incidents"],
        "jira_tickets": ["airtable_log", "incidents"],
        "notifications": ["incidents", "jira_tickets"],
        "slack_summary": ["incidents", "jira_tickets", "notifications"],
        "weekly_metrics": ["airtable_log", "jira_tickets"],
        "pipeline_health": ["incidents", "table_slas"],
        "health_digest": ["pipeline_health"],
    }
    assert all(spec.description and spec.kinds and spec.group_name != "default" for spec in specs)
    assert not list(tmp_path.iterdir())


def test_each_asset_can_be_materialized_alone_and_shows_what_it_would_send(world, daemon, tmp_path):
    world.nulls(a=30)
    assert "Materialize raw_records first" in failed_steps(daemon.materialize("scored_issues"))["scored_issues"]
    assert daemon.materialize("slack_summary").success

    results = {name: daemon.materialize(name) for name in CHECK_ASSETS}
    assert all(result.success for result in results.values())
    shown = {name: metadata(result, name) for name, result in results.items()}
    assert shown["scored_issues"]["critical"] == 1
    assert "30 rows" in cells(shown["jira_tickets"]["would_have_sent"], "summary")[0]
    assert "1 open issue" in shown["slack_summary"]["would_have_sent"]
    schemas = [each["dagster/column_schema"] for each in shown.values() if "dagster/column_schema" in each]
    assert [column.name for schema in schemas for column in schema.columns if not column.description] == []
    assert metadata(daemon.materialize("incidents"), "incidents")["scan_was_applied_before"]

    daemon.materialize("ruleset"), daemon.materialize("ruleset")
    assert len(list((tmp_path / "home/values/ruleset").iterdir())) == 2


def test_the_outputs_say_what_this_run_made(connected, daemon):
    connected.db.sql("DELETE FROM t WHERE id > 90")
    connected.nulls(a=30)
    first, second = daemon.materialize(), daemon.materialize()
    assert [list(each.output_for_node("airtable_log")["status"]) for each in (first, second)] == [["Open"], ["Updated"]]
    assert f"(<{connected.jira.url}/browse/DQ-1>)" in metadata(first, "jira_tickets")["tickets"]
    assert cells(metadata(first, "table_slas")["slas"], "completeness_rate") == [0.8889]
    assert "DQ-1" in connected.slack.text_of(connected.slack.messages[0])
    assert daemon.materialize("slack_summary").success
    assert len(connected.slack.messages) == 2


@pytest.mark.parametrize("way", ["again", "follow_up"])
def test_a_service_that_is_down_fails_its_own_step_and_catching_up_materializes_it(connected, daemon, way):
    heartbeat, daemon.timer = connected.add(Receiver()), connected.timer
    connected.configure(DQ_HEARTBEAT_URL=heartbeat.url)
    connected.nulls(a=5)
    connected.jira.fail("503", times=1000)
    result = daemon.run()
    assert not result.success
    assert list(failed_steps(result)) == ["jira_tickets"]
    assert "Jira" in failed_steps(result)["jira_tickets"]
    assert failed_checks(result) == ["jira_tickets.delivered", "watched/t.rules_pass"]
    assert set(CHECK_ASSETS) - materialized(result) == {"jira_tickets"}
    assert (len(connected.rows), len(connected.slack.messages), heartbeat.count()) == (1, 1, 0)
    assert "Jira" in connected.last_message

    connected.timer.advance(minutes=5)
    catch_up = daemon.follow_up if way == "follow_up" else lambda: daemon.materialize("jira_tickets")
    still_down = catch_up()
    assert (still_down.success, "jira_tickets" in materialized(still_down)) == (False, False)
    connected.jira.heal()
    connected.timer.advance(minutes=30)
    caught_up = catch_up()
    assert (caught_up.success, failed_checks(caught_up), len(connected.jira.tickets)) == (True, [], 1)
    assert metadata(caught_up, "jira_tickets")["tickets_created"] == 1
    assert daemon.run().success
    assert heartbeat.count() == 1


def test_a_run_that_cannot_reach_the_database_delivers_the_incident_and_then_fails(connected, daemon):
    connected.configure(DQ_DATABASE_URL=connected.db.url + "_gone")
    result = daemon.run()
    assert list(failed_steps(result)) == ["tables_were_read"]
    assert "Cannot connect" in failed_steps(result)["tables_were_read"]
    assert [each.step_key for each in result.all_events if each.is_step_start][-1] == "tables_were_read"
    assert (len(connected.jira.tickets), len(connected.slack.messages)) == (1, 1)


def test_no_service_is_shown_as_up_to_date_with_a_scan_that_was_not_recorded(connected, daemon):
    connected.run()
    connected.configure(DQ_DATABASE_URL=connected.db.server.url())
    result = daemon.run()
    assert list(failed_steps(result)) == ["incidents"]
    assert materialized(result) == {"ruleset", "source_metadata", "raw_records", "scored_issues"}


def test_a_partial_scan_says_so_and_is_judged_on_all_tables(world, daemon):
    world.db.fill("int", [1], table="clean")
    world.db.write_rules(rule("t", "a", "null"), rule("clean", "v", "null"))
    world.nulls(a=30)
    assert not metadata(daemon.run(), "scored_issues")["partial"]
    partial = daemon.run(check_request(UNPREFIXED, Trigger(), world.timer.now(), ["clean"]))
    shown = metadata(partial, "scored_issues")
    assert (shown["partial"], shown["critical"], shown["dagster/row_count"]) == (True, 1, 0)
    assert failed_checks(partial) == ["scored_issues.nothing_critical"]
    world.nulls(a=0)
    assert failed_checks(daemon.run(check_request(UNPREFIXED, Trigger(), world.timer.now(), ["t"]))) == []


def test_a_large_sheet_lists_fewer_of_its_passing_rules_and_still_those_that_fail(world, daemon, monkeypatch):
    monkeypatch.setattr("dq_assets.defs.watched.MOST_PASSES_SHOWN", 1)
    world.db.write_rules(rule("t", "a", "null"), rule("t", "id", "null"), rule("t", "b", "null"))
    world.nulls(b=5)
    shown = metadata(daemon.run(), "watched/t")
    assert (shown["rules_passing"], cells(shown["rules"], "status")) == (2, ["fail", "pass"])


def test_each_watched_table_is_declared_with_lineage_and_its_results_as_a_check(world, daemon):
    world.db.fill("int", [1], table='"odd name.1"')
    world.db.write_rules(rule("t", "a", "null"), rule("t", "b", "null"), rule('"odd name.1"', "v", "null"))
    world.nulls(b=5)
    result = daemon.run()
    shown = metadata(result, "watched/t")
    assert (shown["dagster/row_count"], cells(shown["rules"], "status")) == (100, ["fail", "pass"])
    assert failed_checks(result) == ["watched/t.rules_pass"]

    definitions = daemon.definitions
    dg.Definitions.validate_loadable(definitions)
    graph = definitions.resolve_asset_graph()
    watched = [graph.get(key) for key in graph.get_all_asset_keys() if key.path[0] == "watched"]
    assert [(each.parent_keys, len(each.check_keys)) for each in watched] == [({dg.AssetKey("raw_records")}, 1)] * 2
    only_checks = definitions.resolve_implicit_global_asset_job_def().get_subset(
        asset_selection=set(), asset_check_selection={key for each in watched for key in each.check_keys}
    )
    assert failed_checks(only_checks.execute_in_process(instance=daemon.instance)) == ["watched/t.rules_pass"]


@pytest.mark.parametrize("claimed_in", ["the ledger", "Jira"])
def test_a_recheck_materializes_what_it_brings_up_to_date(connected, daemon, claimed_in):
    daemon.timer = connected.timer
    connected.run(a=30)
    connected.nulls(a=0)
    if claimed_in == "Jira":
        connected.timer.advance(minutes=1)
        connected.jira.move("DQ-1", "Done")
    else:
        connected.ledger.check_requests.put("t", connected.timer.now())
    connected.timer.advance(minutes=6)
    result = daemon.follow_up()
    assert materialized(result) >= {"raw_records", "scored_issues", "incidents", "watched/t", "slack_summary"}
    assert (metadata(result, "scored_issues")["critical"], failed_checks(result)) == (0, [])


@pytest.mark.parametrize("service", ["airtable", "datadog"])
def test_a_backfill_that_a_service_refuses_leaves_failed_partitions_to_retry(connected, daemon, service):
    from dq_assets.services.airtable.setup import complete_base

    list(complete_base(connected.workspace))
    connected.datadog, daemon.timer = connected.add(Datadog()), connected.timer
    weeks = ["2026-02-13", "2026-02-20"]
    tags = {"dagster/asset_partition_range_start": weeks[0], "dagster/asset_partition_range_end": weeks[1]}
    key = dg.AssetKey("weekly_metrics")

    def statuses():
        partitions = daemon.definitions.resolve_assets_def(key).partitions_def
        return [each.value for each in daemon.instance.get_status_by_partition(key, weeks, partitions).values()]

    getattr(connected, service).fail("503", times=1000)
    assert service.title() in failed_steps(daemon.run(dg.RunRequest(tags=tags), "weekly_report"))["weekly_metrics"]
    assert statuses() == ["FAILED"] * 2
    getattr(connected, service).heal()
    assert daemon.run(dg.RunRequest(tags=tags), "weekly_report").success
    assert (statuses(), len(connected.airtable.rows("WeeklyReports"))) == (["MATERIALIZED"] * 2, 2)


def test_a_bad_trigger_type_is_refused_before_a_run_starts():
    job = build_definitions().resolve_job_def("data_quality_check")
    assert set(get_args(ScanConfig.model_fields["trigger_type"].annotation)) == set(TriggerType)
    with pytest.raises(dg.DagsterInvalidConfigError, match="sometimes"):
        dg.validate_run_config(job, {"ops": {"raw_records": {"config": {"trigger_type": "sometimes"}}}})


def test_runs_from_the_graph_have_the_time_limit_and_are_pruned(world, daemon):
    world.configure(DQ_MAX_RUN_MINUTES=7)
    run_id = daemon.materialize("ruleset").run_id
    week = daemon.materialize("weekly_metrics", partition_key="2026-02-13").run_id
    assert daemon.instance.get_run_by_id(run_id).tags["dagster/max_runtime"] == "420"
    forget_old_runs(daemon.instance, load_settings().model_copy(update={"keep_days": -1}))
    assert [run.run_id for run in daemon.instance.get_runs()] == [week]


def test_the_given_settings_are_what_runs_and_no_secret_is_stored(connected, instance, tmp_path):
    datadog = connected.add(Datadog())
    connected.nulls(a=5)
    settings = load_settings()
    secrets = [connected.db.server.password, connected.slack.token, connected.airtable.token, datadog.api_key]
    connected.configure(DQ_DATABASE_URL=None, DQ_SLACK_TOKEN="other", DQ_HOME=tmp_path / "elsewhere")
    definitions = build_definitions(settings)
    assert definitions.resolve_job_def("data_quality_check").execute_in_process(instance=instance).success
    assert len(connected.slack.messages) == 1
    assert not (tmp_path / "elsewhere").exists()

    [run] = instance.get_runs()
    stored = [run, instance.get_job_snapshot(run.job_snapshot_id), *instance.all_logs(run.run_id)]
    text = "".join(map(dg.serialize_value, [*stored, RepositorySnap.from_def(definitions.get_repository_def())]))
    assert "dq_slack" in text
    assert [secret for secret in secrets if secret in text] == []
