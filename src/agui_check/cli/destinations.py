"""Making sure, before any work, that writing the outputs will destroy nothing."""

import os
import re
from collections.abc import Iterable
from contextlib import suppress

from agui_check.base.atomic import is_device
from agui_check.base.errors import OptionError
from agui_check.base.limits import BLOCK_BYTES
from agui_check.recordings.files import HAR_START

_US = rb'\s*:\s*\{\s*"name"\s*:\s*"agui-check"'
_OUR_HAR = rb'\{\s*"log"\s*:\s*\{[^{]*"creator"' + _US
# What each option writes, and how that begins. A baseline is vetted by being read.
_KINDS = {
    "--json-file": ("a JSON report", rb'\{\s*"tool"' + _US),
    "--sarif-file": ("a SARIF report", rb'\{\s*"\$schema"[^{]*\{\s*"tool"[^{]*\{\s*"driver"' + _US),
    "--junit-file": ("a JUnit report", rb'<\?xml[^>]*>\s*<testsuites name="agui-check"'),
    "--html-file": ("a page", rb"<!doctype html>[^\0]{0,1000}<title>agui-check"),
    "--record": ("a recording", _OUR_HAR),
    "--output": ("a recording", _OUR_HAR),
}
_STREAM_START = rb"[\0{\[:]|(?:data|event|id|retry):"


def _identity(path: str | int) -> object:
    """The same for every name of one file."""
    with suppress(OSError):
        status = os.stat(path)
        return status.st_dev, status.st_ino
    return os.path.realpath(path) if isinstance(path, str) else path


def _is_replaceable(option: str, path: str) -> bool:
    if not os.path.exists(path):
        return True
    with open(path, "rb") as file:
        start = file.read(BLOCK_BYTES).removeprefix(b"\xef\xbb\xbf").lstrip()
    if not start or re.match(_KINDS[option][1], start):
        return True
    from agui_check.recordings.folders import is_recording

    # A shrunk stream bears no mark of ours.
    is_stream = re.match(_STREAM_START, start) and not HAR_START.match(start)
    return option == "--output" and bool(is_stream) and is_recording(path)


def vet(outputs: dict[str, str], inputs: Iterable[str | int]) -> None:
    """`outputs` are paths by option. An input may be a file descriptor."""
    taken: dict[object, str] = dict.fromkeys(map(_identity, inputs), "an input") if outputs else {}
    for option, path in outputs.items():
        folder = os.path.dirname(os.path.realpath(path))
        if os.path.isdir(path) or not path:
            raise OptionError(f"{option} needs a file's name, and {path!r} is not one")
        if is_device(path):
            continue
        if other := taken.get(_identity(path)):
            raise OptionError(f"{option} {path} would overwrite {other}")
        if not (os.path.isdir(folder) and os.access(folder, os.W_OK)):
            raise OptionError(f"{option} {path}: its folder does not exist, or cannot be written")
        if option in _KINDS and not _is_replaceable(option, path):
            raise OptionError(
                f"{option} {path} would overwrite a file that is not {_KINDS[option][0]} "
                "from agui-check; remove it, or choose another name"
            )
        taken[_identity(path)] = f"the file of {option}"
