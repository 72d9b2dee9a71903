"""Everything that Dagster shows. Loads with no network, database or secret."""

import dagster as dg

from dq_assets.defs.build import build_definitions
from dq_assets.defs.host_checks import asset_checks

__all__ = ["asset_checks", "build_definitions", "defs"]


@dg.definitions
def defs() -> dg.Definitions:
    return build_definitions()
