"""Writing to a terminal or a pipe that may be closed, or may not speak UTF-8."""

import os
import sys

from agui_check.untrusted import printable


def wants_color(*, disabled: bool) -> bool:
    plain = disabled or os.environ.get("NO_COLOR") or os.environ.get("TERM") == "dumb"
    return not plain and sys.stdout is not None and sys.stdout.isatty()


def emit(text: str, *, encoding: str | None = None) -> None:
    if not text or sys.stdout is None:
        return
    try:
        sys.stdout.buffer.write(text.encode(encoding or sys.stdout.encoding, "backslashreplace"))
        sys.stdout.buffer.flush()
    except BrokenPipeError:
        # The reader has seen enough. The check goes on, so the exit code is still the verdict.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())


def inform(message: str) -> None:
    print(f"agui-check: {printable(message)}", file=sys.stderr, flush=True)


def complain(message: str) -> int:
    inform(f"error: {message}")
    return 2
