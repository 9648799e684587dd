"""Choosing the parser from a body's first bytes, and saying what a body without events is."""

import re
from codecs import BOM_UTF8
from collections.abc import Iterator

from agui_check.base.jsontext import loads
from agui_check.base.untrusted import quote
from agui_check.rules import transport
from agui_check.rules.draft import DraftFinding
from agui_check.rules.rule import silent
from agui_check.wire.frames import Batch, Format, Parsed, Parser, looks_like_event
from agui_check.wire.jsonl import JsonLinesParser
from agui_check.wire.sse import SseParser

_LOOKAHEAD = 64 * 1024
_SAMPLE_BYTES = 2048
SSE_STARTS = (b"data:", b"event:", b"id:", b"retry:", b":")
_MAGIC = {
    b"\x1f\x8b": "gzip data",
    b"PK\x03\x04": "a zip archive",
    b"%PDF": "a PDF",
    b"\x89PNG": "a PNG image",
    b"\xff\xfe": "UTF-16 text, but the wire is UTF-8",
    b"\xfe\xff": "UTF-16 text, but the wire is UTF-8",
}


class _Discard:
    def feed(self, chunk: bytes) -> list[Batch]:
        return []

    def finish(self) -> list[Batch]:
        return []


class SniffingParser:
    """`expected` is what the Content-Type or the file's name says."""

    def __init__(self, expected: Format | None = None, first_line: int = 1) -> None:
        self.format: Format | None = None
        self._expected = expected
        self._first_line = first_line
        self._parser: Parser | None = None
        self._head = bytearray()
        self._sample = b""
        self._unframed = False

    def feed(self, chunk: bytes) -> Parsed:
        if not self._sample and chunk.startswith(b"data: "):  # as nearly every body does
            self._use("sse", SseParser(self._first_line))
        if len(self._sample) < _SAMPLE_BYTES:
            self._sample += chunk[: _SAMPLE_BYTES - len(self._sample)]
        if self._parser is None:
            self._head += chunk
            if not self._choose(final=False):
                return ()
            chunk = self._take_head()
        assert self._parser
        parsed = self._parser.feed(chunk)
        return self._vet(parsed) if self._unframed else parsed

    def finish(self) -> Iterator[Batch | DraftFinding]:
        if self._parser is None:
            self._choose(final=True)
        assert self._parser
        if self._head:
            yield from self._vet(self._parser.feed(self._take_head()))
        parsed = self._parser.finish()
        yield from self._vet(parsed) if self._unframed else parsed

    def _vet(self, parsed: Parsed) -> Iterator[Batch | DraftFinding]:
        for part in parsed:
            if self._unframed:
                self._unframed = False
                message = "the body is plain JSON, with no `data:` lines"
                client = silent("it finds no events")
                yield DraftFinding(
                    transport.MALFORMED_SSE, message, cause="no-prefix", client=client
                )
            yield part

    def _take_head(self) -> bytes:
        head, self._head = bytes(self._head), bytearray()
        return head if self.format == "protobuf" else head.removeprefix(BOM_UTF8)

    def _choose(self, *, final: bool) -> bool:
        head = bytes(self._head[:_LOOKAHEAD])
        final = final or len(head) == _LOOKAHEAD
        start = head.removeprefix(BOM_UTF8).lstrip()
        if self._expected == "protobuf" or head[:2] == b"\0\0":
            if len(head) < 4 and not final:
                return False
            if not start.startswith((*SSE_STARTS[:2], b'{"', b"<")):
                from agui_check.wire.protobuf import ProtobufParser

                return self._use("protobuf", ProtobufParser())
        if not final and (
            len(start) < len(b"event:") or (start[:1] == b"{" and b"\n" not in start)
        ):
            return False
        if not head or start.startswith((b"<", *_MAGIC)):
            return self._use(None, _Discard())
        # A title or a code fence may stand above JSON.
        is_prose = self._expected != "sse" and not start.startswith((b"{", b"[", *SSE_STARTS))
        below = start.partition(b"\n")[2].lstrip()[:1] if is_prose else b""
        if is_prose and not below and not final:
            return False
        if start[:1] == b"{" and _is_event(start.partition(b"\n")[0]):
            if self._expected != "sse":
                return self._use("jsonl", JsonLinesParser(self._first_line))
        elif below in (b"{", b"[") or re.match(rb'\{|\[[\s{\]"]', start):
            from agui_check.wire.document import DocumentParser

            self._unframed = self._expected == "sse"
            return self._use("json", DocumentParser(self._first_line))
        return self._use("sse", SseParser(self._first_line))

    def _use(self, format: Format | None, parser: Parser) -> bool:
        self.format, self._parser = format, parser
        return True

    def describe(self) -> tuple[str, str]:
        """What a body that gave no events is: a cause, and words for it."""
        sample = self._sample.removeprefix(BOM_UTF8).strip()
        text = " ".join(sample.decode(errors="replace").split())
        if not sample:
            return "empty", "empty"
        for magic, name in _MAGIC.items():
            if sample.startswith(magic):
                return "binary", name
        if sample.startswith(b"<"):
            title = re.search(r"(?i)<title>(.+?)</", text)
            return "html", "an HTML page" + (f" titled {quote(title[1])}" if title else "")
        if sample.startswith(SSE_STARTS):
            return "comments", "SSE with no `data:` line"
        if b"\0" in sample:
            return "binary", "binary data"
        if sample.startswith(b"["):
            return "text", f"not a list of events: {quote(text, 160)}"
        if not sample.startswith(b"{"):
            return "text", f"plain text: {quote(text, 160)}"
        if '"threadId"' in text and '"messages"' in text:
            return "request", "a request (RunAgentInput), which goes after --input"
        is_error = re.search(r'"(?:error|errors|detail|message)"', text)
        return "json", f"a JSON {'error body' if is_error else 'document'}: {quote(text, 160)}"


def _is_event(line: bytes) -> bool:
    try:
        value = loads(line)
    except ValueError:
        return False
    return looks_like_event(value)
