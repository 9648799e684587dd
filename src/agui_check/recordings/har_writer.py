"""Exchanges as a HAR file, without their credentials."""

import re
from base64 import b64encode
from collections.abc import Iterable
from datetime import datetime, timezone
from itertools import filterfalse
from typing import Any

from agui_check.base.credentials import Headers, is_harmless
from agui_check.base.untrusted import Scrubber
from agui_check.exchange.record import Exchange
from agui_check.recordings import har
from agui_check.report.json import TOOL, dumps

# Blanking a small number, or a word such as "assistant", would change what a stream means.
_COMMONPLACE = re.compile(r"\d{1,5}|[a-z]{1,9}")
_UNRECORDED: dict[str, Any] = {
    "httpVersion": "HTTP/1.1",
    "cookies": [],
    "headersSize": -1,
    "bodySize": -1,
}


def render(exchanges: Iterable[Exchange]) -> str:
    return dumps({"log": {"version": "1.2", "creator": TOOL, "entries": [*map(_entry, exchanges)]}})


def _entry(exchange: Exchange) -> dict[str, Any]:
    scrubber = Scrubber(exchange.secrets)
    in_streams = Scrubber(filterfalse(_COMMONPLACE.fullmatch, exchange.secrets))
    milliseconds = round(exchange.seconds * 1000)
    return {
        "startedDateTime": datetime.fromtimestamp(exchange.started, timezone.utc).isoformat(),
        "time": milliseconds,
        "request": {
            "method": "POST",
            "url": exchange.url,
            "headers": _headers(exchange.request_headers, scrubber),
            "queryString": [],
            "postData": _body(exchange.request_body, "application/json", in_streams),
            **_UNRECORDED,
        },
        "response": {
            "status": exchange.status,
            "statusText": "",
            "headers": _headers(exchange.response_headers, scrubber),
            "content": _body(
                bytes(exchange.body or b""),
                exchange.head.content_type or "",
                in_streams if exchange.succeeded else scrubber,
            ),
            "redirectURL": "",
            **_UNRECORDED,
        },
        "cache": {},
        "timings": {"send": 0, "wait": 0, "receive": milliseconds},
        "_aguiCheck": har.Ours(har.FORMAT_VERSION, exchange.ending or "left", exchange.probe),
    }


def _headers(headers: Headers, scrubber: Scrubber) -> list[har.Header]:
    def public(name: str, value: str) -> str:
        if name.lower() in ("content-type", "accept"):  # the findings depend on these
            return value
        return scrubber.scrub(value) if is_harmless(name) else "[redacted]"

    return [
        har.Header(name, public(name, value))
        for name, value in headers
        if "cookie" not in name.lower()
    ]


def _body(data: bytes, mime_type: str, scrubber: Scrubber) -> har.Body:
    data = scrubber.scrub_bytes(data)
    try:
        return har.Body(data.decode(), None, mime_type, len(data))
    except UnicodeDecodeError:
        return har.Body(b64encode(data).decode(), "base64", mime_type, len(data))
