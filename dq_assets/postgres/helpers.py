"""Extra connections that share a scan's jobs. The scan never waits for one that is slow to connect, or cannot."""

import threading
from collections import deque
from collections.abc import Callable, Sequence
from contextlib import ExitStack, closing, suppress
from dataclasses import dataclass
from queue import SimpleQueue
from typing import Generic, TypeVar

from dq_assets.postgres.connection import Connection, Unreachable, connect
from dq_assets.settings import Settings

Worker = TypeVar("Worker")
T = TypeVar("T")

CLOSING_SECONDS = 1


def start_thread(target: Callable[[], None]) -> threading.Thread:
    thread = threading.Thread(target=target, daemon=True)
    try:
        thread.start()
    except RuntimeError:
        # This is how Python reports that there is no room for the thread's stack.
        raise MemoryError from None
    return thread


@dataclass(frozen=True)
class Task:
    may_start: Callable[[], bool]
    """Asked before the helper connects or runs anything. It may block."""
    run: Callable[[Connection], None]


class Helper:
    """A thread with a connection of its own, which it opens for its first task."""

    def __init__(self, settings: Settings) -> None:
        self._tasks: SimpleQueue[Task | None] = SimpleQueue()
        self._thread = start_thread(lambda: self._serve(settings))

    def submit(self, task: Task) -> None:
        if self._thread.is_alive():
            self._tasks.put(task)

    def close(self) -> None:
        self._tasks.put(None)
        self._thread.join(CLOSING_SECONDS)

    def _serve(self, settings: Settings) -> None:
        # A job's error reaches the scan through `Jobs`. Any other only means that the scan goes on without this helper.
        with suppress(Unreachable, MemoryError), ExitStack() as stack:
            connection = None
            while not (connection and connection.closed) and (task := self._tasks.get()):
                if task.may_start():
                    connection = connection or stack.enter_context(closing(connect(settings)))
                    task.run(connection)


class Jobs(Generic[Worker, T]):
    """A queue of jobs that several threads work on. After a job fails, no further one is started."""

    def __init__(self, jobs: Sequence[Callable[[Worker], T]]) -> None:
        self.waiting = deque(enumerate(jobs))
        self._results: dict[int, T] = {}
        self._failures: list[Exception] = []
        self._running = 0
        self._changed = threading.Condition()

    def work(self, worker: Worker, is_fit: Callable[[], bool] = lambda: True) -> None:
        while is_fit():
            with self._changed:
                if self._failures or not self.waiting:
                    return
                index, job = self.waiting.popleft()
                self._running += 1
            try:
                self._results[index] = job(worker)
            except Exception as error:
                self._failures.append(error)
            finally:
                with self._changed:
                    self._running -= 1
                    self._changed.notify_all()

    def results(self) -> list[T]:
        """Waits for the jobs that have begun, and returns their results. Call it after `work`."""
        with self._changed:
            self.waiting.clear()
            self._changed.wait_for(lambda: not self._running)
        if self._failures:
            raise self._failures[0]
        return [self._results[index] for index in range(len(self._results))]
