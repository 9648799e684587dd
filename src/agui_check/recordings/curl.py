"""The status line and headers that `curl -i` puts before the body."""

import re

from agui_check.base.credentials import Headers
from agui_check.base.errors import CheckError
from agui_check.recordings.chunks import SNIFFED_BYTES, Chunks

STATUS_LINE = re.compile(rb"(?:\xef\xbb\xbf)?\s*HTTP/[\d.]+ (\d{3})")

_BLANK_LINE = re.compile(rb"\n\r*\n")
_LONGEST_HEAD = 256 * 1024
_MOST_HEADS = 64


def read_head(chunks: Chunks) -> tuple[int, Headers, int]:
    """Consume the head. Returns the status, the headers, and the line that the body begins on."""
    code, line = 0, 1
    headers: Headers = []
    # There is one block for each redirect, proxy and interim response.
    for _ in range(_MOST_HEADS):
        status = STATUS_LINE.match(chunks.peek(SNIFFED_BYTES))
        if status is None:
            break
        block = chunks.read(_head_length(chunks, status.end()))
        line += block.count(b"\n")
        fields = (row.partition(":") for row in block.decode("latin-1").split("\n"))
        code, headers = int(status[1]), [(name, value.strip()) for name, _, value in fields]
    return code, headers, line


def _head_length(chunks: Chunks, start: int) -> int:
    seen = chunks.peek(1)
    while not (end := _BLANK_LINE.search(seen, start)):
        if len(seen) > _LONGEST_HEAD:
            raise CheckError("it begins like an HTTP response, but its headers never end")
        if len(more := chunks.peek(len(seen) + 1)) == len(seen):
            return len(seen)
        seen = more
    return end.end()
