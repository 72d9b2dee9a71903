"""The resource that every asset works through."""

from collections.abc import Iterator
from contextlib import contextmanager

import dagster as dg

from dq_assets.ledger.workspace import Workspace
from dq_assets.model.errors import DqError
from dq_assets.settings import load_settings

RUN_LOCK = "run"

Monitor = dg.ResourceParam[Workspace]


@dg.resource(description="The settings and the ledger. Runs take turns: each holds a lock for as long as it has this.")
def workspace_resource() -> Iterator[Workspace]:
    with plain_failures(), Workspace(load_settings()) as workspace, workspace.ledger.lock(RUN_LOCK):
        yield workspace


@dg.resource(description="The settings and the ledger, for the steps of a scan whose run holds the lock already.")
def unlocked_workspace_resource() -> Iterator[Workspace]:
    with plain_failures(), Workspace(load_settings()) as workspace:
        yield workspace


@contextmanager
def plain_failures() -> Iterator[None]:
    """What the user can mend is shown as its sentence."""
    try:
        yield
    except DqError as error:
        raise dg.Failure(str(error), allow_retries=False) from None
