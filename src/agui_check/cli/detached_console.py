"""Printing that never waits for its reader."""

import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial

from agui_check.base.backlog import Backlog
from agui_check.base.limits import UNPRINTED_BYTES
from agui_check.base.wording import plural
from agui_check.cli import console

_PATIENCE_SECONDS = 3
_PIECE_BYTES = 4096  # so that a slow reader is seen to make progress


class Outlet:
    """It writes to the descriptor, since Python's exit would wait for a blocked stream's lock."""

    def __init__(self, descriptor: int) -> None:
        self.is_bounded = True
        self.problem: str | None = None
        self._descriptor = descriptor
        self._backlog = Backlog(UNPRINTED_BYTES)
        self._dropped_lines = 0

    def write(self, data: bytes) -> None:
        for start in range(0, len(data), _PIECE_BYTES):
            job = partial(self._write, data[start : start + _PIECE_BYTES])
            is_optional = self.is_bounded and not start  # a text is dropped whole, or not at all
            if not self._backlog.offer(job, len(data) if is_optional else 0):
                self._dropped_lines += data.count(b"\n")
                return

    def close(self, name: str) -> None:
        if self._backlog.drain(_PATIENCE_SECONDS):
            console.inform(f"nobody reads {name}, so the rest of it was dropped")
        elif self._dropped_lines:
            lines = plural(self._dropped_lines, "line")
            console.inform(f"{name} was not read in time, so {lines} of it went unprinted")
        if self.problem:
            console.complain(f"cannot write {name}: {self.problem}")

    def _write(self, data: bytes) -> None:
        try:
            while data:
                data = data[os.write(self._descriptor, data) :]
        except OSError as error:
            if not console.has_left(error):
                self.problem = error.strerror


@contextmanager
def detached() -> Iterator[list[Outlet]]:
    streams = {"stdout": sys.stdout, "stderr": sys.stderr}
    outlets = {name: Outlet(stream.fileno()) for name, stream in streams.items() if stream}
    console.DETOURS.update({streams[name]: outlet.write for name, outlet in outlets.items()})
    try:
        yield [*outlets.values()]
    finally:
        for name, outlet in outlets.items():
            outlet.close(name)
        console.DETOURS.clear()
