"""Finding the recordings in a folder, by what each file holds."""

import os
import re
from collections.abc import Iterator

from agui_check.base.errors import CheckError
from agui_check.base.limits import BLOCK_BYTES
from agui_check.base.untrusted import printable
from agui_check.recordings.chunks import Chunks, open_chunks
from agui_check.recordings.curl import STATUS_LINE
from agui_check.recordings.files import HAR_START
from agui_check.recordings.log_lines import without_mentions
from agui_check.results.report import Failure
from agui_check.schema.events import EVENTS, spelled_type

# Such a file is meant as a recording whatever it holds, also once it is rotated or compressed.
_OUR_NAME = re.compile(r"(?i)\.(?:sse|jsonl|ndjson|pb|har)(?:[.-][\d.-]+)?(?:\.gz)?\Z")
# Programs write out events too, but as parts of something else.
_SOURCE_CODE = re.compile(
    r"\.(?:pyc?|ipynb|[mc]?[jt]sx?|map|vue|svelte|astro|go|rs|java|kt|cs|dart|rb|php|sh)\Z"
)
_DOCUMENT = re.compile(r"(?i)(?:\.(?:mdx?|markdown|rst|adoc)|\b(?:readme|changelog)(?:\.txt)?)\Z")
_ELISION = re.compile(r"(?m)(?:^[\s>/#]*(?:data: ?)?|[,{:] ?)(?:\.\.\.|…)(?: ?[,}]|\s*$)")
_TYPE = re.compile(rb"""type[\\"']+\s*:\s*[\\"']+([\w.-]{7,40})[\\"']""")
_SSE_START = re.compile(rb"(?:\xef\xbb\xbf)?(?:(?:(?:event|id|retry)?:.*)?\r?\n)*data: ?\S")
_REPORT_START = re.compile(
    rb"\s*(?:<(?i:\?xml|!doctype|html|head|body|div|svg|testsuites?)\b"
    rb'|\{\s*"(?:tool|\$schema|version)"[^\0]{0,300}agui-check)'
)
_COLOUR = re.compile(rb"\x1b\[[\d;]*m")
_OVERLAP = 256


def recordings_in(folder: str) -> tuple[list[str], list[Failure]]:
    """The recordings at any depth, in a fixed order, and everything else with the reason."""
    found: list[str] = []
    others: list[Failure] = []
    for path, reason in _walk(folder, set()):
        if reason:
            others.append(Failure(printable(path), reason))
        else:
            found.append(path)
    if not found:
        raise CheckError("no file in the folder holds AG-UI events")
    return found, others


def is_recording(path: str) -> bool:
    return _why_not(path) is None


def _walk(folder: str, seen: set[str]) -> Iterator[tuple[str, str | None]]:
    seen.add(os.path.realpath(folder))
    try:
        entries = sorted(os.scandir(folder), key=lambda entry: (os.path.isdir(entry), entry.name))
    except OSError as error:
        raise CheckError(f"cannot list {error.filename}: {error.strerror}") from None
    for entry in entries:
        if entry.name.startswith(".") or entry.name == "node_modules":
            yield entry.path, "it is hidden, or a dependency"
        elif not os.path.isdir(entry):
            yield entry.path, _why_not(entry.path) or _why_only_an_example(entry.path)
        elif os.path.realpath(entry) not in seen:
            yield from _walk(entry.path, seen)


def _why_not(path: str) -> str | None:
    if os.path.exists(path) and not os.path.isfile(path):
        return "it is a pipe or a device"  # which could block
    if _OUR_NAME.search(path):
        return None
    if _SOURCE_CODE.search(path):
        return "it is source code"
    try:
        with open(path, "rb") as file:
            return _why_not_by_content(open_chunks(file))
    except (OSError, CheckError):
        return None  # checking it will say what is wrong


def _why_only_an_example(path: str) -> str | None:
    """A document that explains events seldom quotes a run from its start to its end."""
    if not _DOCUMENT.search(os.path.basename(path)):
        return None
    names: set[bytes] = set()
    try:
        with open(path, encoding="utf-8", errors="replace") as file:
            while line := file.readline(BLOCK_BYTES):
                line = without_mentions(line.replace("\0", ""))  # as in UTF-16
                if b"RUN_STARTED" in names and _ELISION.search(line):
                    names.clear()
                else:
                    names.update(_TYPE.findall(line.encode()))
                if b"RUN_STARTED" not in names:
                    names.clear()
                elif names & {b"RUN_FINISHED", b"RUN_ERROR"}:
                    return None
    except OSError:
        return None  # checking it will say what is wrong
    return "it is a document that quotes no whole run; name the file to check it"


def _why_not_by_content(chunks: Chunks) -> str | None:
    start = chunks.peek(BLOCK_BYTES)
    if HAR_START.match(start) or STATUS_LINE.match(start) or _SSE_START.match(start):
        return None
    if _REPORT_START.match(start):
        return "it is a page or a report"
    if start.startswith(b"\0"):
        from agui_check.wire.frames import Batch
        from agui_check.wire.protobuf import ProtobufParser

        is_protobuf = isinstance(next(ProtobufParser().feed(start), None), Batch)
        return None if is_protobuf else "it is binary data"
    if b"\0" in start[:_OVERLAP]:
        return "it is binary data"
    tail = b""
    for chunk in chunks:
        names = {name.decode() for name in _TYPE.findall(_COLOUR.sub(b"", tail + chunk))}
        if any(name in EVENTS or _is_misspelled(name) for name in names):
            return None
        tail = chunk[-_OVERLAP:]
    return "it has no AG-UI event"


def _is_misspelled(name: str) -> bool:
    return (spelled_type(name) or "").startswith(("RUN_", "TEXT_MESSAGE_"))
