"""The library's one-call functions, for whatever form a test has the stream in."""

import os
from collections.abc import AsyncIterable, Iterable, Mapping
from typing import Any

from agui_check.checker import Checker
from agui_check.errors import CheckError
from agui_check.files import check_file
from agui_check.options import configure
from agui_check.protocol.response import ResponseHead
from agui_check.result import Report
from agui_check.untrusted import clip


def check(source: Any, request: object = None, **settings: Any) -> Report:
    """Check a `Path`, a body as `str` or `bytes`, a response object, or an iterable of events."""
    if isinstance(source, AsyncIterable) and not isinstance(source, Iterable):
        from agui_check.live.blocking import run_blocking

        return run_blocking(acheck(source, request, **settings))
    options = configure(**settings)
    if isinstance(source, os.PathLike):
        return check_file(os.fsdecode(source), request, options)
    checker = Checker(request, options=options)
    if hasattr(source, "status_code") and hasattr(source, "content"):
        _feed_response(checker, source)
    elif isinstance(source, str | bytes | bytearray | memoryview):
        checker.feed_bytes(_as_bytes(source))
    elif isinstance(source, Iterable) and not isinstance(source, Mapping):
        feeder = _Feeder(checker)
        for item in source:
            feeder.feed(item)
    else:
        kind = type(source).__name__
        raise TypeError(f"cannot check a {kind}; pass a Path, a body or an iterable of events")
    return checker.finish()


async def acheck(source: Any, request: object = None, **settings: Any) -> Report:
    """`check`, which also takes an async iterable."""
    if not isinstance(source, AsyncIterable):
        return check(source, request, **settings)
    checker = Checker(request, **settings)
    feeder = _Feeder(checker)
    async for item in source:
        feeder.feed(item)
    return checker.finish()


def assert_conforms(source: Any, request: object = None, **settings: Any) -> Report:
    """Raise AssertionError with the findings unless `source`, or a `Report`, passes."""
    __tracebackhide__ = True
    report = source if isinstance(source, Report) else check(source, request, **settings)
    if not report.ok:
        raise AssertionError(f"the stream does not conform to AG-UI\n\n{report}")
    return report


def _as_bytes(body: str | bytes | bytearray | memoryview) -> bytes:
    return body.encode(errors="backslashreplace") if isinstance(body, str) else bytes(body)


def _feed_response(checker: Checker, response: Any) -> None:
    if not 200 <= response.status_code < 300:
        start = clip(response.content[:1000].decode(errors="replace"), 300)
        raise CheckError(
            checker.findings.show(f"the response is HTTP {response.status_code}: {start}")
        )
    checker.begin_body(ResponseHead(response.headers.get("content-type")))
    checker.feed_bytes(response.content)


class _Feeder:
    """Strings may be events, pieces of a body, or its lines. The first one shows which."""

    def __init__(self, checker: Checker) -> None:
        self._checker = checker
        self._line_end: bytes | None = None
        self._are_events: bool | None = None

    def feed(self, item: object) -> None:
        if isinstance(item, str):
            self._feed_text(item)
        elif isinstance(item, bytes | bytearray | memoryview):
            self._checker.feed_bytes(bytes(item))
        else:
            self._checker.feed(item)

    def _feed_text(self, text: str) -> None:
        if self._are_events is None and text.strip():
            self._are_events = not text.lstrip("\ufeff\r\n").startswith(
                ("data:", "event:", "id:", "retry:", ":")
            )
            self._line_end = b"" if "\n" in text else b"\n"
        if self._are_events is False:
            self._checker.feed_bytes(_as_bytes(text) + (self._line_end or b""))
        elif not text.isspace() and text:
            self._checker.feed(text.removeprefix("\ufeff"))
