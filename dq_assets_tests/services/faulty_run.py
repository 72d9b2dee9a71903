"""One run in a process of its own, which may be killed at any point, on a clock shared with the stand-ins."""

import os
import signal
from datetime import UTC, datetime

from dq_assets.app.check import check
from dq_assets.app.deliver import Services
from dq_assets.ledger.workspace import Workspace
from dq_assets.model.timer import Timer
from dq_assets.settings import load_settings


class SharedTimer(Timer):
    is_shifted = True

    def __init__(self, seconds):
        self.seconds = seconds

    def now(self):
        return datetime.fromtimestamp(self.seconds.get_obj().value, UTC)

    def sleep(self, seconds):
        # No lock: a process that is killed would never let go of it.
        self.seconds.get_obj().value += seconds

    def advance(self, hours=0, minutes=0):
        self.sleep(3600 * hours + 60 * minutes)


def run(environment, seconds, die_after_step):
    os.environ.clear()
    os.environ.update(environment)
    with Workspace(load_settings(), SharedTimer(seconds)) as workspace:
        services = Services(workspace)
        steps = (
            lambda: check(workspace),
            services.to_airtable,
            services.to_jira,
            services.to_notifiers,
            services.to_slack,
        )
        for step, take in enumerate(steps):
            take()
            if step == die_after_step:
                os.kill(os.getpid(), signal.SIGKILL)
