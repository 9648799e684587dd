"""What in a URL, a header or a body is a credential, by its name and by its looks."""

import re
from collections.abc import Callable, Iterator
from contextlib import suppress

from agui_check.base.jsontext import loads

Headers = list[tuple[str, str]]

SHORTEST_SECRET = 4  # anything shorter would match all over a report

# Where no well-formed host follows the scheme, a password may hold any character.
_USERINFO = r"(?s)^(\s*\w+:/+(?!/)|(?!\s*\w+:/))(?![\w.-]+(?::\d+)?(?:[/?#]|\Z))([^/?#]*|.*)@"
_QUERY_VALUE = r"(?<=[?&])([^=&]*=)?([^&]+)"
_HARMLESS_HEADER = (
    r"(?i)accept(-.+)?|content-(type|length|encoding)|transfer-encoding|connection|host|origin|date"
    r"|user-agent|server|vary|cache-control|pragma|priority|x-accel-buffering|sec-(ch|fetch)-.+"
    r"|access-control-.+|:(method|scheme|authority)"
)
_CREDENTIAL_NAME = (
    r"(?i)auth(?!or(?!i[sz])|entic(?:ate))|token|secret|passw|passphrase|credential|cookie|jwt"
    r"|bearer|session|signature|csrf|xsrf|key(?![a-z])|(?<![a-z])(?:k|code|pass|pwd?|pin|sid|sig)(?![a-z])"
)
_SCRAMBLED = r"(?=[A-Za-z]*\d)[A-Za-z\d]{8}|[A-Za-z]\d+[A-Za-z]|[A-Z].*[a-z].*\d"
_SCHEME = r"(?i)^(?:bearer|basic|token|apikey) +"
_NO_SECRET = frozenset({"true", "false", "null", "none", "undefined", "[redacted]"})


def _is_any(value: str) -> bool:
    is_blank = not any(map(str.isalnum, value))
    return len(value) >= SHORTEST_SECRET and not is_blank and value.lower() not in _NO_SECRET


def _is_no_word(value: str) -> bool:
    """A model's tokens, and settings such as "same-origin", are words."""
    bare = re.sub(_SCHEME, "", value)
    is_word = len(bare) < 16 and len(re.findall(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])|[\d_=]", bare)) < 3
    is_word &= not re.search(r"[A-Z]{3}[a-z]{3}", bare)
    has_digit = bool(re.search(r"\d", bare))
    return (
        len(value) >= 6
        and (has_digit or not is_word or bare != value)
        and not re.search(r"\s", bare)
    )


def _is_unusual(value: str) -> bool:
    """As opposed to a setting such as `tool`, `0.75` or `gpt-4o-mini`."""
    if re.fullmatch(r"[-+.\d]+", value):
        return value.isdigit() and len(value) >= 12
    return len(value) >= 12 or (len(value) >= 8 and bool(re.search(_SCRAMBLED, value)))


def _is_generated(value: str) -> bool:
    return len(value) >= 16 and _is_no_word(value) and bool(re.search(r"\d", value))


def _is_random(value: str) -> bool:
    """As opposed to a file's name, a date or a UUID."""
    return _is_generated(value) and bool(re.search(r"[A-Za-z\d]{14}|^[a-z]k[-_]", value))


def _has_digits(value: str) -> bool:
    return _is_unusual(value) and _is_no_word(value) and bool(re.search(r"\d", value))


# The word in a key that names a credential, and what its value then has to look like.
_LABELS: dict[bytes, Callable[[str], bool]] = {
    **dict.fromkeys([b"password", b"passwd", b"passphrase", b"secret"], _is_any),
    **dict.fromkeys([b"token", b"auth", b"authorization", b"credential"], _is_no_word),
    **dict.fromkeys([b"cookie", b"jwt", b"bearer", b"pass"], _is_no_word),
    b"pwd": lambda value: _is_any(value) and not value.startswith("/"),  # or it is a folder
    **dict.fromkeys([b"key", b"session"], _is_random),
}
_MAKES_IT_CERTAIN = (
    rb"(?:api|access|private|secret|auth|refresh|session|bearer|subscription|license)[-_]?\Z"
)
_AFTER_LABEL = (
    # A patch and a context entry have the name in one member, and the value in the next.
    rb"""s?(?:[-_]?(?:value|header|pem|base|string|data|b64|raw|id))?"""
    rb"""(?:", ?"(?P<pair>[^"]{8,999})"\]|"""
    rb"""(?:", ?"value)?\\{0,7}["']?[ \t]{0,9}[:=]\s*"""
    rb"""(?:"(?P<json>(?:[^"\\\n]|\\.)*)|\\*["'](?P<quoted>[^"'\\\n]*)"""
    rb"""|[\[{](?P<nested>(?:[^\][{}]|[\[{][^\]}]{0,200}[\]}]){0,2000})"""
    rb"""|(?![-.\d]+(?:[\s,\]}]|\Z))"""
    rb"""(?P<bare>(?:(?:bearer|basic|token) +)?[^\s"'\\,;&\]}]+(?:; [\w.-]+=[^\s"'\\;]+)*)))"""
)
# Other numbers are left alone, since "tokens" and its kin also name counts.
NUMERIC_PASSWORD = rb"""(?i)pass(?:word|wd|phrase)\\{0,7}["']?[ \t]{0,9}[:=]\s*(\d{4,})(?![\w.])"""
# These are told by their form: that, a token behind its scheme, and the password of a URL.
_EVIDENT = (
    (b"pass", NUMERIC_PASSWORD, _is_any),
    (b"earer ", rb"[Bb]earer ([\w.~+/=-]{8,})", _is_no_word),
    (b"://", rb'://[\w.%-]{0,99}:([^\s/@"]{4,200})@', _is_any),
)
_WORDS = {word.decode() for word in (*_LABELS, *(sign for sign, _, _ in _EVIDENT))}
_SIGNS = [word for word in _WORDS if not any(part in word for part in _WORDS - {word})]
_NESTED_VALUE = r"""["']([^\s"'\\,:]+)\\*["'](?!\s*:)"""


def public_url(url: str) -> str:
    """The URL without its user, password, query values and fragment."""
    return re.sub(_QUERY_VALUE, r"\1***", re.sub(_USERINFO, r"\1", url).partition("#")[0])


def is_harmless(header: str) -> bool:
    return re.fullmatch(_HARMLESS_HEADER, header) is not None


def in_url(url: str) -> Iterator[str]:
    from urllib.parse import unquote, unquote_plus

    for pair in re.finditer(_QUERY_VALUE, url):
        if re.search(_CREDENTIAL_NAME, pair[1] or "") or _is_unusual(pair[2]):
            yield from filter(_is_any, (pair[0], pair[2], unquote_plus(pair[2])))
    if userinfo := re.match(_USERINFO, url):
        user, _, password = userinfo[2].partition(":")
        yield from _forms_of(basic_login(unquote(user), unquote(password)))
        yield from filter(_is_any, [password or user])


def basic_login(user: str, password: str) -> str:
    from base64 import b64encode

    return "Basic " + b64encode(f"{user}:{password}".encode(errors="replace")).decode()


def in_request_headers(headers: Headers) -> Iterator[str]:
    for name, value in headers:
        if not is_harmless(name) and (re.search(_CREDENTIAL_NAME, name) or _is_unusual(value)):
            yield from _forms_of(value)


def in_response_headers(headers: Headers) -> Iterator[str]:
    for name, value in headers:
        if not is_harmless(name) and re.search(_CREDENTIAL_NAME, name):
            # A cookie's attributes are no secret, and a HAR may have several cookies in one value.
            for line in value.split("\n"):
                yield from filter(_is_no_word, _forms_of(line.partition(";")[0]))


def has_sign(text: str) -> bool:
    """A quick test that most texts fail. `in_text` finds nothing in those."""
    # Lowering anything but ASCII is slow, and excerpts often end in an ellipsis.
    lowered = (text if text.isascii() else text.encode("ascii", "replace").decode()).lower()
    for sign in _SIGNS:  # noqa: SIM110, as `any` takes twice as long
        if sign in lowered:
            return True
    return False


def in_text(text: bytes) -> list[str]:
    """The values that stand under a credential's name: in JSON, a header's line or a query."""
    lowered = text.lower()
    found: list[str] = []
    for label in _LABELS:
        if lowered.find(label) >= 0:  # with bytes, `in` is several times slower
            for match in re.finditer(label + _AFTER_LABEL, lowered):
                before = lowered[max(match.start() - 14, 0) : match.start()]
                looks = _is_any if re.search(_MAKES_IT_CERTAIN, before) else _LABELS[label]
                form = str(match.lastgroup)
                value = text[slice(*match.span(form))].decode(errors="replace")
                found += _labelled(
                    value.removesuffix("…"), form, looks, is_cookie=label == b"cookie"
                )
    for sign, pattern, looks in _EVIDENT:
        if lowered.find(sign) >= 0:
            values = (value.decode(errors="replace") for value in re.findall(pattern, text))
            found += filter(looks, values)
    return found


def _labelled(value: str, form: str, looks: Callable[[str], bool], *, is_cookie: bool) -> list[str]:
    if form == "nested":
        return [*filter(_has_digits, re.findall(_NESTED_VALUE, value))]
    if form == "pair":
        looks = _has_digits
    if form == "json":
        with suppress(ValueError):  # an excerpt may end inside an escape
            value = loads(f'"{value}"')
    first = value.partition("; ")[0] if is_cookie else value
    # Without quotes it may be prose, such as "secret: there is none".
    return [*_forms_of(value)] if looks(first) and (form != "bare" or _is_no_word(first)) else []


def _forms_of(value: str) -> Iterator[str]:
    """A credential, and each part of it that a server might echo alone."""
    bare = re.sub(_SCHEME, "", value)
    forms = [value, bare]
    if value.lower().startswith("basic "):
        from base64 import b64decode

        with suppress(ValueError):
            user, _, password = b64decode(bare).decode().partition(":")
            forms += [password or user, *filter(_is_unusual, [user])]
    for name, part in re.findall(r'(?:([^\s;,="]+)=(?!=|$))?"?([^\s;,"]+)', bare):
        if _is_unusual(part) or (name and re.search(_CREDENTIAL_NAME, name)):
            forms.append(part)
    return filter(_is_any, forms)
