"""Everything that Dagster shows. Loads with no network, database or secret."""

import dagster as dg

from dq_assets.defs.build import build_definitions

__all__ = ["build_definitions", "defs"]


@dg.definitions
def defs() -> dg.Definitions:
    return build_definitions()
