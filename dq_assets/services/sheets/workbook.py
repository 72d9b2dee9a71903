"""Opens the sheet that DQ_RULES or --rules names: in Google Sheets, or in a file."""

from dq_assets.model.paths import local_path
from dq_assets.model.timer import Timer
from dq_assets.rules.files import read_file
from dq_assets.rules.grid import Workbook
from dq_assets.settings import Settings


def read_workbook(settings: Settings, timer: Timer) -> Workbook:
    if settings.rules.startswith(("http://", "https://")):
        from dq_assets.services.sheets.tabs import read_google_sheet

        return read_google_sheet(settings, timer)
    return read_file(local_path(settings.rules), settings.rules_tab, settings.rules_origin)
