"""Bounds Dagster's own history, which holds the samples that each run showed."""

from datetime import UTC, datetime, timedelta
from itertools import islice
from pathlib import Path

import dagster as dg

from dq_assets.defs.names import GRAPH_JOB, JOBS, UNPREFIXED, WEEKLY_ASSET, WEEKLY_JOB, Names
from dq_assets.settings import Settings

# More than a run adds, and few enough that no run is held up.
RUNS_AT_A_TIME = 20
# Dagster's own job also has runs that stay.
RUNS_LOOKED_AT = 500


def forget_old_runs(instance: dg.DagsterInstance, settings: Settings, names: Names = UNPREFIXED) -> None:
    """Keeps the weekly report's runs, which are what marks a week as done, and all runs that are not ours."""
    horizon = datetime.now(UTC) - timedelta(days=settings.keep_days)
    for job in (*(names.of(job) for job in JOBS if job != WEEKLY_JOB), GRAPH_JOB):
        old = instance.get_runs(
            dg.RunsFilter(job_name=job, tags=names.tags, updated_before=horizon), limit=RUNS_LOOKED_AT
        )
        ours = (run for run in old if names.owns(run) and names.key(WEEKLY_ASSET) not in (run.asset_selection or ()))
        for run in islice(ours, RUNS_AT_A_TIME):
            instance.delete_run(run.run_id)
            instance.compute_log_manager.delete_logs(prefix=[run.run_id])
            # In SQLite each run has a file of its own, which Dagster empties and leaves.
            if path_for_shard := getattr(instance.event_log_storage, "path_for_shard", None):
                for suffix in ("", "-wal", "-shm"):
                    Path(path_for_shard(run.run_id) + suffix).unlink(missing_ok=True)
