"""Where the collectors' JSON is kept."""

from dq_assets.health.folders import Folder, open_folder
from dq_assets.ledger.workspace import Workspace
from dq_assets.model.paths import private_folder


def open_sink(workspace: Workspace) -> Folder:
    settings = workspace.settings
    return open_folder(settings.health_sink or str(private_folder(settings.home / "health")), workspace.timer)
