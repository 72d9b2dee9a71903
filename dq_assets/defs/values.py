"""Carries values between assets. Dagster's default keeps one file an asset, so overlapping runs read each other's."""

import pickle
from contextlib import suppress
from pathlib import Path

import dagster as dg
from pydantic import PrivateAttr

from dq_assets.model.paths import private_folder

KEPT = 2


class RunValues(dg.ConfigurableIOManager):
    """Inside a run, an asset gets that run's value. Materialized alone, it gets its upstream's latest."""

    folder: dg.ResourceDependency[Path]
    _written: dict[Path, object] = PrivateAttr(default_factory=dict)
    """What this process wrote, which need not be read back. No asset changes its inputs."""

    def handle_output(self, context: dg.OutputContext, obj: object) -> None:
        if obj is None:
            return
        # Samples are read from the watched rows.
        folder = private_folder(self.folder) / context.asset_key.to_python_identifier()
        folder.mkdir(exist_ok=True)
        draft = folder / f"{context.run_id}.draft"
        with draft.open("wb") as file:
            pickle.dump(obj, file)
        draft.replace(draft.with_suffix(".pickle"))
        self._written[draft.with_suffix(".pickle")] = obj
        for old in [*_newest_first(folder)[KEPT:], *folder.glob("*.draft")]:
            run = context.step_context.instance.get_run_by_id(old.stem)
            if run is None or run.is_finished:
                old.unlink(missing_ok=True)

    def load_input(self, context: dg.InputContext) -> object:
        folder, name = self.folder / context.asset_key.to_python_identifier(), context.asset_key.to_user_string()
        try:
            own = folder / f"{context.upstream_output.run_id if context.upstream_output else None}.pickle"
        except dg.DagsterInvariantViolationError:
            own = folder / "none"
        if own in self._written:
            return self._written[own]
        try:
            return pickle.loads((own if own.exists() else _newest_first(folder)[0]).read_bytes())
        except (IndexError, AttributeError, ImportError, EOFError, pickle.UnpicklingError):
            raise dg.Failure(
                f"Materialize {name} first: there is no value of it to use.", allow_retries=False
            ) from None


def _newest_first(folder: Path) -> list[Path]:
    written = {}
    for path in folder.glob("*.pickle"):
        # Another run may be removing it.
        with suppress(FileNotFoundError):
            written[path] = path.stat().st_mtime_ns
    return sorted(written, key=written.__getitem__, reverse=True)
