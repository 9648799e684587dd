"""Making stream content safe to show: short, inert and free of the user's secrets."""

import json
from collections.abc import Iterable
from functools import cache

_REDACTED = "[redacted]"
_SHORTEST_SECRET = 4  # anything shorter would match all over a report


def clip(text: str, length: int = 60) -> str:
    return text if len(text) <= length else text[:length] + "…"


def quote(value: object, length: int = 60) -> str:
    return repr(clip(str(value), length))


def printable(text: str) -> str:
    """One line with no control, bidirectional or unencodable characters."""
    if not text.isprintable():
        text = "".join(char if char.isprintable() else ascii(char)[1:-1] for char in text)
    # GitHub's runner obeys this older command syntax anywhere in a line of output.
    return text.replace("##[", "#\\x23[")


def _spellings(secret: str) -> list[str]:
    """The secret as it reads in plain text, a repr, JSON, a URL and a JSON Pointer."""
    from urllib.parse import quote as percent_encode

    in_json = json.dumps(secret)[1:-1]
    return [
        secret,
        repr(secret)[1:-1],
        in_json,
        in_json.replace("/", "\\/"),
        *(percent_encode(secret, safe, errors="replace") for safe in ("", "/")),
        secret.replace("~", "~0").replace("/", "~1"),
    ]


@cache
def _stand_in(secret: str) -> bytes:
    """Random, but the same each time, since the secret may also be a thread's id.

    It keeps the length, which protobuf frames state, and a number stays a number.
    """
    import random

    filler = "".join(random.choices("123456789", k=len(secret.encode(errors="replace"))))
    return (filler if secret.isdigit() else "**" + filler[2:]).encode()


class Scrubber:
    """Removes secrets from text, since a server may echo a header back."""

    def __init__(self, secrets: Iterable[str] = ()) -> None:
        spellings = {
            spelling
            for secret in secrets
            if len(secret) >= _SHORTEST_SECRET
            for spelling in _spellings(secret)
        }
        self._secrets = sorted(spellings, key=len, reverse=True)

    def scrub(self, text: str) -> str:
        for secret in self._secrets:
            text = text.replace(secret, _REDACTED)
            # Clipping may have left only the secret's beginning.
            if "…" in text and secret[:_SHORTEST_SECRET] in text:
                for length in range(len(secret) - 1, _SHORTEST_SECRET - 1, -1):
                    text = text.replace(secret[:length] + "…", _REDACTED + "…")
        return text

    def scrub_bytes(self, data: bytes) -> bytes:
        for secret in self._secrets:
            data = data.replace(secret.encode(errors="replace"), _stand_in(secret))
        return data

    def show(self, text: str) -> str:
        return printable(self.scrub(text))
