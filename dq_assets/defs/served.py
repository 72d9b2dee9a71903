"""The definitions as `dq up` serves them.

Dagster's commands copy `./.env` over the real environment. So `dq up` starts them in a folder that has none, and
this module goes back to the user's folder, where the settings are read just as `dq run` reads them.
"""

import os

import dagster as dg

from dq_assets.defs.build import build_definitions
from dq_assets.defs.instance import USERS_FOLDER


@dg.definitions
def defs() -> dg.Definitions:
    os.chdir(os.environ[USERS_FOLDER])
    return build_definitions()
