"""`Checker` joins the stages. It does no I/O and reads no clock."""

from collections.abc import Callable
from functools import partial
from math import inf
from typing import Any

from agui_check.base.errors import CheckError, LimitError
from agui_check.base.jsontext import dumps
from agui_check.base.limits import BARREN_BYTES, BLOCK_BYTES, TOO_DEEP, require_event_size
from agui_check.base.objects import to_frame
from agui_check.base.secrets import Secrets
from agui_check.config.options import Options, configure
from agui_check.engine.dispatch import Dispatcher
from agui_check.protocol import response
from agui_check.protocol.context import Context
from agui_check.protocol.memory import ThreadMemory
from agui_check.protocol.response import Ending, ResponseHead, Timing
from agui_check.protocol.runs import Runs
from agui_check.results.coverage import feature_matrix, skipped_rules
from agui_check.results.cursor import Cursor, place_at
from agui_check.results.findings import NOWHERE, Findings
from agui_check.results.report import END_OF_STREAM, Finding, Report, Summary
from agui_check.rules import hygiene, lifecycle, payload, state, transport
from agui_check.rules.draft import DraftFinding
from agui_check.rules.release import FIRST_CURRENT, LAST_UNVERSIONED, Release, release_named
from agui_check.wire.frames import Batch, Format, Parsed
from agui_check.wire.sniff import SniffingParser
from agui_check.wire.sse import UNTERMINATED

EMPTY_REPLAY = "the replay is empty, since its thread has no history"

_NO_LINE = (0,)
_SHED_EVERY = 1 << 22  # bytes
_NOTHING_SAID = "empty", "comments"


class Checker:
    """Checks one stream, given as events or as bytes.

    `request` is the RunAgentInput that the stream answers. The settings are those of `Options`,
    such as `spec="1.0"`, `rules={"AGUI204": "error"}` or `off=["AGUI902"]`.

    A `replay` tells a thread's earlier runs again. It may be empty, and the request that asked for
    it is no evidence about them.
    """

    def __init__(
        self,
        request: object = None,
        *,
        target: str = "stream",
        replay: bool = False,
        previous: ThreadMemory | None = None,
        options: Options | None = None,
        secrets: Secrets | None = None,
        **settings: Any,
    ) -> None:
        self.options = options if options and not settings else configure(options, **settings)
        self.cursor = Cursor()
        self._secrets = secrets or Secrets()
        self.findings = Findings(self.options, self.cursor, self._secrets)
        self._target = target
        self._context = Context(self.findings, self.cursor)
        if self.findings.has_baseline:
            from agui_check.protocol.subjects import name_subject

            self.findings.name_subject = partial(name_subject, self._context)
        self._evidence: set[str | None] = set()
        self._parser: SniffingParser | None = None
        self._head: ResponseHead | None = None
        self._timing: Timing | None = None
        self._editable = False
        self._kept = self.findings.kept
        self._delivered = 0
        self._bytes_since_event = self._bytes_since_shedding = 0
        self._report: Report | None = None
        self._context.is_replay = replay
        self._older: Release | None = None
        if self.options.client and (named := release_named(self.options.client)) < FIRST_CURRENT:
            self._expect(named)
        typed = None if request is None else self._take_request(request, previous)
        self.runs = Runs(self._context, self.options.spec, typed)
        self._previous = previous
        if previous:
            self.runs.machines.ledger.recall(previous.settled)
        if self._context.is_replay:
            request = None
        elif previous:
            previous.recall_conversation(self.runs)
            self.runs.take_request()
            previous.recall(self._context, self.runs)
        elif typed:
            self.runs.take_request()
        self._dispatcher = Dispatcher(self.runs, self.findings, self.cursor, self.options.spec)
        self._on_bytes: Callable[[bytes], None] | None = None
        if self._older:
            from agui_check.protocol.older_clients import OlderClient

            is_named = bool(self.options.client)
            older = OlderClient(
                self._older, self._context, self.runs, lambda: self.body_format, is_named=is_named
            )
            self._dispatcher.on_drafts, self._on_bytes = older.see_drafts, older.see_bytes
        self._recorder = None
        if self.options.views:
            from agui_check.engine.view_recorder import Recorder

            self._recorder = Recorder(self.cursor, self.findings, self._secrets, request)

    @property
    def body_format(self) -> Format | None:
        """What the bytes turned out to be."""
        return self._parser.format if self._parser else None

    def begin_body(
        self,
        head: ResponseHead | None = None,
        *,
        expected: Format | None = None,
        editable: bool = False,
        first_line: int = 1,
    ) -> None:
        """Say what is known about the bytes to come.

        `editable` is for a body that an editor or a shell may have changed since it was sent.
        """
        self._head = head
        self._editable = editable
        self._parser = SniffingParser(head.format if head else expected, first_line)

    def feed(self, event: object) -> list[Finding]:
        """Check one event: a mapping, its JSON text or an SDK object. Returns the new findings."""
        if self._report:
            raise CheckError("this Checker has finished; make a new one for each stream")
        try:
            frame = dumps(event) if type(event) is dict else to_frame(event)
        except (TypeError, ValueError) as error:
            message = f"the event cannot be written as JSON: {error}"
            self._report_framing(
                DraftFinding(payload.NOT_JSON, message, cause="unserializable", spoils_event=True)
            )
            return self.new_findings()
        except RecursionError:
            raise LimitError(TOO_DEEP) from None
        if type(event) is dict and len(frame) < BLOCK_BYTES:  # bytes of our own need no vetting
            self._dispatcher.check_frames((frame,), _NO_LINE)
        elif frame.startswith(b"data:"):  # an encoder's output
            return self.feed_bytes(frame)
        else:
            require_event_size(len(frame))
            self._dispatcher.check((frame,), _NO_LINE, frame)
        return self.new_findings() if len(self._kept) > self._delivered else []

    def feed_bytes(self, chunk: bytes | bytearray, at: float | None = None) -> list[Finding]:
        """Check the next piece of a body, cut anywhere. Returns the new findings.

        `at` is when it arrived, in seconds since the request; it turns on the timing rules.
        """
        if self._report:
            raise CheckError("this Checker has finished; make a new one for each stream")
        parser = self._parser = self._parser or SniffingParser()
        count = self.cursor.count
        if at is not None:
            self._timing = self._timing or Timing(self.findings, self.options.keepalive)
            self._timing.bytes_arrived(at)
        for start in range(0, len(chunk), BLOCK_BYTES):
            before, block = self.cursor.count, bytes(chunk[start : start + BLOCK_BYTES])
            if self._on_bytes:
                self._on_bytes(block)
            self._check(parser.feed(block))
            self._bytes_since_shedding += len(block)
            if self._bytes_since_shedding > _SHED_EVERY:
                self._bytes_since_shedding = 0
                self.runs.machines.shed_text()
            self._bytes_since_event = (
                0 if self.cursor.count > before else self._bytes_since_event + len(block)
            )
            if self._bytes_since_event > BARREN_BYTES:
                raise LimitError(
                    f"there is no event in {BARREN_BYTES >> 20} MiB of input, which is the limit"
                )
        if self._timing and at is not None and self.cursor.count > count:
            self._timing.events_arrived(at)
        return self.new_findings()

    def feed_batch(self, batch: Batch) -> None:
        """Check frames that were cut out of other text."""
        self._check([batch])

    def finish(self, ending: Ending | None = None, at: float | None = None) -> Report:
        """End the stream. `ending` says how a connection ended, if there was one."""
        if self._report is None:
            if self._parser:
                self._check(self._parser.finish(), ending, is_last=True)
            self.cursor.ended = True
            is_empty_replay = self._is_empty_replay() and ending != "reset"
            if not is_empty_replay:
                self._check_whole_stream()
                self._check_response(ending, at)
            self._report = self._build_report()
            self.cursor.load((), ())
            self.runs.release()
            self._dispatcher.on_drafts = self._on_bytes = None
            if is_empty_replay and self._report.ok:
                self._report.withhold_verdict(EMPTY_REPLAY)
        return self._report

    def abandon(self) -> Report:
        """End a stream that its reader left, which says nothing about how the producer ends it."""
        if self._report is None:
            self.cursor.ended = True
            self.runs.machines.calls.settle(stopped=True)
            if self.runs.phase == "open":
                self.runs.machines.conversation.excuse_open_calls()
            self._report = self._build_report()
        return self._report

    def new_findings(self) -> list[Finding]:
        """The findings that no call has returned yet."""
        fresh = self._kept[self._delivered :]
        self._delivered += len(fresh)
        return fresh

    def memory(self) -> ThreadMemory:
        """What the check of the thread's next exchange takes as `previous`."""
        return (self._previous or ThreadMemory()).after(self._context, self.runs)

    def _expect(self, older: Release) -> None:
        from agui_check.rules.older_clients import advice_for

        self._older, self.findings.advice = older, advice_for(older)

    def _take_request(self, request: object, previous: ThreadMemory | None) -> Any:
        from agui_check.protocol.request import check_request, parse_call

        try:
            call = parse_call(request)
            body = call.request or {}
            self._secrets.learn_body(request if type(request) is bytes else dumps(body))
            self._context.is_replay |= call.is_replay
            if self._context.is_replay:
                return None
            # A scenario's request is the probe's own, and says nothing of any client.
            if "protocolVersion" not in body and not (self.options.client or self.options.scenario):
                self._expect(LAST_UNVERSIONED)
            if previous:
                self._evidence.add("thread")
            return check_request(body, previous, self.findings, self.options.spec)
        except RecursionError:
            raise LimitError(f"the request's {TOO_DEEP}") from None

    def _check(
        self, parsed: Parsed, ending: Ending | None = None, *, is_last: bool = False
    ) -> None:
        try:
            for part in parsed:
                if isinstance(part, Batch):
                    self._dispatcher.check(part.frames, part.lines, part.block)
                elif not is_last or self._is_to_blame(part, ending):
                    self._report_framing(part)
        except RecursionError:
            raise LimitError(TOO_DEEP) from None

    def _is_to_blame(self, draft: DraftFinding, ending: Ending | None) -> bool:
        """Whether the server is, for how the body's last event ends."""
        if (
            draft.cause == UNTERMINATED
        ):  # files lose their last newline, and a reset has its own rule
            return bool(self._head) and not self._editable and ending in (None, "closed")
        return ending != "timeout"

    def _report_framing(self, draft: DraftFinding) -> None:
        if draft.rule is transport.CARRIAGE_RETURNS and self._editable:
            draft.message += "; an editor or a shell may have changed them"
            draft.severity = "warning"
        self.findings.add_draft(draft, place_at(self.cursor.count, draft.line))
        if draft.spoils_event:
            self.cursor.load((draft.text,), (draft.line,))
            self.runs.lost_opening |= not draft.additive

    def _is_empty_replay(self) -> bool:
        if not self._context.is_replay or self.cursor.count:
            return False
        return not self._parser or self._parser.describe()[0] in _NOTHING_SAID

    def _check_whole_stream(self) -> None:
        count, report = self.cursor.count, self.findings.add
        if not count:
            cause, words = self._parser.describe() if self._parser else ("empty", "empty")
            subject = (
                "the response" if self._head else "the file" if self._editable else "the stream"
            )
            report(lifecycle.NO_EVENTS, f"there are no events: {subject} is {words}", cause=cause)
            return
        self.runs.end_stream()
        if self.runs.phase == "before":
            if not self.runs.lost_opening:
                message = "there are no events that a client knows, so no run ever starts"
                report(lifecycle.NO_EVENTS, message, cause="unknown")
            return
        if not self._dispatcher.saw_timestamp:
            report(hygiene.NO_TIMESTAMPS, "no event has a timestamp", at=NOWHERE)
        if "shared-state" in self.options.features and not self.runs.machines.state.established:
            message = "shared-state is declared, but the stream never establishes any state"
            report(state.STATE_NEVER_ESTABLISHED, message, at=NOWHERE)

    def _check_response(self, ending: Ending | None, at: float | None) -> None:
        phase, count = self.runs.phase, self.cursor.count
        if self._head:
            self._evidence.add("headers")
            response.check_content_type(
                self.findings, self._head, self.body_format, has_events=count > 0
            )
        if ending:
            self._evidence.add("ending")
            response.check_ending(self.findings, ending, phase, count)
        if at is not None:
            self._evidence.add("timing")
            timing = self._timing or Timing(self.findings, self.options.keepalive)
            # History comes all at once, and the response may stay open for runs to come.
            if not (self._context.is_replay and self.runs.is_over):
                timing.finish(at, ending, self._head, phase, count)

    def _build_report(self) -> Report:
        evidence = self._evidence | {self.body_format}
        if self._context.request.was_known:
            evidence.add("request")
        if "shared-state" in self.options.features:
            evidence.add("feature")
        findings = self.findings
        counts = findings.counts()
        unknown_state = self.runs.machines.has_unchecked_deltas
        return Report(
            target=findings.show(self._target),
            ok=Summary.combined(counts.values()).passes(self.options),
            event_count=self.cursor.count,
            diagnostics=sorted(findings.kept, key=_stream_order),
            counts=counts,
            skipped=skipped_rules(evidence, self.options, unknown_state=unknown_state),
            features=feature_matrix(self.runs.machines.features()),
            editions=list(self.runs.identity.editions),
            run_errors=self.runs.errors,
            accepted=findings.accepted(),
            accepted_summary=findings.accepted_summary(),
            views=[self._recorder.finish()] if self._recorder else [],
        )


def _stream_order(finding: Finding) -> float:
    return inf if finding.event_index == END_OF_STREAM else finding.event_index
