"""The library's one-call functions, for whatever form a test has the stream in."""

import os
from codecs import BOM_UTF8
from collections.abc import AsyncIterable, Iterable, Mapping
from typing import Any, Literal

from agui_check.base.errors import CheckError
from agui_check.base.jsontext import is_json
from agui_check.config.options import Options, configure
from agui_check.engine.checker import Checker
from agui_check.recordings.files import check_file
from agui_check.results.report import Report
from agui_check.wire.sniff import SSE_STARTS

_BODY = bytes, str, bytearray, memoryview


def check(source: Any, request: object = None, **settings: Any) -> Report:
    """Check a `Path`, a body as `str` or `bytes`, a response object, or an iterable of events."""
    is_body = isinstance(source, _BODY)
    if not is_body and isinstance(source, AsyncIterable) and not isinstance(source, Iterable):
        from agui_check.base.blocking import in_async_code, run_blocking

        if in_async_code():  # the source may be waiting on the very loop that this would block
            raise CheckError("in async code, check an async source with `await acheck(source)`")
        return run_blocking(acheck(source, request, **settings))
    options = configure(**settings)
    if not is_body and isinstance(source, os.PathLike):
        return check_file(os.fsdecode(source), request, options).require_verdict()
    if hasattr(source, "status_code"):
        return _check_response(source, request, options)
    checker = Checker(request, options=options)
    if is_body:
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
    if isinstance(getattr(source, "stream", None), AsyncIterable) and hasattr(source, "aread"):
        await source.aread()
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
        why = "could not check" if report.problem else "the stream does not conform to AG-UI"
        raise AssertionError(f"{why}\n\n{report}")
    return report


def _as_bytes(body: str | bytes | bytearray | memoryview) -> bytes:
    return body.encode(errors="backslashreplace") if isinstance(body, str) else bytes(body)


def _check_response(response: Any, request: object, options: Options) -> Report:
    from agui_check.exchange.exchange import Exchange, given_request

    if hasattr(response, "read"):  # httpx wants that for a streamed response
        response.read()
    exchange = Exchange("", [], given_request(request), options, name="stream", is_agui=True)
    exchange.respond(response.status_code, [*response.headers.items()], decoded=True)
    exchange.feed(response.content)
    exchange.end(None, whole=True)
    return exchange.require_report()


class _Feeder:
    """Text and bytes may be events, a body's lines, or pieces of it. The first shows which."""

    def __init__(self, checker: Checker) -> None:
        self._checker = checker
        self._has_begun = False
        self._form: Literal["events", "lines", "pieces"] | None = None

    def feed(self, item: object) -> None:
        if not isinstance(item, _BODY):
            self._checker.feed(item)
            return
        data = _as_bytes(item)
        if self._form is None and data.strip():
            self._form = _form_of(data.lstrip(), is_text=isinstance(item, str))
        if self._form == "events":
            if data.strip():
                self._checker.feed(data.removeprefix(BOM_UTF8))
            return
        if b"\n" in data and self._form == "lines":
            self._form = "pieces"  # the first piece happened to stop at a line's end
        self._checker.feed_bytes(
            b"\n" + data if self._form == "lines" and self._has_begun else data
        )
        self._has_begun = True


def _form_of(first: bytes, *, is_text: bool) -> Literal["events", "lines", "pieces"]:
    first = first.removeprefix(BOM_UTF8)
    if not any(first.startswith(start) or start.startswith(first) for start in SSE_STARTS):
        is_whole = first.rstrip().endswith(b"}") and first.count(b"\n{") == 0
        return "events" if is_text and (is_whole or not first.startswith(b"{")) else "pieces"
    is_line = is_json(first[5:]) if first.startswith(b"data:") else first.startswith(SSE_STARTS)
    return "lines" if is_line and b"\n" not in first else "pieces"
