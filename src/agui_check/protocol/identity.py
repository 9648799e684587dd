"""The ids and the version that a run declares."""

from msgspec import UNSET

from agui_check.base.untrusted import quote
from agui_check.protocol.context import Context
from agui_check.results.cursor import Place
from agui_check.results.findings import is_last_word
from agui_check.rules import lifecycle
from agui_check.rules.editions import (
    DECLARABLE,
    LATEST,
    Edition,
    choose_edition,
    parse_version,
)
from agui_check.schema.events import RunFinished, RunStarted
from agui_check.schema.messages import RunAgentInput
from agui_check.schema.values import LOST_ID, Absent


def _read_version(version: str | Absent, spec: Edition | None) -> tuple[Edition, bool, bool]:
    """Its edition, whether it is well-formed, and whether it is beyond the latest edition."""
    edition = choose_edition(version, spec)
    if version is UNSET:
        return edition, False, False
    parsed = DECLARABLE.get(edition) if version == edition else parse_version(version)
    return edition, parsed is not None, parsed is not None and parsed > DECLARABLE[LATEST]


class Identity:
    def __init__(
        self, context: Context, spec: Edition | None, request: RunAgentInput | None
    ) -> None:
        self.editions: dict[Edition, None] = {}
        self._context = context
        self._spec = spec
        self._request = request
        self._thread_id: str | None = None
        self._run_ids: dict[str, Place] = {}
        self._version_reported = False
        self._started: RunStarted | None = None
        self._place: Place | None = None
        self._nested_ids: set[str] = set()
        self._echo_reported = False

    @property
    def is_requested_run(self) -> bool:
        return bool(
            self._request and self._started and self._started.run_id == self._request.run_id
        )

    def declare_version(self, event: RunStarted | None) -> None:
        """Choose the run's edition. `event` is None for a run that was not announced."""
        report, version = self._context.report, event.protocol_version if event else UNSET
        edition, is_valid, newer = _read_version(version, self._spec)
        self.editions[edition] = None
        self._context.findings.begin_run(edition, newer=newer)
        if newer:
            message = f"the run declares version {quote(version)}, and is judged as {edition}"
            report(lifecycle.NEWER_VERSION, message, "/protocolVersion", about=version or "")
        elif version is not UNSET and not is_valid:
            message = f"protocolVersion {quote(version)} is not of the form MAJOR.MINOR"
            report(lifecycle.MALFORMED_VERSION, message, "/protocolVersion", about=version)
        elif event and version is UNSET and not self._version_reported:
            self._version_reported = True
            judged = "" if self._spec else f", so it is judged as {edition}"
            report(
                lifecycle.NO_VERSION,
                f"the run declares no protocolVersion{judged}",
                "/protocolVersion",
            )

    def start(self, event: RunStarted) -> bool:
        """Check the run's ids, and say whether it leaves the thread so far."""
        report, here = self._context.report, self._context.cursor.mark()
        changed = (
            self._thread_id not in (None, LOST_ID, event.thread_id) and event.thread_id != LOST_ID
        )
        asked = self._request or event.input
        self._echo_reported = False
        if asked and asked.thread_id != event.thread_id:
            self._report_echo("threadId", event.thread_id, asked.thread_id)
        if asked and not self._request and asked.run_id != event.run_id:
            if not self._echo_reported:
                self._report_echo("runId", event.run_id, asked.run_id)
        elif changed and not self._request and not (asked and asked.thread_id != event.thread_id):
            report(
                lifecycle.IDS_NOT_ECHOED,
                f"the stream moves from thread {quote(self._thread_id)} to "
                f"{quote(event.thread_id)}, which is checked as a fresh conversation",
                "/threadId",
                cause="new-thread",
                help="record one thread in each file",
                severity="info",
            )
        if self._request and event.input and event.run_id == self._request.run_id:
            sent, echoed = self._request.forwarded_props, event.input.forwarded_props
            if echoed is not UNSET and (echoed or {}) != (sent or {}):
                message = "the echoed forwardedProps are not those of the request"
                report(lifecycle.ECHO_DIFFERS, message, "/input/forwardedProps")
        fresh = changed and not self._request
        if fresh:
            self._run_ids.clear()
        if event.run_id != LOST_ID and (earlier := self._run_ids.get(event.run_id)):
            message = f"runId {quote(event.run_id)} was used by an earlier run of this thread"
            report(lifecycle.RUN_ID_REUSED, message, "/runId", related=(earlier, "first used here"))
        self._run_ids[event.run_id] = self._place = here
        self._thread_id, self._started = event.thread_id, event
        self._nested_ids.clear()
        return fresh

    def start_nested(self, event: RunStarted) -> None:
        self._nested_ids.add(event.run_id)

    def finish(self, event: RunFinished) -> None:
        started = self._started
        if started is None or event.run_id in self._nested_ids:
            return
        if event.run_id == started.run_id and event.thread_id == started.thread_id:
            return
        for field, now, was in (
            ("threadId", event.thread_id, started.thread_id),
            ("runId", event.run_id, started.run_id),
        ):
            if now != was and LOST_ID not in (now, was):
                tally = self._context.report(
                    lifecycle.UNSTABLE_IDS,
                    f"the run finishes with {field} {quote(now)}, but started with {quote(was)}",
                    f"/{field}",
                    related=(self._place, "started here"),
                )
                if self.is_requested_run and not self._echo_reported:
                    self._report_echo(field, now, was)
                if is_last_word(tally):
                    return

    def check_last_run(self, *, closed: bool) -> None:
        """Only the last run echoes the runId, and a cut stream may not have reached that run."""
        request, started = self._request, self._started
        if not (request and started) or self._echo_reported or self.is_requested_run:
            return
        if (closed or len(self._run_ids) == 1) and request.run_id not in self._nested_ids:
            self._report_echo("runId", started.run_id, request.run_id, self._place)

    def _report_echo(self, field: str, sent: str, asked: str, at: Place | None = None) -> None:
        tally = None
        if LOST_ID not in (asked, sent):
            tally = self._context.report(
                lifecycle.IDS_NOT_ECHOED,
                f"the run has {field} {quote(sent)}, but the request asked for {quote(asked)}",
                f"/{field}",
                at=at,
                event_type="RUN_STARTED" if at else None,
            )
        self._echo_reported = is_last_word(tally)
