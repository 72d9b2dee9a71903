"""A server process that is started again when it dies."""

import os
import signal
import subprocess
import time
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import timedelta
from pathlib import Path

from dq_assets.model.backoff import backoff

FIRST_PAUSE = timedelta(seconds=1)
LONGEST_PAUSE = timedelta(minutes=1)
STOP_SECONDS = 30


@dataclass
class Server:
    title: str
    command: Sequence[str]
    folder: Path
    environment: Mapping[str, str]
    log: Path
    _process: "subprocess.Popen[bytes] | None" = None
    _started_at: float = 0
    _failing_since: float = 0
    _restart_at: float = 0

    @property
    def is_running(self) -> bool:
        return self._process is not None and self._process.poll() is None

    @property
    def seconds_since_start(self) -> float:
        return time.monotonic() - self._started_at

    @property
    def is_due_to_start(self) -> bool:
        return self._process is None and time.monotonic() >= self._restart_at

    def start(self) -> None:
        with self.log.open("a") as output:
            self._process = subprocess.Popen(
                self.command,
                cwd=self.folder,
                env=self.environment,
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=output,
                start_new_session=True,
            )
        self._started_at = time.monotonic()

    def has_just_died(self) -> bool:
        """If so, ends what it left behind, and sets the time of its restart. Quick deaths make the pauses grow."""
        if self._process is None or self.is_running:
            return False
        self.kill()
        now = time.monotonic()
        if not self._failing_since or now - self._started_at > LONGEST_PAUSE.total_seconds():
            self._failing_since = now
        pause = backoff(timedelta(seconds=now - self._failing_since), FIRST_PAUSE, LONGEST_PAUSE)
        self._restart_at = now + pause.total_seconds()
        return True

    def stop(self) -> None:
        """Asks it and its children to stop, as Ctrl-C would, and kills whatever does not."""
        try:
            if self._process:
                with suppress(ProcessLookupError, subprocess.TimeoutExpired):
                    os.killpg(self._process.pid, signal.SIGINT)
                    self._process.wait(STOP_SECONDS)
        finally:
            self.kill()

    def kill(self) -> None:
        if self._process:
            with suppress(ProcessLookupError):
                os.killpg(self._process.pid, signal.SIGKILL)
            self._process.wait()
            self._process = None
