"""Runs inside Airflow, and leaves each failed task's error line in the sink. Imports only what Airflow has."""

import logging
import os
from collections.abc import Mapping
from typing import Any

from dq_assets.health.error_lines import first_error_line
from dq_assets.health.folders import open_folder
from dq_assets.model import digest
from dq_assets.model.timer import Timer


def error_file(dag_id: str, run_id: str, task_id: str) -> str:
    return f"airflow-errors/{digest([dag_id, run_id, task_id])}.json"


def record_failure(context: Mapping[str, Any]) -> None:
    """An `on_failure_callback` for tasks. It never raises: monitoring must not break what it watches."""
    try:
        task, error = context["task_instance"], context.get("exception")
        text = f"{type(error).__name__}: {error}" if isinstance(error, BaseException) else str(error or "")
        sink = open_folder(os.environ["DQ_HEALTH_SINK"], Timer())
        sink.write(error_file(task.dag_id, task.run_id, task.task_id), {"error": first_error_line(text)})
    except Exception as error:
        logging.getLogger(__name__).warning("dq-assets could not record this failure: %r", error)
