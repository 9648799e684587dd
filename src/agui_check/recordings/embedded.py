"""The events of a log, a paste or a document, as streams of frames with the file's own lines."""

import re
from codecs import BOM_UTF8
from collections import deque
from collections.abc import Iterable, Iterator
from contextlib import suppress
from io import BytesIO
from itertools import groupby

from agui_check.base import credentials
from agui_check.base.errors import CheckError, LimitError
from agui_check.base.jsontext import loads
from agui_check.base.limits import BARREN_BYTES
from agui_check.base.secrets import Secrets
from agui_check.base.wording import plural
from agui_check.recordings.chunks import Chunks
from agui_check.recordings.layout import RECORD_START, Layout
from agui_check.recordings.log_lines import LogLines, without_record
from agui_check.recordings.scanner import Found, Scanner
from agui_check.wire.frames import Batch, LineBuffer

Stream = tuple[int, str]  # its number, and the array that holds it, if one does

_NOT_AN_OBJECT = re.compile(rb"\n[^{\r\n]")
_HEADER = re.compile(r"(?:[<>] (?=[\w-]+:)|(?=\w+-[\w-]+:))([\w-]+): (.+)")
_BOUNDARY = re.compile(r'"RUN_(?:STARTED|FINISHED|ERROR)"')
_MOST_HELD = 256  # of doubtful events, places, open threads and lines with secrets
_PRINTED = (
    "its events are printed objects, not JSON (line {}); save each with "
    "print(event.model_dump_json(by_alias=True, exclude_none=True)), json.dumps() or "
    "JSON.stringify()"
)
_MIXED = (
    "the runs of two threads are mixed in it (they start on lines {} and {}), and most events do "
    "not name their thread; save each thread by itself, or record with `agui-check proxy`"
)


class EmbeddedReader:
    def __init__(self, layout: Layout, secrets: Secrets) -> None:
        self.is_plain = layout == "lines"  # so far
        self._secrets = secrets
        self._learned: set[str] = set()
        self._lines = LogLines()
        self._scanner = Scanner()
        self._places = {""} if self.is_plain else set()
        self._early: deque[Found] = deque(maxlen=_MOST_HELD)
        self._stream: Stream = 0, ""
        self._threads: dict[str, int] = {}  # those with an open run, and its line
        self._last_start = "", 0
        self._count = self._printed = self._first_printed = 0
        self._filled_lines = self._event_lines = self._last_line = 0

    @property
    def may_be_mixed(self) -> bool:
        return len(self._threads) > 1

    def read(self, chunks: Chunks) -> Iterator[tuple[Stream, Batch]]:
        barren = 0
        for block in self._blocks(chunks):
            count, size = self._count, len(block)
            if self.is_plain:
                batch, block = self._plain(block.removeprefix(BOM_UTF8))
                if batch.frames:
                    yield self._stream, batch
            if block:
                yield from self._batches(self._scan(block))
            barren = 0 if self._count > count or self._scanner.is_open else barren + size
            if barren > BARREN_BYTES:
                raise LimitError(
                    f"there is no event in {BARREN_BYTES >> 20} MiB of input, which is the limit"
                )
        yield from self._batches(self._scanner.feed(*self._lines.rest()))
        yield from self._batches(self._scanner.finish())
        if self._printed and not self._count:
            raise CheckError(_PRINTED.format(self._first_printed))

    def note(self) -> str:
        """How the file was read. It quotes nothing, since the other text may hold secrets."""
        number, array = self._stream
        where = f"{plural(number, 'array')} of events" if array else "events inside other text"
        passed = {
            "other line": self._filled_lines - self._event_lines,
            "printed object": self._printed,
            "stray event": self._scanner.left_out,
        }
        counts = [plural(count, name) for name, count in passed.items() if count > 0]
        return (
            f"read as {where}{', each a stream of its own' if array and number > 1 else ''}"
            f"{', from strings' if self._scanner.is_quoted else ''}; "
            f"passed over {' and '.join([*counts, 'whatever stands around each event'])}"
        )

    def _blocks(self, chunks: Chunks) -> Iterator[bytes]:
        buffer = LineBuffer()
        for chunk in chunks:
            yield buffer.complete(chunk, self._lines.number + 1)
        yield buffer.rest()

    def _plain(self, block: bytes) -> tuple[Batch, bytes]:
        """The JSON Lines that the block begins with, and the rest of it."""
        rows, first, rest = BytesIO(block).readlines(), self._lines.number + 1, b""
        batch = Batch(rows, range(first, first + len(rows)), block)
        # If the least and the greatest row begin with a brace, all do.
        if rows and not min(rows)[:1] == max(rows)[:1] == b"{":
            if other := _NOT_AN_OBJECT.search(b"\n" + block):
                self.is_plain, rest = False, block[other.start() :]
                rows = BytesIO(block[: other.start()]).readlines()
            numbers = [number for number, row in enumerate(rows, first) if not row.isspace()]
            batch = Batch([rows[number - first] for number in numbers], numbers, block)
        self._lines.number += len(rows)
        self._count += len(batch.frames)
        return batch, rest

    def _scan(self, block: bytes) -> Iterator[Found]:
        if not self._scanner.is_open and not re.search(rb"[{}\[:=]", block):
            self._lines.number += block.count(b"\n")
            self._filled_lines += block.count(b"\n") - block.count(b"\n\n")
            return
        has_secrets = bool(credentials.in_text(block))
        for line, number in self._lines.split(block):
            self._filled_lines += bool(line.strip())
            if len(self._learned) < _MOST_HELD:
                self._learn(line, has_secrets=has_secrets)
            yield from self._scanner.feed(line, number)

    def _learn(self, line: str, *, has_secrets: bool) -> None:
        """An event may echo a credential that only the text around it labels."""
        if header := _HEADER.match(line[:4096]):
            headers = [(header[1], header[2])]
            if line[0] == ">":
                self._learned.update(credentials.in_request_headers(headers))
                self._secrets.learn_request("", headers)
            elif "{" not in line:
                self._learned.update(credentials.in_response_headers(headers))
                self._secrets.learn_response(headers)
        if has_secrets:
            text = line.encode(errors="replace")
            self._learned.update(credentials.in_text(text))
            self._secrets.learn_body(text)

    def _batches(self, candidates: Iterable[Found]) -> Iterator[tuple[Stream, Batch]]:
        events = [(self._stream_of(found), found) for found in self._events(candidates)]
        for stream, group in groupby(events, lambda pair: pair[0]):
            own = [found for _, found in group]
            frames = [without_record(found.text).encode(errors="surrogateescape") for found in own]
            yield stream, Batch(frames, [found.line for found in own], b"\n".join(frames))

    def _events(self, candidates: Iterable[Found]) -> Iterator[Found]:
        for found in candidates:
            if found.text.startswith(RECORD_START):
                found.place += "/record"
            if found.kind == "printed":
                self._printed += 1
                self._first_printed = self._first_printed or found.line
            if found.kind != "event":
                if self._places:
                    yield from self._if_among_events(found)
                else:
                    self._early.append(found)
                continue
            if len(self._places) < _MOST_HELD:
                self._places.add(found.place)
            while self._early:
                yield from self._if_among_events(self._early.popleft())
            yield found

    def _if_among_events(self, found: Found) -> Iterator[Found]:
        is_printed = found.kind == "printed"
        if found.place in self._places or (is_printed and found.text.startswith("{")):
            self._printed -= is_printed
            yield found

    def _stream_of(self, found: Found) -> Stream:
        number, array = self._stream
        event = None
        if _BOUNDARY.search(found.text):
            with suppress(ValueError, RecursionError):
                event = loads(found.text.encode(errors="replace"))
        event = event if isinstance(event, dict) else {}
        # An array that carries on from an earlier line's is a batch of the same stream.
        is_batch = self._threads and found.array == array.removeprefix("#")
        if found.begins_array and not (is_batch and event.get("type") != "RUN_STARTED"):
            self._stream = number + 1, f"#{found.array}"
            self._threads.clear()
        self._count += 1
        last = found.line + found.text.rstrip().count("\n")
        self._event_lines += max(last - max(found.line - 1, self._last_line), 0)
        self._last_line = last
        if event:
            self._follow_threads(event, found.line)
        return self._stream

    def _follow_threads(self, event: dict[str, object], line: int) -> None:
        threads, thread = self._threads, str(event.get("threadId"))
        if event.get("type") == "RUN_STARTED" and len(threads) < _MOST_HELD:
            threads.pop(thread, None)
            threads[thread], self._last_start = line, (thread, line)
        elif event.get("type") in ("RUN_FINISHED", "RUN_ERROR") and threads:
            # A run that never ends is a fault. One that ends after another began was concurrent.
            other, other_line = self._last_start
            if thread in threads and thread != other:
                raise CheckError(_MIXED.format(threads[thread], other_line))
            threads.popitem()
