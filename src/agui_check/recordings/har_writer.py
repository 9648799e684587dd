"""Exchanges as a HAR file, without their credentials."""

from base64 import b64encode
from collections.abc import Iterable
from datetime import datetime, timezone
from typing import Any

from agui_check.base.credentials import Headers, is_harmless
from agui_check.base.secrets import REDACTED, Secrets
from agui_check.exchange.exchange import Exchange
from agui_check.recordings import har
from agui_check.report.json import TOOL, dumps

_UNRECORDED: dict[str, Any] = {
    "httpVersion": "HTTP/1.1",
    "cookies": [],
    "headersSize": -1,
    "bodySize": -1,
}

_LOG = dumps({"log": {"version": "1.2", "creator": TOOL, "entries": []}}).encode()
HEAD, TAIL = _LOG[: _LOG.rindex(b"]")], b"\n    ]\n  }\n}\n"


def render(exchanges: Iterable[Exchange]) -> bytes:
    return HEAD + b",".join(b"\n" + entry_of(each) + notes_of(each) for each in exchanges) + TAIL


def entry_of(exchange: Exchange) -> bytes:
    """Up to where `notes_of` goes on."""
    return b"      " + _nested(_entry(exchange), 6).removesuffix(b"\n      }")


def notes_of(exchange: Exchange) -> bytes:
    ours = har.Ours(har.FORMAT_VERSION, exchange.ending or "left", exchange.probe)
    return b',\n        "_aguiCheck": %s\n      }' % _nested(ours, 8)


def _nested(value: object, indent: int) -> bytes:
    return dumps(value).encode().rstrip().replace(b"\n", b"\n" + b" " * indent)


def _entry(exchange: Exchange) -> dict[str, Any]:
    secrets = exchange.secrets
    # First, since it may show a secret that the request has too.
    content = _body(bytes(exchange.body), exchange.head.content_type or "", secrets)
    milliseconds = round(exchange.seconds * 1000)
    return {
        "startedDateTime": datetime.fromtimestamp(exchange.started, timezone.utc).isoformat(),
        "time": milliseconds,
        "request": {
            "method": "POST",
            "url": exchange.url,
            "headers": _headers(exchange.request_headers, secrets),
            "queryString": [],
            "postData": _body(exchange.request_body, "application/json", secrets),
            **_UNRECORDED,
        },
        "response": {
            "status": exchange.status,
            "statusText": "",
            "headers": _headers(exchange.response_headers, secrets),
            "content": content,
            "redirectURL": "",
            **_UNRECORDED,
        },
        "cache": {},
        "timings": {"send": 0, "wait": 0, "receive": milliseconds},
    }


def _headers(headers: Headers, secrets: Secrets) -> list[har.Header]:
    def public(name: str, value: str) -> str:
        if name.lower() in ("content-type", "accept"):  # the findings depend on these
            return value
        return secrets.show(value) if is_harmless(name) else REDACTED

    return [
        har.Header(name, public(name, value))
        for name, value in headers
        if "cookie" not in name.lower()
    ]


def _body(data: bytes, mime_type: str, secrets: Secrets) -> har.Body:
    data = secrets.blank(data)
    try:
        return har.Body(data.decode(), None, mime_type, len(data))
    except UnicodeDecodeError:
        return har.Body(b64encode(data).decode(), "base64", mime_type, len(data))
