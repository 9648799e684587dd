"""Writing streams, and running the rules' examples."""

import json

from agui_check import Checker, check
from agui_check.protocol.response import ResponseHead
from agui_check.rules.examples import finished, on_the_wire, started

# Nearly every short stream draws these two.
ROUTINE = ["AGUI017", "AGUI902"]


def frame(step):
    if isinstance(step, dict):
        step = f"data: {json.dumps(step, separators=(',', ':'))}\n\n"
    return step.encode() if isinstance(step, str) else step


def sse(*steps):
    return b"".join(map(frame, steps))


def in_run(*steps, version="1.0", end=None):
    declared = {"protocolVersion": version} if version else {}
    return sse(started(**declared), *steps, end or finished())


def findings(source, request=None, **settings):
    return check(source, request, off=ROUTINE, **settings).diagnostics


def rules_of(source, request=None, **settings):
    return [found.rule for found in findings(source, request, **settings)]


def pieces_of(example, edition):
    """The example's bytes in an edition, as (arrival time, bytes)."""
    now = 0.0
    for step in on_the_wire(example, None if edition == "0.x" else edition):
        now += step if isinstance(step, float) else 0
        yield now, b"" if isinstance(step, float) else step


def body_of(example, edition):
    return b"".join(data for _, data in pieces_of(example, edition))


def check_example(example, edition, cuts=(), **settings):
    """Check it, with its bytes cut at the given offsets."""
    previous = example.previous and check_example(example.previous, edition)[1].memory()
    request = example.request
    if request and not example.older_client:
        request = {"protocolVersion": "1.0"} | request
    checker = Checker(
        request, previous=previous, spec=edition, features=example.features, **settings
    )
    live = example.content_type is not None
    if live:
        checker.begin_body(ResponseHead(example.content_type))
    pieces = [*pieces_of(example, edition)] if live else [(None, body_of(example, edition))]
    now, offset = None, 0
    for now, data in pieces:
        inner = [cut - offset for cut in cuts if offset < cut < offset + len(data)]
        for start, end in zip([0, *inner], [*inner, len(data)], strict=True):
            if end > start:
                checker.feed_bytes(data[start:end], now)
        offset += len(data)
    return checker.finish(example.ending if live else None, now), checker
