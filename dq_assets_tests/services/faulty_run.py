"""One run in a process of its own, which may be killed at any point, on a clock shared with the stand-ins."""

import os
import signal
from datetime import UTC, datetime

from dq_assets.ledger.workspace import Workspace
from dq_assets.model.timer import Timer
from dq_assets.settings import load_settings
from dq_assets_tests.world import run_steps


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
        for step, _ in enumerate(run_steps(workspace)):
            if step == die_after_step:
                os.kill(os.getpid(), signal.SIGKILL)
