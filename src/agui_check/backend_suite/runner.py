"""One scenario under way: its requests, its findings and its verdict."""

import shlex
from collections.abc import Awaitable, Callable, Iterable
from dataclasses import dataclass, field
from typing import Any

from msgspec.structs import replace

from agui_check.base.errors import CheckError
from agui_check.base.ids import new_id
from agui_check.base.untrusted import quote
from agui_check.config.options import LEVELS, Options, configure
from agui_check.driver.requests import user_message
from agui_check.driver.thread import Thread, Turn, tool_answer
from agui_check.exchange.exchange import Exchange, ProbeNotes
from agui_check.net.endpoint import Endpoint
from agui_check.protocol.response import LINGER_SECONDS, SSE_TYPE
from agui_check.results.merging import labelled, report_of
from agui_check.results.report import Report, Scenario, ScenarioFinding
from agui_check.rules import RULES
from agui_check.rules.editions import Edition
from agui_check.rules.rule import Rule
from agui_check.scripted_model.replies import Json, Reply
from agui_check.scripted_model.server import ScriptedModel

# The requests are ours, and some are odd on purpose.
REQUEST_RULES = [rule.id for rule in RULES.values() if rule.layer == "request"]
# These say that the backend is busy or unwell, whatever it was asked.
_UNAVAILABLE = frozenset({408, 429, 502, 503, 504})


class NotExercisedError(Exception):
    """The scenario could not put the backend in the situation that it is about."""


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
    said_once: set[str] = field(default_factory=set)
    requests_sent: int = 0


@dataclass(frozen=True)
class Plan:
    name: str
    summary: str
    requests: int  # when nothing fails
    run: Callable[["ScenarioRunner"], Awaitable[None]]
    needs_model: bool = False


class ScenarioRunner:
    def __init__(self, name: str, setting: Setting) -> None:
        self.name = name
        self.setting = setting
        self.reports: list[Report] = []
        self._culprit: Exchange | None = None
        self._reason: str | None = None

    def thread(self, **members: Any) -> Thread:
        base = self.setting.base | {"threadId": new_id()} | members
        return Thread(self.setting.endpoint, base)

    def script(self, *replies: Reply, **fallback: Reply) -> None:
        if self.setting.model:
            self.setting.model.script(*replies, **fallback)

    async def ask(self, prompt: Any = None, *, off: Iterable[str] = (), **members: Any) -> Turn:
        """One request on a fresh thread."""
        thread = self.thread()
        return await self.send(thread, self.opening(thread, prompt, **members), off=off)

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
        **how: Any,
    ) -> Turn:
        setting = self.setting
        off = [*REQUEST_RULES, *sorted(setting.said_once), *off]
        options = configure(setting.options, off=off)
        if setting.omit_version and isinstance(request, dict):
            request.pop("protocolVersion", None)
        if self.name != "initial-state":
            options = replace(options, features=frozenset())  # no other run has to share state
        setting.requests_sent += 1
        turn = await thread.send(request, options, linger=LINGER_SECONDS + 0.1, **how)
        if self.name == "plain" and not turn.exchange.status:
            raise CheckError(turn.exchange.problem)
        turn.exchange.probe = ProbeNotes(self.name, off)
        if judged:
            self.judge(turn)
        return turn

    def judge(self, turn: Turn) -> None:
        if turn.report and turn.exchange.probe:
            turn.exchange.probe.judged = True
            self._keep(
                turn.report,
                turn.exchange,
                failed=not turn.report.ok or turn.report.summary.errors > 0,
            )

    def find(self, rule: Rule, message: str, exchange: Exchange, cause: str = "") -> None:
        """Report what only the scenario can see."""
        setting = self.setting
        finding = ScenarioFinding(
            rule.id, setting.endpoint.show(message), f"{self.name} {cause}".strip(), setting.edition
        )
        assert exchange.probe
        exchange.probe.findings.append(finding)
        report = report_of(finding, setting.options)
        self._keep(report, exchange, failed=report.summary.total > report.summary.info)

    def require_run(self, turn: Turn, what: str = "the request") -> None:
        """A step on the way, whose failure is not what the scenario is about."""
        if failure := failure_of(turn):
            raise NotExercisedError(f"{what} {failure}")

    def require_available(self, turn: Turn) -> None:
        if turn.exchange.status in _UNAVAILABLE or turn.exchange.ending == "timeout":
            self.require_run(turn)

    async def expect_run(self, turn: Turn, rule: Rule, what: str, **control: Any) -> bool:
        """Report `rule` if the turn failed, fails again, and a plain request still succeeds."""
        failure = failure_of(turn)
        if failure is None:
            return True
        self.require_available(turn)
        if not await self._fails_again(turn):
            raise NotExercisedError(f"the request {failure}, but succeeded when it was repeated")
        self.script()
        thread = self.thread()
        plain = await self.send(thread, self.opening(thread, **control), judged=False)
        if plain_failure := failure_of(plain):
            if control:
                raise NotExercisedError(f"a request with those members empty also {plain_failure}")
            self.setting.halted = "the backend stopped completing plain runs"
            raise NotExercisedError(f"a plain request now {plain_failure}")
        self.find(rule, f"{what} {failure}", turn.exchange)
        return False

    async def conduct(self, plan: Plan) -> Scenario:
        """Run the scenario, and say how it ended."""
        setting = self.setting
        skipped = None
        try:
            if plan.needs_model and not setting.model:
                raise NotExercisedError("needs --model-port")
            if setting.halted:
                raise NotExercisedError(setting.halted)
            self.script()
            await plan.run(self)
        except NotExercisedError as reason:
            skipped = str(reason)
        show = setting.endpoint.show
        if self._culprit:
            body = _as_text(self._culprit.request_body)
            curl = _curl(setting.endpoint, self._culprit, body)
            return Scenario(self.name, "failed", self._reason, show(body), show(curl))
        return (
            Scenario(self.name, "not-exercised", show(skipped))
            if skipped
            else Scenario(self.name, "passed")
        )

    async def _fails_again(self, turn: Turn) -> bool:
        assert turn.request
        if any(entry["status"] == "resolved" for entry in turn.request.get("resume", ())):
            return True  # an approval is never given twice
        is_opening = len(turn.request["messages"]) <= len(self.setting.base["messages"]) + 1
        is_fresh = is_opening and self.name != "interrupt"
        request = turn.request | {"runId": new_id()} | ({"threadId": new_id()} if is_fresh else {})
        accept = _accept_of(turn.exchange)
        return (
            failure_of(await self.send(self.thread(), request, judged=False, accept=accept))
            is not None
        )

    def _keep(self, report: Report, exchange: Exchange, *, failed: bool) -> None:
        self.reports.append(labelled(report, scenario=self.name))
        if failed and not self._culprit:
            self._culprit = exchange
            worst = min(report.diagnostics, key=lambda found: LEVELS.index(found.severity))
            self._reason = f"{worst.rule}: {worst.message}"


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


def _accept_of(exchange: Exchange) -> str:
    return dict(exchange.request_headers).get("accept", SSE_TYPE)


def _as_text(body: bytes) -> str:
    # These JSON escapes keep the body valid where `printable` would otherwise change it.
    return body.decode().replace("\x7f", "\\u007f").replace("##[", "#\\u0023[")


def _curl(endpoint: Endpoint, exchange: Exchange, body: str) -> str:
    headers = {"Content-Type": "application/json", "Accept": _accept_of(exchange)}
    headers |= {name: "<value>" for name, _ in endpoint.headers}
    words = ["curl", "-sSN", endpoint.url]
    for name, value in headers.items():
        words += ["-H", f"{name}: {value}"]
    if endpoint.has_login:
        words += ["-u", "<user>:<password>"]
    return shlex.join([*words, "--data-raw", body])
