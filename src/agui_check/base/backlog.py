"""Writes that a thread carries out in order, so that whoever asks for them never waits."""

import threading
from collections import deque
from collections.abc import Callable

_BYTES_OF_A_JOB = 512  # beside its data


class Backlog:
    def __init__(self, most_bytes: int) -> None:
        self._most_bytes = most_bytes
        self._jobs: deque[tuple[Callable[[], None], int]] = deque()
        self._bytes = 0
        self._changed = threading.Condition()
        threading.Thread(target=self._work, daemon=True).start()

    def offer(self, job: Callable[[], None], size: int) -> bool:
        """False if too much is waiting. A job without data is always taken, and none may raise."""
        with self._changed:
            if size and self._bytes > self._most_bytes:
                return False
            self._jobs.append((job, size + _BYTES_OF_A_JOB))
            self._bytes += size + _BYTES_OF_A_JOB
            self._changed.notify_all()
            return True

    def drain(self, patience: float) -> int:
        """Wait until all is done, or a job takes `patience` seconds. Returns how many are left."""
        with self._changed:
            while self._jobs and self._changed.wait(patience):
                pass
            return len(self._jobs)

    def _work(self) -> None:
        while True:
            with self._changed:
                self._changed.wait_for(lambda: self._jobs)
            self._jobs[0][0]()
            with self._changed:
                self._bytes -= self._jobs.popleft()[1]
                self._changed.notify_all()
