"""Writing to a terminal or a pipe that may be closed, or may not speak UTF-8."""

import errno
import os
import sys
from collections.abc import Callable
from typing import TextIO

from agui_check.base.untrusted import printable

DETOURS: dict[TextIO, Callable[[bytes], None]] = {}  # what takes a stream's bytes in its place


def wants_color(*, disabled: bool) -> bool:
    plain = disabled or os.environ.get("NO_COLOR") or os.environ.get("TERM") == "dumb"
    return not plain and sys.stdout is not None and sys.stdout.isatty()


def emit(content: str | bytes, *, encoding: str | None = None, to: TextIO | None = None) -> None:
    stream = to or sys.stdout
    if not content or stream is None:
        return
    if isinstance(content, str):
        content = content.encode(encoding or stream.encoding, "backslashreplace")
    if detour := DETOURS.get(stream):
        detour(content)
        return
    try:
        stream.buffer.write(content)
        stream.buffer.flush()
    except OSError as error:
        # What is still buffered would fail again at exit.
        os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())
        # If the reader has just seen enough, the check goes on and the exit code is its verdict.
        if not has_left(error) and stream is not sys.stderr:
            raise


def has_left(error: OSError) -> bool:
    """Whether it says that the pipe or the terminal was closed."""
    return error.errno in (errno.EPIPE, errno.EIO)


def inform(message: str) -> None:
    if sys.stderr:
        emit(f"agui-check: {printable(message)}\n", to=sys.stderr)


def complain(message: str) -> int:
    inform(f"error: {message}")
    return 2
