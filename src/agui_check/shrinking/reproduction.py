"""A stream cut into its events, and the test of whether some of them still show the finding."""

from collections import Counter
from collections.abc import Callable, Sequence
from itertools import pairwise

from msgspec import Struct
from msgspec.structs import replace

from agui_check.config.options import Options
from agui_check.engine.checker import Checker
from agui_check.results.report import END_OF_STREAM, Finding, Report
from agui_check.rules import state

Origin = Callable[[int | None], int | None]  # from an index among some pieces to the original one

_PATCH_RULES = state.PATCH_FAILED.id, state.ACTIVITY_PATCH_FAILED.id


class Piece(Struct, gc=False):
    index: int  # in the original stream
    frame: bytes
    wire: bytes  # the frame with its framing, faults included


class Reproduction:
    """`found` is the finding to keep, or None if the stream does not have the rule."""

    def __init__(
        self, body: bytes, request: object, options: Options, rule_id: str, *, is_sse: bool
    ) -> None:
        self.request = request
        self._options = replace(options, max_findings=20)
        self._expects_sse = is_sse
        frames: list[bytes] = []
        lines: list[int] = []

        def collect(more_frames: Sequence[bytes], more_lines: Sequence[int]) -> None:
            frames.extend(more_frames)
            lines.extend(more_lines)

        checker = self._checker()
        checker.cursor.listeners.append(collect)
        checker.feed_bytes(body)
        report = checker.finish()
        self.is_sse = self._expects_sse = checker.body_format == "sse"
        wires = _sse_blocks(body, lines) if self.is_sse else map(self.plain_wire, frames)
        # A protobuf frame that does not decode has no JSON form.
        self.pieces = [
            p for p in map(Piece, range(len(frames)), frames, wires) if p.frame or self.is_sse
        ]
        self.found = next((found for found in report.diagnostics if found.rule == rule_id), None)
        self._errors = _errors_of(report)
        self._listed_errors = _listed_errors(report, lambda index: index)

    def plain_wire(self, frame: bytes) -> bytes:
        line = b" ".join(part.strip() for part in frame.strip().splitlines())
        return b"data: " + line + b"\n\n" if self.is_sse else line + b"\n"

    def anchors(self) -> set[int]:
        """The events that the finding points at."""
        assert self.found
        indexes = self.found.event_index, self.found.related_event_index
        return {index for index in indexes if index is not None and index != END_OF_STREAM}

    def accepts(self, pieces: list[Piece]) -> bool:
        """Whether these show the finding, with no error that the last accepted ones lacked."""
        checker = self._checker()
        checker.feed_bytes(b"".join([piece.wire for piece in pieces]))
        report = checker.finish()

        def origin(index: int | None) -> int | None:
            return pieces[index].index if index is not None and 0 <= index < len(pieces) else index

        errors, listed = _errors_of(report), _listed_errors(report, origin)
        if errors - self._errors or (
            listed and self._listed_errors and listed - self._listed_errors
        ):
            return False
        if not any(self._is_same(found, origin) for found in report.diagnostics):
            return False
        self._errors, self._listed_errors = errors, listed
        return True

    def drop_request(self, pieces: list[Piece]) -> bool:
        """Go on without the request, if these pieces show the finding by themselves."""
        request, self.request = self.request, None
        if not self.accepts(pieces):
            self.request = request
        return self.request is None

    def _checker(self) -> Checker:
        checker = Checker(self.request, options=self._options)
        checker.begin_body(expected="sse" if self._expects_sse else None, editable=True)
        return checker

    def _is_same(self, found: Finding, origin: Origin) -> bool:
        """Dropping events can make new findings of the same rule, which do not count."""
        assert self.found
        return _signature(found, origin) == _signature(self.found, lambda index: index)


def _signature(found: Finding, origin: Origin) -> tuple[object, ...]:
    # A patch can fail for another reason once the patches before it are gone.
    reason = found.message.partition(" (")[0] if found.rule in _PATCH_RULES else None
    return (
        found.kind,
        found.severity,
        origin(found.event_index),
        origin(found.related_event_index),
        reason,
    )


def _listed_errors(report: Report, origin: Origin) -> set[object] | None:
    """Which errors there are, if the report lists them all."""
    errors = [found for found in report.diagnostics if found.severity == "error"]
    return (
        {(e.kind, origin(e.event_index)) for e in errors}
        if len(errors) == report.summary.errors
        else None
    )


def _errors_of(report: Report) -> Counter[str]:
    return Counter({rule_id: counts.errors for rule_id, counts in report.counts.items()})


def _sse_blocks(body: bytes, starts: list[int]) -> list[bytes]:
    lines = body.splitlines(keepends=True)
    edges = [0, *(start - 1 for start in starts[1:]), len(lines)]
    return [b"".join(lines[first:last]) for first, last in pairwise(edges)]
