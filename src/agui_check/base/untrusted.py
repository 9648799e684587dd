"""Making stream content safe to show: short and inert."""

import re

# What Python does not call printable, though it is part of ordinary text: tabs, spaces of any
# width, joiners within a word or an emoji, the tags of a flag, and emoji newer than Python.
_ORDINARY = (
    "([\t\xa0\u1680\u2000-\u200a\u202f\u205f\u3000\U0001f000-\U0001faff]"
    "|(?<=[^\0-\x7f])[\u200c\u200d]"
    "|(?<=\U0001f3f4)[\U000e0030-\U000e007a]{3,6}\U000e007f)"
)


def clip(text: str, length: int = 60) -> str:
    return text if len(text) <= length else text[:length] + "…"


def quote(value: object, length: int = 60) -> str:
    text = clip(str(value), length)
    quoted = repr(text)
    if text.isprintable():
        return quoted
    mark = quoted[0]
    return mark + _legible(text.replace("\\", "\\\\").replace(mark, "\\" + mark)) + mark


def printable(text: str) -> str:
    """One line with no control, bidirectional or unencodable characters."""
    # GitHub's runner obeys this older command syntax anywhere in a line of output.
    return (text if text.isprintable() else _legible(text)).replace("##[", "#\\x23[")


def escaped(text: str) -> str:
    """With an escape for everything that cannot be seen, even where it is ordinary text."""
    return "".join(char if char.isprintable() else ascii(char)[1:-1] for char in text)


def _legible(text: str) -> str:
    parts = re.split(_ORDINARY, text)
    parts[::2] = map(escaped, parts[::2])
    return "".join(parts)
