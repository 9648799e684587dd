"""What is raised when there is no verdict to give."""

import os
import sys


class CheckError(Exception):
    """The target could not be checked. The message is one line that names the cause."""


class OptionError(CheckError, ValueError):
    """An option has a value that means nothing."""


class LimitError(CheckError):
    """The input is past one of the limits in docs/limits.md."""


def describe_error(error: Exception) -> str:
    """One line for anything that stopped a check. A bug must never look like a verdict."""
    if isinstance(error, CheckError | OSError):
        return str(error)
    if isinstance(error, MemoryError):
        return "out of memory"
    if os.environ.get("AGUI_CHECK_TRACEBACK") == "1":
        from traceback import format_tb

        # Only the frames: the error's own text may quote the stream, so callers make it safe.
        frames = "".join(format_tb(error.__traceback__))
        sys.stderr.write(f"Traceback (most recent call last):\n{frames}")
    return f"internal error, please report it (AGUI_CHECK_TRACEBACK=1 shows where): {error!r}"
