"""Reading a recording from a file or a pipe."""

import os
from collections.abc import Callable, Iterator
from io import BufferedIOBase

from agui_check.checker import Checker
from agui_check.errors import CheckError
from agui_check.limits import BLOCK_BYTES
from agui_check.options import Options
from agui_check.result import Diagnostic, Report
from agui_check.wire.frames import Format

OnFindings = Callable[[list[Diagnostic]], None]

_FORMATS: dict[str, Format] = {".sse": "sse", ".pb": "protobuf"}


def check_file(path: str, request: object, options: Options) -> Report:
    try:
        with open(path, "rb") as file:
            report = check_recording(file, path, request, options)
    except OSError as error:
        raise CheckError(f"cannot be read: {error.strerror or error}") from None
    report.path = path
    return report


def check_recording(
    file: BufferedIOBase,
    name: str,
    request: object,
    options: Options,
    on_findings: OnFindings | None = None,
) -> Report:
    checker = Checker(request, target=name, options=options)
    checker.begin_body(expected=_FORMATS.get(os.path.splitext(name)[1].lower()), editable=True)
    notify = on_findings or (lambda _: None)
    for chunk in _chunks(file):
        notify(checker.feed_bytes(chunk))
    report = checker.finish()
    notify(checker.new_findings())
    return report


def _chunks(file: BufferedIOBase) -> Iterator[bytes]:
    # read1 returns what a pipe has now, instead of waiting to fill a block.
    while chunk := file.read1(BLOCK_BYTES):
        yield chunk
