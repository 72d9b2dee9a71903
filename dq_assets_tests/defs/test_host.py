"""The definitions merged into somebody else's Dagster project."""

import dagster as dg

from dq_assets.definitions import build_definitions
from dq_assets.defs.names import Names
from dq_assets.defs.run_history import forget_old_runs
from dq_assets.settings import load_settings
from dq_assets_tests.defs.driving import IMPORT_LOG, LOG, Daemon, materialized


@dg.asset
def incidents(workspace: dg.ResourceParam[str], slack: dg.ResourceParam[str]):
    return workspace + slack


@dg.op
def follow_up_on_incidents():
    raise ValueError("The host's own fault.")


@dg.job
def follow_up():
    follow_up_on_incidents()


HOST = dg.Definitions(
    assets=[incidents],
    jobs=[follow_up, dg.define_asset_job("data_quality_check", [incidents])],
    sensors=[dg.SensorDefinition(name, evaluation_fn=lambda: None) for name in ("imports", "due_work", "run_failures")],
    schedules=[dg.ScheduleDefinition("every_morning", job=follow_up, cron_schedule="0 6 * * *")],
    resources={"io_manager": dg.mem_io_manager, "workspace": "a", "slack": "b"},
    executor=dg.multiprocess_executor,
)


class Merged(Daemon):
    @property
    def definitions(self):
        return dg.Definitions.merge(HOST, build_definitions(key_prefix="dq"))


def test_it_runs_beside_a_host_whose_runs_it_neither_waits_for_nor_reports_nor_prunes(connected, instance):
    host = Merged(instance)
    connected.db.sql(IMPORT_LOG)
    host.tick("dq_imports")
    for job in ("data_quality_check", "follow_up"):
        run = dg.DagsterRun(job, status=dg.DagsterRunStatus.STARTED, tags={"trigger_type": "import_event"})
        instance.report_engine_event("Busy.", instance.add_run(run))
    connected.nulls(a=5)
    connected.db.sql(LOG.format("t", 5))
    [request] = host.tick("dq_imports").run_requests
    assert materialized(host.run(request, "dq_data_quality_check")) >= {"dq/incidents", "dq/watched/t"}
    assert len(connected.jira.tickets) == 1
    assert "in progress" not in (host.tick("dq_due_work").skip_message or "")
    dg.Definitions.validate_loadable(host.definitions)

    host.report_failure(host.run(job="follow_up"), "dq_run_failures")
    assert len(connected.slack.messages) == 1

    ours = host.materialize(["dq", "ruleset"]).run_id
    mixed = host.materialize("incidents", ["dq", "ruleset"]).run_id
    assert "dagster/max_runtime" not in instance.get_run_by_id(mixed).tags
    before = {run.run_id: run.job_name for run in instance.get_runs()}
    forget_old_runs(instance, load_settings().model_copy(update={"keep_days": -1}), Names("dq"))
    pruned = {run_id: job for run_id, job in before.items() if not instance.has_run(run_id)}
    assert (ours in pruned, sorted(pruned.values())) == (True, ["__ASSET_JOB", "dq_data_quality_check"])
