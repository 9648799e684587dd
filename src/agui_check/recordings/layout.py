"""Telling a plain stream from other text that has events in it."""

import re
from codecs import BOM_UTF8
from functools import lru_cache
from typing import Literal

from agui_check.base.jsontext import lenient
from agui_check.base.limits import BLOCK_BYTES
from agui_check.recordings.chunks import Chunks
from agui_check.schema.events import EVENTS, spelled_type

# "lines" begins as JSON Lines, but may turn out to be a log.
Layout = Literal["plain", "lines", "embedded"]

RECORD_START = '{"level":'

_TYPE = r"""type[\\"']{0,16}\s{0,9}[:=][\s\\"'<]{0,20}(?:EventType\.)?([A-Za-z][\w.-]{2,40})"""
_COLOUR = r"(?:\x1b|\\u001[bB])\[[\d;?]*[A-Za-z]"
_NO_TEXT = rb"data:|[^\n]{0,8}\0|%PDF|\x89PNG|PK\x03|(?i:<!doctype|<html)"
_SSE_LINES = r"(?:(?:(?:data|event|id|retry)?:(?!:).*)?\n)*(?:data|event|id|retry)?:(?!:)"
_MISFRAMED = r"""(?!\s*>)\W{0,9}(?:[A-Za-z]{1,9}\W{1,9})?(?:data\W{1,9})?(?:\{|type)"""
_OPENING = r"\s*(\[\s*)?(?=\{)"
_FOREIGN_LINE = r"""\n[^\s{}\[\],"]|\n\[[^\s{\]]"""
_LOOKAHEAD = 1024 * 1024
_STREAM_SUFFIXES = ".sse", ".jsonl", ".ndjson", ".json"


@lru_cache(maxsize=256)
def is_event_type(name: str) -> bool:
    """Also if it is misspelled, unless it is then an everyday word such as `custom`."""
    return name in EVENTS or "_" in (spelled_type(name) or "")


def find_type(text: str) -> int | None:
    """Where the text first gives an event's type, in any notation."""
    return next((m.start() for m in re.finditer(_TYPE, text) if is_event_type(m[1])), None)


def without_colours(text: str) -> str:
    return re.sub(_COLOUR, "", text) if "\x1b" in text else text


def layout_of(chunks: Chunks, suffix: str) -> Layout:
    """It reads no further than the first event, so that a pipe's findings come as they happen."""
    head = chunks.peek(1)
    start = head.removeprefix(BOM_UTF8).lstrip(b"\r\n")
    if suffix == ".pb" or start.startswith(b"data:") or re.match(_NO_TEXT, start):
        return "plain"
    while True:
        text = without_colours(head.decode("utf-8-sig", "replace")).replace("\r\n", "\n")
        at = find_type(text)
        if at is not None and (layout := _around(text, at, suffix)):
            return "embedded" if b"\x1b[" in head[: at + 1] else layout
        size = len(head)
        if size > _LOOKAHEAD:
            return "plain" if re.match(_SSE_LINES, text) else "embedded"
        head = chunks.peek(size + 1 if size < BLOCK_BYTES else 2 * size)
        if len(head) == size:
            return "plain" if at is None else "embedded"


def _around(text: str, at: int, suffix: str) -> Layout | None:
    """From what surrounds the first event's type, or None if that takes more text."""
    row = text.rfind("\n", 0, at) + 1
    if suffix != ".sse" and text.startswith("event: {", row):
        # A logger's word, unless a blank line follows as it would in SSE.
        following = text[at:].partition("\n")[2][:1]
        if following != "\n":
            return "embedded" if following else None
    if re.match(_SSE_LINES, text[:at]) and re.match(r"(?:data|event|id|retry)?:", text[row:at]):
        return "plain"
    if suffix == ".sse":
        # Only what SSE would take for a fault above the first event shows that this is no body.
        has_preamble = re.search(r"(?m)^[^\w\n{]*\{.*\S|\r", text[:row])
        if not has_preamble and re.match(_MISFRAMED, text[row:]):
            return "plain"
    opening = re.match(_OPENING, text)
    if not opening:
        return "embedded"
    try:
        value, end = lenient.raw_decode(text, opening.end())
    except RecursionError:
        return "plain"
    except ValueError as error:
        if re.fullmatch(r'\{\s*"', text[opening.end() : at]):
            return "plain"
        return "embedded" if "\n" in text[getattr(error, "pos", 0) :] else None
    name = value.get("type")
    if not (isinstance(name, str) and is_event_type(name)) or re.match(
        r"[ \t]*[^\s,{\]]|,\S*\d:\d", text[end : end + 80]
    ):
        return "embedded"
    if text.startswith(RECORD_START) and "time" in value:
        return "embedded"
    if suffix in _STREAM_SUFFIXES:
        return "plain"
    if not opening[1] and "\n" not in text[opening.end() : end] and text[end : end + 1] in "\n":
        return "lines"
    return "embedded" if re.search(_FOREIGN_LINE, text) else "plain"
