"""The assets that watch the other tools, their job and their schedule."""

from collections.abc import Sequence

import dagster as dg
import pandas as pd

from dq_assets.app.health import collect_health, post_digest
from dq_assets.defs.daily import asset_job
from dq_assets.defs.declare import declare
from dq_assets.defs.names import HEALTH_ASSETS, HEALTH_JOB, Names
from dq_assets.defs.outcomes import (
    DELIVERED,
    ERROR,
    Events,
    check_result,
    fail_for,
    plain_failures,
    require_delivered,
)
from dq_assets.defs.resources import Slack, WorkspaceResource
from dq_assets.defs.tables import Metadata, describe, frame, table
from dq_assets.health.collectors import configured
from dq_assets.health.digest import Digest
from dq_assets.health.documents import KPIS, PROBLEM_FIELDS, TABLES
from dq_assets.model.records import Record
from dq_assets.services.slack.text import undelivered
from dq_assets.settings import Settings


def show_documents(documents: Sequence[Record]) -> tuple[pd.DataFrame, Metadata, dg.AssetCheckResult]:
    counted = ({**each, "problems": len(each["problems"]), "records": len(each["records"])} for each in documents)
    rows = frame(counted, ("name", "status", "records", "problems", "error"))
    problems = frame((problem for each in documents for problem in each["problems"]), PROBLEM_FIELDS)
    metadata = {**describe(rows, "documents"), "problems": table(problems), "problem_count": len(problems)}
    errors = [each["error"] for each in documents if each["name"] not in (TABLES, KPIS)]
    return rows, metadata, check_result("readable", errors, ERROR)


def digest_metadata(digest: Digest) -> Metadata:
    return {"sent" if digest.is_posted else "would_have_sent": dg.MetadataValue.md(digest.message.as_markdown())}


def pipeline_health(dq_workspace: WorkspaceResource) -> Events[pd.DataFrame]:
    """One row for each JSON document in the sink: a collector's, the tables' and the KPIs'. Failures are incidents."""
    with plain_failures():
        rows, metadata, check = show_documents(collect_health(dq_workspace.workspace))
    yield dg.Output(rows, metadata=metadata)
    yield check


def health_digest(dq_workspace: WorkspaceResource, dq_slack: Slack) -> Events[None]:
    """One message for the whole stack: all clear, or what is broken and whose it is."""
    with plain_failures():
        digest = post_digest(dq_workspace.services(dq_slack))
    yield from require_delivered([digest.error])
    yield dg.Output(None, metadata=digest_metadata(digest))
    yield check_result(DELIVERED, [], ERROR)
    # This step also delivers the pipelines' incidents to the other services.
    fail_for(undelivered(dq_workspace.workspace))


def health_definitions(settings: Settings, names: Names) -> dg.Definitions:
    assets = [
        declare(
            names,
            pipeline_health,
            {"airflow", "dbt", "tableau"},
            after=["table_slas", "incidents"],
            checks={"readable": "Every tool could be read."},
        ),
        declare(names, health_digest, {"slack"}, after=["pipeline_health"], checks={DELIVERED: "Slack took it."}),
    ]
    job = asset_job(settings, names, HEALTH_JOB, HEALTH_ASSETS, "Reads the other tools, and posts the digest.")

    @dg.schedule(
        name=names.of("morning_digest"),
        job=job,
        cron_schedule="30 6 * * *",
        execution_timezone=settings.timezone.key,
        default_status=dg.DefaultScheduleStatus.RUNNING,
    )
    def morning_digest() -> dg.RunRequest | dg.SkipReason:
        """Collects and posts the digest at 06:30."""
        if configured(settings) or settings.health_sink:
            return dg.RunRequest()
        return dg.SkipReason("No collector is configured, and no DQ_HEALTH_SINK.")

    return dg.Definitions(assets=assets, jobs=[job], schedules=[morning_digest])
