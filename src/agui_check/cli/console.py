"""Writing to a terminal or a pipe that may be closed, or may not speak UTF-8."""

import os
import sys
from typing import TextIO

from agui_check.base.untrusted import printable


def wants_color(*, disabled: bool) -> bool:
    plain = disabled or os.environ.get("NO_COLOR") or os.environ.get("TERM") == "dumb"
    return not plain and sys.stdout is not None and sys.stdout.isatty()


def emit(content: str | bytes, *, encoding: str | None = None, to: TextIO | None = None) -> None:
    stream = to or sys.stdout
    if not content or stream is None:
        return
    if isinstance(content, str):
        content = content.encode(encoding or stream.encoding, "backslashreplace")
    try:
        stream.buffer.write(content)
        stream.buffer.flush()
    except OSError as error:
        # What is still buffered would fail again at exit.
        os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())
        # If the reader has just seen enough, the check goes on and the exit code is its verdict.
        if not isinstance(error, BrokenPipeError):
            raise


def inform(message: str) -> None:
    if sys.stderr:
        emit(f"agui-check: {printable(message)}\n", to=sys.stderr)


def complain(message: str) -> int:
    inform(f"error: {message}")
    return 2
