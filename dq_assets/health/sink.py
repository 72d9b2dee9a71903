"""Where the collectors' JSON is kept."""

from dq_assets.health.folders import Folder, open_folder
from dq_assets.ledger.workspace import Workspace


def open_sink(workspace: Workspace) -> Folder:
    return open_folder(workspace.settings.health_sink or str(workspace.settings.home / "health"), workspace.timer)
