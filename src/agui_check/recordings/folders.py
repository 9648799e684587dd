"""Finding the recordings in a folder."""

import os
import re

from agui_check.base.errors import CheckError
from agui_check.recordings.chunks import open_chunks
from agui_check.recordings.files import HAR_START, suffix_of

_SUFFIXES = frozenset({".sse", ".jsonl", ".ndjson", ".pb", ".har"})
_SIGN_OF_EVENTS = re.compile(rb'"type"\s*:\s*"[A-Z]+_[A-Z_]+"|^data:|\AHTTP/', re.M)


def recordings_in(folder: str) -> tuple[list[str], list[str]]:
    """The recordings at any depth, in a fixed order, and the other files."""

    def refuse(error: OSError) -> None:
        raise CheckError(f"cannot list {error.filename}: {error.strerror}")

    found: list[str] = []
    others: list[str] = []
    for parent, folders, names in os.walk(folder, onerror=refuse):
        folders[:] = sorted(
            name for name in folders if not name.startswith(".") and name != "node_modules"
        )
        for path in (
            os.path.join(parent, name) for name in sorted(names) if not name.startswith(".")
        ):
            (found if is_recording(path) else others).append(path)
    if not found:
        raise CheckError(f"the folder has no recordings ({', '.join(sorted(_SUFFIXES))}, .json)")
    return found, others


def is_recording(path: str) -> bool:
    if os.path.exists(path) and not os.path.isfile(path):
        return False  # a pipe or a device, which could block
    if suffix_of(path) not in ("", ".json", ".txt", ".log"):
        return suffix_of(path) in _SUFFIXES
    try:
        with open(path, "rb") as file:
            start = open_chunks(file).peek(1024)[:1024]
    except (OSError, CheckError):
        return True  # checking it will say what is wrong
    return bool(HAR_START.match(start) or (_SIGN_OF_EVENTS.search(start) and start[:1] != b"<"))
