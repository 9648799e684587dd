"""Making stream content safe to show: short, inert and free of the user's secrets."""

import json
from collections.abc import Iterable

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


class Scrubber:
    """Removes secrets from text, since a server may echo a header back."""

    def __init__(self, secrets: Iterable[str] = ()) -> None:
        spellings = {
            spelling
            for secret in secrets
            if len(secret) >= _SHORTEST_SECRET
            for spelling in (secret, repr(secret)[1:-1], json.dumps(secret)[1:-1])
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

    def show(self, text: str) -> str:
        return printable(self.scrub(text))
