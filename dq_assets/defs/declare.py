"""Declares a function as an asset, under the names of this installation."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import dagster as dg

from dq_assets.defs.names import Names

# Dagster opens a graph of several groups with each one folded shut, so there is only this one.
GROUP = "data_quality"
IO_MANAGER = "dq_io_manager"


def declare(
    names: Names,
    function: Callable[..., object],
    kinds: set[str],
    *,
    inputs: Sequence[str] = (),
    after: Sequence[str] = (),
    checks: Mapping[str, str] = {},
    **options: Any,
) -> dg.AssetsDefinition:
    """It takes the values of `inputs`, and also waits for `after`. `checks` holds a description for each name."""
    key = names.key(function.__name__)
    asset: dg.AssetsDefinition = dg.asset(
        key=key,
        ins={name: dg.AssetIn(key=names.key(name)) for name in inputs},
        deps=list(map(names.key, after)),
        check_specs=[dg.AssetCheckSpec(name, asset=key, description=text) for name, text in checks.items()],
        kinds=kinds,
        group_name=names.of(GROUP),
        io_manager_key=IO_MANAGER,
        **options,
    )(function)
    return asset


def in_turn(number: int) -> dict[str, str]:
    """Op tags. Of the steps that are ready, those without a turn run first, and then the lowest number."""
    return {"dagster/priority": str(-number)}


def with_lineage(asset: dg.AssetsDefinition, upstream: Sequence[dg.AssetKey]) -> dg.AssetsDefinition:
    """Shows these assets as upstream too, without making the step depend on their success."""
    return dg.AssetsDefinition(
        node_def=asset.node_def,
        keys_by_input_name=asset.keys_by_input_name,
        keys_by_output_name=asset.keys_by_output_name,
        check_specs_by_output_name=asset.check_specs_by_output_name,
        specs=[spec.merge_attributes(deps=upstream) for spec in asset.specs],
    )
