"""One scenario under way: its thread, its requests and its findings."""

import asyncio
import re
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any

from msgspec.structs import replace

from agui_check.backend_suite.markers import Marked, Markers
from agui_check.base.ids import new_id
from agui_check.base.jsontext import Json
from agui_check.base.untrusted import quote
from agui_check.config.options import Options, configure
from agui_check.driver.requests import user_message
from agui_check.driver.thread import Thread
from agui_check.driver.turn import Turn
from agui_check.exchange.exchange import Exchange, ProbeNotes
from agui_check.net.endpoint import Endpoint
from agui_check.protocol.response import LINGER_SECONDS
from agui_check.results.merging import labelled, report_of
from agui_check.results.report import Report, ScenarioFinding
from agui_check.rules import RULES
from agui_check.rules.editions import Edition
from agui_check.rules.rule import Client, Rule, Severity
from agui_check.scripted_model.replies import Call, Reply
from agui_check.scripted_model.server import DEFAULT_REPLY, ModelCall, ScriptedModel

# The requests are ours, and some are odd on purpose.
REQUEST_RULES = [rule.id for rule in RULES.values() if rule.layer == "request"]
# These say that the backend is busy or unwell, whatever it was asked.
UNAVAILABLE = frozenset({408, 429, 502, 503, 504})
_LOCKED = frozenset({409, 423})  # as a thread may be for a moment after its run
PAUSES = 0.5, 1.0  # seconds before such a request is sent again
_LONGEST_RETRY_AFTER = 30

# In a step's replies, these stand for a call of the backend's tool and for a new marker.
BACKEND_CALL, MARKER = Call("<the called tool>"), "<marker>"


class NotExercisedError(Exception):
    """The scenario could not put the backend in the situation that it is about."""


class CutShortError(Exception):
    """A finding stands in the way of the rest of the scenario."""


@dataclass
class Setting:
    """What the scenarios of one probe share."""

    endpoint: Endpoint
    options: Options
    base: Json  # its messages are the history before the prompt
    prompt: Any
    has_own_prompt: bool
    approve: bool
    model: ScriptedModel | None
    approval: Any = None  # the payload that approves, if the user has given it
    calls: list[Call] = field(default_factory=list)  # those that the model may make of the backend
    tool_kinds: dict[str, str] = field(default_factory=dict)  # "runs" or "pauses", once known
    markers: Markers = field(default_factory=Markers)
    edition: Edition = "0.x"
    omit_version: bool = False
    halted: str | None = None  # why no more requests are to be sent
    plain_seconds: float = 0.0
    is_unchecked: bool = False  # the halt leaves the probe without a verdict
    model_was_called: bool = False
    runs_may_overlap: bool = False  # the backend takes them, and each prompt shows whose it is
    said_once: set[str] = field(default_factory=set)
    requests_sent: int = 0


class ScenarioRunner:
    def __init__(self, name: str, setting: Setting) -> None:
        self.name = name
        self.setting = setting
        self.model = setting.model  # or a branch of it, while later scenarios go ahead
        self.reports: list[Report] = []
        self.tool: Call | None = None  # of the backend
        self.thread = self.new_thread()
        self.turns: list[Turn] = []  # one for each step so far
        self.replies: list[Reply] = []  # the script of this step
        self.calls: list[ModelCall] = []  # those of the model in this step
        self.transcript: list[tuple[Exchange, ModelCall]] = []
        self.standalone: list[Exchange] = []  # those that their request alone brings about
        self.involved = {name}  # the scenarios that it takes to show its findings
        self.told_when_denied: list[tuple[str, bool]] = []
        self.is_control = False
        self.is_in_doubt = False  # the last request got no answer from the backend itself
        self._exchanges: list[Exchange] = []  # that of each report
        self._found: set[tuple[str, str, str]] = set()

    def new_thread(self, **members: Any) -> Thread:
        base = self.setting.base | {"threadId": new_id()} | members
        return Thread(self.setting.endpoint, base)

    def mark(self, content: Any, kind: Marked, thread: Thread | None = None) -> Any:
        """The content with a new marker, if there is a scripted model to look for it."""
        if not self.model:
            return content
        marker = self.setting.markers.new(kind, (thread or self.thread).id, self.name)
        if isinstance(content, list):
            return [*content, {"type": "text", "text": marker}]
        return f"{content} {marker}".lstrip()

    def opening(self, prompt: Any = None, thread: Thread | None = None, **members: Any) -> Json:
        content = self.mark(prompt or self.setting.prompt, Marked.USER, thread)
        return (thread or self.thread).next_request(user_message(content), **members)

    def script(self, *replies: Reply) -> list[Reply]:
        """A lone reply of words is given as often as the model is asked."""
        cast = [self._cast(r) for r in replies if self.tool or BACKEND_CALL not in r.calls]
        repeats = len(cast) == 1 and not (cast[0].calls or cast[0].failure)
        # The same words in two turns would look like a message that the backend repeats.
        usual = Reply(f"{DEFAULT_REPLY.text} This is turn {len(self.turns) + 1}.")
        if self.model:
            self.model.script(*cast, fallback=cast[0] if repeats else usual)
        return cast

    def _cast(self, reply: Reply) -> Reply:
        calls = (self.tool if self.tool and call is BACKEND_CALL else call for call in reply.calls)
        text = reply.text
        if MARKER in text:
            text = self.mark(text.removesuffix(MARKER).rstrip(), Marked.AGENT)
        return replace(reply, text=text, calls=[Call(c.name, c.arguments) for c in calls])

    @property
    def played(self) -> ModelCall | None:
        """The model's call that got this step's first reply."""
        return next((c for c in self.calls for r in self.replies[:1] if c.reply is r), None)

    async def send(
        self,
        request: Json | bytes,
        thread: Thread | None = None,
        *,
        off: Iterable[str] = (),
        judged: bool = True,
        patient: bool = True,
        shares_state: bool = False,
        **how: Any,
    ) -> Turn:
        """If `patient`, it waits for a backend that is busy, and tries again."""
        setting, thread = self.setting, thread or self.thread
        off = [*REQUEST_RULES, *sorted(setting.said_once), *off]
        options = configure(setting.options, off=off, scenario=self.name)
        if (setting.omit_version or options.has_unversioned_client) and isinstance(request, dict):
            request.pop("protocolVersion", None)
        if not shares_state:
            options = replace(options, features=frozenset())
        pauses = [*PAUSES] if patient and not approves(request) else []
        while True:
            setting.requests_sent += 1
            calls_before = self._model_calls()
            turn = await thread.send(request, options, linger=LINGER_SECONDS + 0.1, **how)
            exchange = turn.exchange
            exchange.probe = ProbeNotes(self.name, off)
            self._tell_amended(exchange)
            # A backend that has called the model is answering for it, and is not busy.
            has_called = self._model_calls() != calls_before
            setting.model_was_called |= has_called
            if has_called or exchange.status not in UNAVAILABLE | _LOCKED or not pauses:
                break
            await asyncio.sleep(max(pauses.pop(0), _retry_after(exchange)))
        self.is_in_doubt = exchange.status in (0, *UNAVAILABLE) or exchange.ending == "reset"
        if judged:
            self.judge(turn)
        return turn

    def judge(self, turn: Turn) -> None:
        if turn.report and turn.exchange.probe and not self.is_control:
            turn.exchange.probe.judged = True
            self._keep(turn.report, turn.exchange)

    def find(
        self,
        rule: Rule,
        message: str,
        turn: Turn,
        cause: str = "",
        severity: Severity | None = None,
        about: str = "",
        help: str | None = None,
        client: Client | None = None,
    ) -> None:
        """Report what only the scenario can see. Baselines store `cause` and `about`."""
        setting, cause = self.setting, f"{self.name} {cause}".strip()
        about = f"{self.tool.name} {about}".strip() if self.tool else about
        if (rule.id, cause, about) in self._found:  # a later step shows it again
            return
        self._found.add((rule.id, cause, about))
        show = setting.endpoint.show
        finding = ScenarioFinding(
            rule.id,
            show(message),
            cause,
            setting.edition,
            severity,
            about,
            help=help,
            client=client,
        )
        assert turn.exchange.probe
        turn.exchange.probe.findings.append(finding)
        self._keep(report_of(finding, setting.options), turn.exchange)

    async def require_backend(self) -> None:
        """End the probe, unless a plain request still succeeds."""
        self.script()
        thread = self.new_thread()
        plain = await self.send(self.opening(thread=thread), thread, judged=False)
        if failure := failure_of(plain):
            self.setting.halted = f"the backend stopped working: a plain request now {failure}"
            self.setting.is_unchecked = True
            raise NotExercisedError(self.setting.halted)

    def withdraw(self) -> None:
        """What it found is not to count in a recording either."""
        for exchange in self._exchanges:
            assert exchange.probe
            exchange.probe.judged, exchange.probe.findings = False, []
            self._tell_amended(exchange)

    def exchange_of(self, report: Report) -> Exchange | None:
        pairs = zip(self.reports, self._exchanges, strict=False)
        return next((exchange for kept, exchange in pairs if kept is report), None)

    def _model_calls(self) -> int:
        model = self.model
        return len(model.calls) + len(model.side_calls) if model else 0

    def _keep(self, report: Report, exchange: Exchange) -> None:
        self.reports.append(labelled(report, scenario=self.name))
        self._exchanges.append(exchange)
        self._tell_amended(exchange)

    def _tell_amended(self, exchange: Exchange) -> None:
        if exchange.status and (listener := self.setting.endpoint.listener):
            listener.amended(exchange)


def approves(request: Json | bytes) -> bool:
    """An approval is never given twice by accident."""
    entries = request.get("resume", ()) if isinstance(request, dict) else ()
    return any(entry["status"] == "resolved" for entry in entries)


def _retry_after(exchange: Exchange) -> int:
    seconds = re.fullmatch(r"\d{1,9}", exchange.header("retry-after") or "", re.ASCII)
    return min(int(seconds[0]), _LONGEST_RETRY_AFTER) if seconds else 0


def failure_of(turn: Turn) -> str | None:
    """How the turn fell short of a finished run, as the end of a sentence."""
    if turn.report is None:
        return f"got {turn.exchange.describe_refusal()}"
    if turn.outcome == "error":
        return f"ended in RUN_ERROR: {quote(turn.report.run_errors[-1], 200)}"
    if turn.outcome is None:
        return "timed out" if turn.exchange.ending == "timeout" else "got no finished run"
    return None
