"""`dq worker`: scans the tables that runs on other machines hand out."""

from typing import Annotated

import typer

from dq_assets.defs.scale_out import work
from dq_assets.settings import load_settings


def worker(tables: Annotated[int, typer.Option("--tables", min=1, help="How many to scan at once.")] = 1) -> None:
    """Scan tables for runs that have DQ_CELERY_URL set, until stopped."""
    work(load_settings(), tables)
