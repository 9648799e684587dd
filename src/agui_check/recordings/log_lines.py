"""A log's lines, without what a terminal, a logger or an export added to them."""

import json
import re
from collections.abc import Iterator
from contextlib import suppress

from agui_check.base.jsontext import loads
from agui_check.base.limits import require_event_size
from agui_check.recordings.layout import RECORD_START, without_colours

# What a download writes to stderr lands anywhere in what it writes to stdout.
_METER = r"\r(?:[ \d]{2}\d [ \d.:kMGTPdh-]{74}|[# ]{20,300}\d+\.\d%)"
_INTERRUPTION = re.compile(
    rf"(?:{_METER}|[{{}}] \[\d+ bytes data\]|\* Connection #\d+ to host \S+ left intact)\r?\Z"
)
_ENDINGS = (*"0123456789kMG%]t\r",)  # of those, which spares most lines the search
_BARE_TYPE = r'`\{ ?"type": ?"\w+"(?:, ?(?:\.\.\.|…))? ?\}`'
_MENTION = re.compile(rf"(?<=[a-zA-Z,] ){_BARE_TYPE}|{_BARE_TYPE}(?=[.,]| [a-zA-Z])")
_OF_THE_LOGGER = {"level", "time", "pid", "hostname", "msg"}
_PREFIX_PART = re.compile(r"\d+|\s+|.")
_LONGEST_PREFIX = 1000


class LogLines:
    def __init__(self) -> None:
        self.number = 0  # of the last line that was read
        self._begun: list[str] = []
        self._size = 0

    def split(self, block: bytes) -> Iterator[tuple[str, int]]:
        """Each line and its number. One that was interrupted is joined with its rest."""
        for line in block.decode(errors="surrogateescape").removesuffix("\n").split("\n"):
            self.number += 1
            cut = _INTERRUPTION.search(line[-120:]) if line.endswith(_ENDINGS) else None
            if cut:
                line = line[: -len(cut[0])]
            if "\r" in line:
                line = re.sub(_METER, "", line).strip("\r")
            line = without_mentions(without_colours(line).removeprefix("\ufeff"))
            if cut and (self._begun or "{" in line or line.startswith("d")):
                self._begun.append(line)
                self._size += len(line) + 8
                require_event_size(self._size, self.number)
            elif self._begun:
                yield self.rest(line)
            else:
                yield line, self.number

    def rest(self, last: str = "") -> tuple[str, int]:
        begun, self._begun, self._size = self._begun, [], 0
        return "".join(begun) + last, self.number - len(begun)


def without_prefix(line: str, prefix: str) -> str:
    """The line without as much of an earlier line's prefix as it repeats, numbers aside."""
    end = 0
    for ours, theirs in zip(
        _PREFIX_PART.finditer(prefix[:_LONGEST_PREFIX]), _PREFIX_PART.finditer(line), strict=False
    ):
        a, b = ours[0], theirs[0]
        if a != b and not (a.isdigit() and b.isdigit()) and not (a.isspace() and b.isspace()):
            break
        end = theirs.end()
    # A quote or a bracket that both happen to have next belongs to the JSON.
    return line[len(line[:end].rstrip('"[{')) :]


def without_mentions(line: str) -> str:
    """A type in backticks within a sentence speaks of an event, and is none."""
    return _MENTION.sub("", line) if "`{" in line else line


def without_record(text: str) -> str:
    """An event without the members of the log record that it was merged into."""
    if text.startswith(RECORD_START):
        with suppress(ValueError, RecursionError):
            if "time" in (record := loads(text)):
                return json.dumps({k: v for k, v in record.items() if k not in _OF_THE_LOGGER})
    return text


def unescaped(content: str) -> str:
    """What stands between a string's quotes, even if the string is cut off or damaged."""

    def decode(escapes: re.Match[str]) -> str:
        text: str = loads(f'"{escapes[0]}"')
        return re.sub("[\ud800-\udfff]", lambda half: f"\\u{ord(half[0]):04x}", text)

    return re.sub(r'(?:\\["\\/bfnrt]|\\u[\da-fA-F]{4})+', decode, content)
