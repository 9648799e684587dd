"""The command that repeats a scenario's request."""

import shlex

from agui_check.exchange.exchange import Exchange
from agui_check.net.endpoint import Endpoint
from agui_check.protocol.response import SSE_TYPE


def shown_body(exchange: Exchange) -> str:
    # These JSON escapes keep the body valid where `printable` would otherwise change it.
    body = exchange.request_body.decode().replace("\x7f", "\\u007f").replace("##[", "#\\u0023[")
    return exchange.secrets.show(body)


def curl_line(endpoint: Endpoint, exchange: Exchange) -> str:
    accept = dict(exchange.request_headers).get("accept", SSE_TYPE)
    headers = {"Content-Type": "application/json", "Accept": accept}
    headers |= {name: "<value>" for name, _ in endpoint.headers}
    words = ["curl", "-sSN", endpoint.show(exchange.url)]
    for name, value in headers.items():
        words += ["-H", f"{name}: {value}"]
    if endpoint.has_login:
        words += ["-u", "<user>:<password>"]
    return shlex.join([*words, "--data-raw", shown_body(exchange)])
