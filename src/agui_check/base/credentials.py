"""What in a URL or a header is a secret."""

import re
from base64 import b64encode
from collections.abc import Iterable
from urllib.parse import unquote, unquote_plus

Headers = list[tuple[str, str]]

# Where no well-formed host follows the scheme, a password may hold any character.
_USERINFO = re.compile(
    r"^(\s*\w+:/+(?!/)|(?!\s*\w+:/))(?![\w.-]+(?::\d+)?(?:[/?#]|\Z))([^/?#]*|.*)@", re.S
)
_QUERY_VALUE = re.compile(r"(?<=[?&])([^=&]*=)?([^&]+)")
# Any other header may be a credential.
_HARMLESS_HEADER = re.compile(
    r"(?i)accept(-.+)?|content-(type|length|encoding)|transfer-encoding|connection|host|origin|date"
    r"|user-agent|server|vary|cache-control|pragma|priority|x-accel-buffering|sec-(ch|fetch)-.+"
    r"|access-control-.+|:(method|scheme|authority)"
)
_SHORTEST_PART = 8  # shorter parts are words such as Bearer, or flags such as true


def public_url(url: str) -> str:
    """The URL without its user, password, query values and fragment."""
    return _QUERY_VALUE.sub(r"\1***", _USERINFO.sub(r"\1", url).partition("#")[0])


def secrets_in(url: str, header_values: Iterable[str]) -> frozenset[str]:
    secrets = {match[0] for match in _QUERY_VALUE.finditer(url)}
    parts = [match[2] for match in _QUERY_VALUE.finditer(url)]
    parts += [*map(unquote_plus, parts)]
    for value in header_values:
        secrets |= {value, re.sub(r"(?i)^(?:bearer|basic|token|apikey) +", "", value)}
        parts += re.split(r"[\s;,]+", value)
        parts += [part.partition("=")[2] for part in value.split(";")]
    if userinfo := _USERINFO.match(url):
        user, _, password = userinfo[2].partition(":")
        basic = b64encode(f"{unquote(user)}:{unquote(password)}".encode(errors="replace")).decode()
        secrets |= {basic, password or user, unquote(password or user)}
        parts.append(unquote(user))
    return frozenset(secrets.union(part for part in parts if len(part) >= _SHORTEST_PART))


def is_harmless(header: str) -> bool:
    return _HARMLESS_HEADER.fullmatch(header) is not None


def sensitive_values(headers: Headers) -> list[str]:
    """Of traffic that is not our own: the values that could be secrets."""
    return [value for name, value in headers if not is_harmless(name)]
