"""One scenario under way: its requests, its findings and its verdict."""

import asyncio
import re
from collections.abc import Awaitable, Callable, Iterable
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

from msgspec.structs import replace

from agui_check.backend_suite.curl_line import accept_of
from agui_check.base.errors import CheckError
from agui_check.base.ids import new_id
from agui_check.base.untrusted import quote
from agui_check.config.options import Options, configure
from agui_check.driver.requests import user_message
from agui_check.driver.thread import Thread, tool_answer
from agui_check.driver.turn import Turn
from agui_check.exchange.exchange import Exchange, ProbeNotes
from agui_check.net.endpoint import Endpoint
from agui_check.protocol import copilotkit
from agui_check.protocol.response import LINGER_SECONDS
from agui_check.results.merging import labelled, report_of
from agui_check.results.report import NEEDS_MODEL, Report, ScenarioFinding
from agui_check.results.scenarios import Conducted
from agui_check.rules import RULES, probe
from agui_check.rules.editions import Edition
from agui_check.rules.rule import Rule, Severity
from agui_check.scripted_model.replies import Json, Reply
from agui_check.scripted_model.server import ScriptedModel

# The requests are ours, and some are odd on purpose.
REQUEST_RULES = [rule.id for rule in RULES.values() if rule.layer == "request"]
# These say that the backend is busy or unwell, whatever it was asked.
UNAVAILABLE = frozenset({408, 429, 502, 503, 504})
_LOCKED = frozenset({409, 423})  # as a thread may be for a moment after its run
PAUSES = 0.5, 1.0  # seconds before such a request is sent again
_LONGEST_RETRY_AFTER = 30


class NotExercisedError(Exception):
    """The scenario could not put the backend in the situation that it is about."""


class CutShortError(Exception):
    """A finding stands in the way of the rest of the scenario."""


class _PassingFaultError(Exception):
    """A request failed, and succeeded when it was repeated."""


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
    edition: Edition = "0.x"
    omit_version: bool = False
    halted: str | None = None  # why no more requests are to be sent
    plain_seconds: float = 0.0
    is_down: bool = False
    said_once: set[str] = field(default_factory=set)
    requests_sent: int = 0


@dataclass(frozen=True)
class Plan:
    name: str
    summary: str
    requests: int  # when nothing fails
    run: Callable[["ScenarioRunner"], Awaitable[None]]
    needs_model: bool = False
    needs_runtime: bool = False
    is_named: bool = False  # the user has asked for it


class ScenarioRunner:
    def __init__(self, name: str, setting: Setting) -> None:
        self.name = name
        self.setting = setting
        self.reports: list[Report] = []
        self._exchanges: list[Exchange] = []  # that of each report
        self._is_second_try = False
        self._is_in_doubt = False  # the last request got no answer from the backend itself

    def thread(self, **members: Any) -> Thread:
        base = self.setting.base | {"threadId": new_id()} | members
        return Thread(self.setting.endpoint, base)

    def script(self, *replies: Reply, **fallback: Reply) -> None:
        if self.setting.model:
            self.setting.model.script(*replies, **fallback)

    async def ask(
        self, prompt: Any = None, *, off: Iterable[str] = (), patient: bool = True, **members: Any
    ) -> Turn:
        """One request on a fresh thread."""
        thread = self.thread()
        return await self.send(
            thread, self.opening(thread, prompt, **members), off=off, patient=patient
        )

    def opening(self, thread: Thread, prompt: Any = None, **members: Any) -> Json:
        return thread.next_request(user_message(prompt or self.setting.prompt), **members)

    def follow_up(self, thread: Thread, *messages: Json, approve: bool = False) -> Json:
        """The thread's next request. It declines whatever the last turn left open."""
        assert thread.last
        last = thread.last
        offered = {tool.get("name") for tool in (last.request or {}).get("tools", ())}
        answered = {message.get("toolCallId") for message in messages}
        declined = [
            tool_answer(call["id"], "The user declined.")
            for call in last.pending_calls
            if call["function"]["name"] in offered and call["id"] not in answered
        ]
        resume = [_resume_entry(interrupt, approve=approve) for interrupt in last.interrupts]
        return thread.next_request(*declined, *messages) | ({"resume": resume} if resume else {})

    async def send(
        self,
        thread: Thread,
        request: Json | bytes,
        *,
        off: Iterable[str] = (),
        judged: bool = True,
        patient: bool = True,
        **how: Any,
    ) -> Turn:
        """If `patient`, it waits for a backend that is busy, and tries again."""
        setting = self.setting
        off = [*REQUEST_RULES, *sorted(setting.said_once), *off]
        options = configure(setting.options, off=off, scenario=self.name)
        if setting.omit_version and isinstance(request, dict):
            request.pop("protocolVersion", None)
        if self.name != "initial-state":
            options = replace(options, features=frozenset())  # no other run has to share state
        pauses = [*PAUSES] if patient and not _approves(request) else []
        while True:
            setting.requests_sent += 1
            calls_before = self._model_calls()
            turn = await thread.send(request, options, linger=LINGER_SECONDS + 0.1, **how)
            exchange = turn.exchange
            if self.name == "plain" and not exchange.status:
                raise CheckError(exchange.problem)
            exchange.probe = ProbeNotes(self.name, off)
            self._tell_amended(exchange)
            # A backend that has called the model is answering for it, and is not busy.
            is_busy = (
                exchange.status in UNAVAILABLE | _LOCKED and self._model_calls() == calls_before
            )
            if not (is_busy and pauses):
                break
            await asyncio.sleep(max(pauses.pop(0), _retry_after(exchange)))
        self._is_in_doubt = exchange.status in (0, *UNAVAILABLE) or exchange.ending == "reset"
        if judged:
            self.judge(turn)
        return turn

    def judge(self, turn: Turn) -> None:
        if turn.report and turn.exchange.probe:
            turn.exchange.probe.judged = True
            self._keep(turn.report, turn.exchange)

    def find(
        self,
        rule: Rule,
        message: str,
        exchange: Exchange,
        cause: str = "",
        severity: Severity | None = None,
    ) -> None:
        """Report what only the scenario can see."""
        setting, cause = self.setting, f"{self.name} {cause}".strip()
        shown = setting.endpoint.show(message)
        finding = ScenarioFinding(rule.id, shown, cause, setting.edition, severity)
        assert exchange.probe
        exchange.probe.findings.append(finding)
        self._keep(report_of(finding, setting.options), exchange)

    async def require_run(self, turn: Turn, what: str, severity: Severity | None = None) -> None:
        """A step on the way, without which the scenario cannot go on."""
        if not await self.expect_run(turn, probe.VALID_REQUEST_REFUSED, what, severity):
            raise CutShortError

    async def require_backend(self, **control: Any) -> None:
        """End the probe, unless a plain request still succeeds."""
        self.script()
        thread = self.thread()
        plain = await self.send(thread, self.opening(thread, **control), judged=False)
        if failure := failure_of(plain):
            if control:
                raise NotExercisedError(f"a request with those members empty also {failure}")
            self.setting.halted = f"the backend stopped working: a plain request now {failure}"
            self.setting.is_down = True
            raise NotExercisedError(self.setting.halted)

    async def expect_run(
        self, turn: Turn, rule: Rule, what: str, severity: Severity | None = None, **control: Any
    ) -> bool:
        """Report `rule` if the turn failed, fails again, and a plain request still succeeds."""
        failure = failure_of(turn)
        if failure is None:
            return True
        await self._require_lasting(turn)
        await self.require_backend(**control)
        if turn.exchange.status in UNAVAILABLE:  # it may have recovered just now
            await self._require_lasting(turn)
        if turn.exchange.status == 429:  # a limit that may well be meant
            severity = "warning" if rule.level(self.setting.edition) == "error" else severity
        self.find(rule, f"{what} {failure}", turn.exchange, severity=severity)
        return False

    async def conduct(self, plan: Plan) -> Conducted:
        setting, reason = self.setting, None
        try:
            if plan.needs_model and not setting.model:
                raise NotExercisedError(NEEDS_MODEL)
            if setting.halted:
                raise NotExercisedError(setting.halted)
            if plan.needs_runtime and not setting.endpoint.runtime:
                raise NotExercisedError(f"needs the base URL of a {copilotkit.NAME}")
            await self._play(plan)
        except NotExercisedError as error:
            reason = setting.endpoint.show(str(error))
        if self._is_in_doubt and not setting.halted:
            with suppress(NotExercisedError):
                await self.require_backend()
        is_lost = reason and self.name in setting.options.exercised and not setting.halted
        if is_lost and not setting.options.accept_all:
            message = f"the baseline has this scenario as exercised, but {reason}"
            lost = ScenarioFinding(
                probe.NO_LONGER_EXERCISED.id, message, self.name, setting.edition
            )
            self.reports.append(labelled(report_of(lost, setting.options), scenario=self.name))
        return Conducted(self.name, self.reports, reason)

    def exchange_of(self, report: Report) -> Exchange | None:
        pairs = zip(self.reports, self._exchanges, strict=False)
        return next((exchange for kept, exchange in pairs if kept is report), None)

    async def _play(self, plan: Plan) -> None:
        """After a failure that did not last, it starts over, and a second one then counts."""
        for self._is_second_try in False, True:
            self.script()
            with suppress(_PassingFaultError):
                with suppress(CutShortError):
                    await plan.run(self)
                return

    async def _require_lasting(self, turn: Turn) -> None:
        assert turn.request
        if _approves(turn.request) or self._is_second_try:
            return
        is_opening = len(turn.request["messages"]) <= len(self.setting.base["messages"]) + 1
        is_fresh = is_opening and self.name != "interrupt"
        request = turn.request | {"runId": new_id()} | ({"threadId": new_id()} if is_fresh else {})
        again = await self.send(
            self.thread(), request, judged=False, accept=accept_of(turn.exchange)
        )
        if not failure_of(again):
            raise _PassingFaultError

    def _model_calls(self) -> int:
        return len(self.setting.model.calls) if self.setting.model else 0

    def _keep(self, report: Report, exchange: Exchange) -> None:
        self.reports.append(labelled(report, scenario=self.name))
        self._exchanges.append(exchange)
        self._tell_amended(exchange)

    def _tell_amended(self, exchange: Exchange) -> None:
        if exchange.status and (listener := self.setting.endpoint.listener):
            listener.amended(exchange)


def _approves(request: Json | bytes) -> bool:
    """An approval is never given twice."""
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


def _resume_entry(interrupt: Json, *, approve: bool) -> Json:
    if not approve:
        return {"interruptId": interrupt["id"], "status": "cancelled"}
    is_flag = interrupt.get("responseSchema", {}).get("type") == "boolean"
    payload = is_flag or {"approved": True}
    return {"interruptId": interrupt["id"], "status": "resolved", "payload": payload}
