"""The one policy for secrets: what `credentials` finds is kept out of every output."""

import json
import os
import re
from collections.abc import Iterable

from agui_check.base import credentials
from agui_check.base.credentials import SHORTEST_SECRET, Headers
from agui_check.base.untrusted import printable

REDACTED = "[redacted]"

# A secret of this kind also turns up by chance, so it is blanked only as a whole word of text.
_COMMONPLACE = re.compile(r"[A-Za-z]{1,11}|[A-Z_]+|[\d.]{1,11}")
_WHOLE_WORD = r"(?:(?<![\w.])|(?<=\\[nt]))(?:%s)(?!\w|\.\d)"
_STRING = rb'"(?:[^"\\]|\\.?)*(?:"|\Z)'
# A word of the protocol, or else a string, which is a key if a colon follows.
_JSON_TOKEN = rb'"(?:type|role|op|path|from|status|subtype)"\s*:\s*%s|(%s)(\s*:)?' % (
    _STRING,
    _STRING,
)
_MOST_INHERITED = 32  # some headers are new in every request
_SALT = os.urandom(16)


class Secrets:
    """It learns the credentials of an exchange, and removes them wherever they are echoed."""

    def __init__(self, url: str = "", headers: Headers | None = None) -> None:
        self._values: dict[str, None] = {}  # the oldest first
        self._spellings: list[str] = []
        if url or headers:
            self.learn_request(url, headers or [])

    def copy(self) -> "Secrets":
        twin = Secrets()
        twin._values, twin._spellings = self._values.copy(), self._spellings
        return twin

    def inherit(self, earlier: "Secrets") -> None:
        if not earlier._values.keys() <= self._values.keys():
            own = self._values
            older = [value for value in earlier._values if value not in own]
            self._values = dict.fromkeys(older[-_MOST_INHERITED:]) | own
            self._spellings = _spellings_of(self._values)

    def learn_request(self, url: str, headers: Headers) -> None:
        self._learn([*credentials.in_url(url), *credentials.in_request_headers(headers)])

    def learn_response(self, headers: Headers) -> None:
        self._learn(credentials.in_response_headers(headers))

    def learn_body(self, body: bytes) -> None:
        if found := credentials.in_text(body):
            self._learn(found)

    def is_plain(self, text: str) -> bool:
        """Whether `show` is sure to leave the text, and each part of it, as it is."""
        if self._spellings and any(known[:SHORTEST_SECRET] in text for known in self._spellings):
            return False
        return not credentials.has_sign(text) and printable(text) == text

    def show(self, text: str) -> str:
        """The text as one inert line, without the known secrets or any that it labels itself."""
        if self.is_plain(text):
            return text
        spellings = self._spellings
        if labelled := credentials.in_text(text.encode(errors="replace")):
            spellings = _spellings_of({*self._values, *labelled})
        for secret in spellings:
            if secret[:SHORTEST_SECRET] in text:
                text = _hide(secret, text)
        return printable(text)

    def blank(self, body: bytes) -> bytes:
        """The body with stand-ins for its secrets, so that checking it gives the same findings."""
        self.learn_body(body)
        words = []
        for secret in self._spellings:
            spelled = secret.encode(errors="replace")
            if not _COMMONPLACE.fullmatch(secret):
                body = body.replace(spelled, _stand_in(spelled))
            elif spelled in body:
                words.append(re.escape(secret))
        return _blank_words(body, "|".join(words)) if words else body

    def _learn(self, values: Iterable[str]) -> None:
        if not (fresh := dict.fromkeys(values)).keys() <= self._values.keys():
            self._values |= fresh
            self._spellings = _spellings_of(self._values)


def _spellings_of(secrets: Iterable[str]) -> list[str]:
    """Each as it reads in plain text, a repr, JSON, a URL and a JSON Pointer; the longest first."""
    from urllib.parse import quote

    spellings = set()
    for secret in secrets:
        in_json = json.dumps(secret)[1:-1]
        spellings |= {
            secret,
            repr(secret)[1:-1],
            in_json,
            in_json.replace("/", "\\/"),
            json.dumps(secret, ensure_ascii=False)[1:-1],
            *(quote(secret, safe, errors="replace") for safe in ("", "/")),
            secret.replace("~", "~0").replace("/", "~1"),
        }
    return sorted(spellings, key=lambda spelling: (-len(spelling), spelling))


def _hide(secret: str, text: str) -> str:
    if _COMMONPLACE.fullmatch(secret):
        text = re.sub(_WHOLE_WORD % re.escape(secret), REDACTED, text)
    else:
        text = text.replace(secret, REDACTED)
    # Clipping may have left only the secret's beginning.
    for length in range(min(len(secret), len(text)) - 1, SHORTEST_SECRET - 1, -1):
        if "…" not in text:
            break
        text = text.replace(secret[:length] + "…", REDACTED + "…")
    return text


def _stand_in(secret: bytes) -> bytes:
    """The same each time, since the secret may also be a thread's id.

    It keeps the length, which protobuf frames state, and a number stays a number.
    """
    from hashlib import shake_128

    filler = bytes(ord("1") + byte % 9 for byte in shake_128(_SALT + secret).digest(len(secret)))
    return filler if re.fullmatch(rb"[\d.]+", secret) else b"**" + filler[2:]


def _blank_words(body: bytes, words: str) -> bytes:
    pattern = re.compile((_WHOLE_WORD % words).encode())

    def in_text(text: bytes) -> bytes:
        return pattern.sub(lambda word: _stand_in(word[0]), text)

    def in_token(token: re.Match[bytes]) -> bytes:
        return in_text(token[1]) if token[1] and not token[2] else token[0]

    def in_json(text: bytes) -> bytes:
        return re.sub(_JSON_TOKEN, in_token, text)

    def in_number(labelled: re.Match[bytes]) -> bytes:
        return labelled[0].removesuffix(labelled[1]) + in_text(labelled[1])

    body = re.sub(credentials.NUMERIC_PASSWORD, in_number, body)
    return b"\n".join(
        in_json(line) if re.search(rb'"\s*:', line) else in_text(line) for line in body.split(b"\n")
    )
