"""Serving until the user says stop, which is then no interruption."""

import signal
import threading

from agui_check.cli import on_stop


class Stop:
    def __init__(self) -> None:
        self._asked = threading.Event()
        signal.signal(signal.SIGINT, self._ask)
        on_stop(self._ask)

    def wait(self) -> None:
        while not self._asked.wait(0.5):  # on Windows, a wait without an end would hide Ctrl-C
            pass

    def _ask(self, *_: object) -> None:
        self._asked.set()
