"""Checking a recording from a file or a pipe."""

import os
import re
from io import BufferedIOBase

from msgspec.structs import replace

from agui_check.config.options import Options
from agui_check.engine.checker import Checker
from agui_check.recordings.chunks import SNIFFED_BYTES, Chunks, OnBytes, open_chunks, open_file
from agui_check.recordings.curl import STATUS_LINE
from agui_check.recordings.layout import layout_of
from agui_check.results.report import OnFindings, Report
from agui_check.wire.frames import Format

# A log's records may begin with the same key.
HAR_START = re.compile(rb'(?:\xef\xbb\xbf)?\s*\{\s*"log"\s*:(?!\s*(?:"|\{\s*"(?:level|type)"))')

_FORMATS: dict[str, Format] = {".sse": "sse", ".pb": "protobuf"}


def suffix_of(name: str) -> str:
    return os.path.splitext(name.lower().removesuffix(".gz"))[1]


def check_file(
    path: str, request: object, options: Options, on_bytes: OnBytes | None = None
) -> Report:
    if options.baseline_folder:
        options = replace(options, file=path)
    with open_file(path) as file:
        report = check_recording(file, path, request, options, on_bytes=on_bytes)
    report.path = path
    return report


def check_recording(
    file: BufferedIOBase,
    name: str,
    request: object,
    options: Options,
    *,
    on_findings: OnFindings | None = None,
    on_bytes: OnBytes | None = None,
) -> Report:
    notify = on_findings or (lambda _: None)
    chunks = open_chunks(file, on_bytes)
    start = chunks.peek(SNIFFED_BYTES)
    if HAR_START.match(start):
        from agui_check.recordings.har_reader import check_har

        report = check_har(chunks, name, options)
        notify(report.diagnostics)
        return report
    if STATUS_LINE.match(start):
        from agui_check.recordings.saved_exchange import check_response

        return check_response(chunks, name, request, options, notify)
    if (layout := layout_of(chunks, suffix_of(name))) != "plain":
        from agui_check.recordings.embedded_check import check_embedded

        start = chunks.peek(1)
        if found := check_embedded(chunks, layout, name, request, options, notify):
            return found
        chunks = Chunks(iter([start]))  # the finding says what the file is instead
    checker = Checker(request, target=name, options=options)
    checker.begin_body(expected=_FORMATS.get(suffix_of(name)), editable=True)
    for chunk in chunks:
        notify(checker.feed_bytes(chunk))
    report = checker.finish()
    notify(checker.new_findings())
    return report
