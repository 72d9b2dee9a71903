"""Carries values between assets. Dagster's default keeps one file an asset, so overlapping runs read each other's."""

import pickle
from pathlib import Path

import dagster as dg

from dq_assets.defs.resources import plain_failures
from dq_assets.model.paths import private_folder
from dq_assets.settings import load_settings

KEPT = 10


class RunValues(dg.IOManager):
    """Inside a run, an asset gets that run's value. Materialized alone, it gets its upstream's latest."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder

    def handle_output(self, context: dg.OutputContext, obj: object) -> None:
        if obj is None:
            return
        folder = self._folder / context.asset_key.to_python_identifier()
        # Samples are read from the watched rows.
        private_folder(folder.parent)
        folder.mkdir(exist_ok=True)
        draft = folder / f"{context.run_id}.draft"
        draft.write_bytes(pickle.dumps(obj))
        draft.replace(draft.with_suffix(".pickle"))
        for old in _newest_first(folder)[KEPT:]:
            old.unlink(missing_ok=True)

    def load_input(self, context: dg.InputContext) -> object:
        folder, name = self._folder / context.asset_key.to_python_identifier(), context.asset_key.to_user_string()
        try:
            own = folder / f"{context.upstream_output.run_id if context.upstream_output else None}.pickle"
        except dg.DagsterInvariantViolationError:
            own = folder / "none"
        try:
            return pickle.loads((own if own.exists() else _newest_first(folder)[0]).read_bytes())
        except (IndexError, AttributeError, ImportError, EOFError, pickle.UnpicklingError):
            raise dg.Failure(
                f"Materialize {name} first: there is no value of it to use.", allow_retries=False
            ) from None


@dg.io_manager
def run_values() -> RunValues:
    with plain_failures():
        return RunValues(load_settings().home / "values")


def _newest_first(folder: Path) -> list[Path]:
    return sorted(folder.glob("*.pickle"), key=lambda path: path.stat().st_mtime_ns, reverse=True)
