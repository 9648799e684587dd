"""The bounds that keep bad input from using up memory or time. docs/limits.md explains them."""

from agui_check.base.errors import LimitError

BLOCK_BYTES = 32 * 1024  # parsed at a time; malloc would map larger blocks afresh each time
EVENT_BYTES = 64 * 1024 * 1024 + len("data: \r\n")
BARREN_BYTES = 96 * 1024 * 1024  # of input between one event and the next
WHOLE_FILE_BYTES = 256 * 1024 * 1024  # for shrinking, which reads a stream at once
UNPRINTED_BYTES = 4 * 1024 * 1024  # that the proxy holds for each of stdout and stderr
UNSAVED_BYTES = 64 * 1024 * 1024  # that the proxy holds for its recording
GZIP_BYTES, GZIP_RATIO = 256 * 1024 * 1024, 200  # it is refused once past both
COPIED_VALUES = 3_000_000  # in a state that is at least as large
COPIED_VALUES_IN_ALL = 30_000_000
CARRIED_MESSAGES = 300_000  # that the client model keeps through snapshots that omit them, in all
CLIENT_BUFFER = 10 * 1024 * 1024  # the official client's limit, not ours
TIMEOUT_SECONDS = 60.0
TOO_DEEP = "JSON is nested too deeply to read (up to 500 levels always work)"


def require_event_size(size: int, line: int = 0) -> None:
    if size > EVENT_BYTES:
        where = f"the event on line {line}" if line else "an event"
        raise LimitError(f"{where} is longer than the limit of 64 MiB")
