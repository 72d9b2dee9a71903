"""The assets that watch the other tools, their job and schedule, and the monitors' share of the follow-up."""

import dagster as dg
import pandas as pd

from dq_assets.app.deliver import Services
from dq_assets.app.health import collect_health, post_digest
from dq_assets.defs.delivering import DELIVERED, check_of
from dq_assets.defs.metadata import Checked, describe, frame, markdown_table
from dq_assets.defs.resources import Monitor, plain_failures
from dq_assets.health.collectors import configured
from dq_assets.health.documents import KPIS, PROBLEM_FIELDS, TABLES
from dq_assets.services.slack.text import undelivered
from dq_assets.settings import Settings, load_settings

JOB = "pipeline_health_check"
GROUP = "health"


@dg.asset(
    deps=["table_slas", "incidents"],
    group_name=GROUP,
    kinds={"airflow", "dbt", "tableau"},
    check_specs=[dg.AssetCheckSpec("readable", asset="pipeline_health", description="Every tool could be read.")],
)
def pipeline_health(workspace: Monitor) -> Checked[pd.DataFrame]:
    """One row for each JSON document in the sink: a collector's, the tables' and the KPIs'. Failures are incidents."""
    with plain_failures():
        documents = collect_health(workspace)
    counted = ({**each, "problems": len(each["problems"]), "records": len(each["records"])} for each in documents)
    rows = frame(counted, ("name", "status", "records", "problems", "error"))
    problems = frame((problem for each in documents for problem in each["problems"]), PROBLEM_FIELDS)
    metadata = {**describe(rows, "documents"), "problems": markdown_table(problems), "problem_count": len(problems)}
    yield dg.Output(rows, metadata=metadata)
    yield check_of("readable", [each["error"] for each in documents if each["name"] not in (TABLES, KPIS)])


@dg.asset(
    deps=[pipeline_health],
    group_name=GROUP,
    kinds={"slack"},
    check_specs=[
        dg.AssetCheckSpec(DELIVERED, asset="health_digest", blocking=True, description="Each service took it.")
    ],
)
def health_digest(workspace: Monitor) -> Checked[None]:
    """One message for the whole stack: all clear, or what is broken and whose it is."""
    with plain_failures():
        digest = post_digest(Services(workspace))
    text = dg.MetadataValue.md(digest.message.as_markdown())
    yield dg.Output(None, metadata={"sent" if digest.is_posted else "would_have_sent": text})
    yield check_of(DELIVERED, [digest.error, *undelivered(workspace)])


def health_definitions(settings: Settings, tags: dict[str, str]) -> dg.Definitions:
    assets = [pipeline_health, health_digest]
    job = dg.define_asset_job(JOB, assets, description="Reads the other tools, and posts the digest.", tags=tags)

    @dg.schedule(
        job=job,
        cron_schedule="30 6 * * *",
        execution_timezone=settings.timezone.key,
        default_status=dg.DefaultScheduleStatus.RUNNING,
    )
    def morning_digest() -> dg.RunRequest | dg.SkipReason:
        """Collects and posts the digest at 06:30."""
        current = load_settings()
        if configured(current) or current.health_sink:
            return dg.RunRequest()
        return dg.SkipReason("No collector is configured, and no DQ_HEALTH_SINK.")

    return dg.Definitions(assets=assets, jobs=[job], schedules=[morning_digest])
