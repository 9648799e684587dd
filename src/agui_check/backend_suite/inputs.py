"""Scenarios of one request: what a backend has to accept, and what it has to refuse."""

import json
from dataclasses import replace

from agui_check.backend_suite import parts
from agui_check.backend_suite.actions import Action, with_members
from agui_check.backend_suite.markers import Marked
from agui_check.backend_suite.plan import Plan, Step
from agui_check.backend_suite.runner import (
    UNAVAILABLE,
    CutShortError,
    NotExercisedError,
    ScenarioRunner,
    failure_of,
)
from agui_check.base.errors import CheckError
from agui_check.base.ids import new_id
from agui_check.base.jsontext import Json
from agui_check.driver.turn import Turn
from agui_check.net.endpoint import ACCEPT_PROTOBUF
from agui_check.protocol.response import SSE_TYPE
from agui_check.rules import lifecycle, payload, probe
from agui_check.rules.editions import OLDEST, in_order

_NEWER = "1.99"
_MAY_BLAME_THE_BODY = frozenset({200, 400, 422, 500})


async def _first_contact(runner: ScenarioRunner, step: Step) -> Turn:
    """It settles how the backend is spoken to, and whether anything can be probed."""
    setting = runner.setting
    turn = await runner.send(step.user(runner), judged=False)
    if not turn.exchange.status:
        raise CheckError(turn.exchange.problem)
    if failure_of(turn) and (without_version := await _succeeds_only_without_version(runner, turn)):
        message = f"a request with protocolVersion {failure_of(turn)}; without it, it succeeds"
        runner.find(probe.CURRENT_CLIENTS_REFUSED, message, turn)
        runner.standalone.append(turn.exchange)
        turn = without_version
    runner.judge(turn)
    report = turn.report
    if failure := failure_of(turn):
        if report is None or not report.summary.errors:
            raise CheckError(
                setting.endpoint.show(f"nothing can be probed: a plain request {failure}")
            )
        setting.halted = "the plain run failed"
    assert report
    setting.plain_seconds = turn.exchange.seconds
    setting.edition = in_order([OLDEST, *report.editions])[-1]
    return turn


async def _succeeds_only_without_version(runner: ScenarioRunner, failed: Turn) -> Turn | None:
    exchange = failed.exchange
    if exchange.status not in _MAY_BLAME_THE_BODY or exchange.ending == "timeout":
        return None
    turns = []
    # Asking again with the version tells a refusal from a passing fault.
    for with_version in False, True:
        thread = runner.new_thread()
        request = runner.opening(thread=thread)
        if not with_version:
            del request["protocolVersion"]
        turns.append(await runner.send(request, thread, judged=False))
        if bool(failure_of(turns[-1])) != with_version:
            return None
    runner.setting.omit_version = True
    return turns[0]


def _minimal(runner: ScenarioRunner) -> Json:
    full = runner.opening()
    return {key: full[key] for key in ("threadId", "runId", "messages")}


def _empty_members_fail(_: ScenarioRunner, turn: Turn) -> None:
    if failure := failure_of(turn):
        raise NotExercisedError(f"a request with those members empty also {failure}")


def _with_unknown_members(runner: ScenarioRunner) -> Json:
    request = runner.opening(aguiCheckUnknown={"a": 1})
    request["messages"][-1]["aguiCheckUnknown"] = True
    return request


def _of_newer_version(runner: ScenarioRunner) -> Json:
    if runner.setting.omit_version:
        raise NotExercisedError("the backend refuses any protocolVersion")
    if runner.setting.options.has_unversioned_client:
        raise NotExercisedError("that client declares no protocolVersion")
    return runner.opening(protocolVersion=_NEWER)


def _declares_own_version(runner: ScenarioRunner, turn: Turn) -> None:
    if turn.client.version == _NEWER:
        message = f"RUN_STARTED echoes the request's version {_NEWER} instead of declaring its own"
        runner.find(probe.NEWER_MINOR_MISHANDLED, message, turn, "echo")


def _half_a_body(runner: ScenarioRunner) -> bytes:
    body = json.dumps(runner.opening()).encode()
    return body[: len(body) // 2]


def _malformed(what: str, user: Action) -> Step:
    def is_refused(runner: ScenarioRunner, turn: Turn) -> None:
        if turn.exchange.status in (0, *UNAVAILABLE):
            raise NotExercisedError(f"the request {failure_of(turn)}")
        if turn.exchange.succeeded:
            runner.find(probe.MALFORMED_ACCEPTED, f"{what} got HTTP {turn.exchange.status}", turn)

    # Whatever such a stream holds follows from its having been started at all.
    return Step(what, user, checks=(is_refused,), refusal=None, judged=False)


def _accepting(accepted: str) -> Step:
    def is_as_labelled(runner: ScenarioRunner, turn: Turn) -> None:
        declared, found = turn.exchange.head.format, turn.body_format
        if turn.report and turn.exchange.head.contradicts(found):
            message = f"Content-Type says {declared}, but the body is {found}"
            runner.find(probe.ACCEPT_IGNORED, message, turn, "mismatch", "error")
            raise CutShortError
        runner.judge(turn)
        if turn.report and declared == "protobuf" and accepted == SSE_TYPE:
            runner.find(probe.ACCEPT_IGNORED, "a request for SSE alone got protobuf", turn)

    return Step(
        f"a request that accepts {accepted}",
        unless=(is_as_labelled,),
        refusal=probe.ACCEPT_IGNORED,
        judged=False,
        accept=accepted,
        new_thread=True,
    )


def _with_state(runner: ScenarioRunner) -> Json:
    made_up = {"aguiCheck": {"items": [runner.mark("first", Marked.STATE)], "count": 1}}
    return runner.opening(state=runner.setting.base.get("state") or made_up)


def state_is_refused(_: ScenarioRunner, turn: Turn) -> None:
    if 400 <= turn.exchange.status < 500 and turn.exchange.status not in UNAVAILABLE:
        raise NotExercisedError(f"a made-up state {failure_of(turn)}; give your own with --input")


WITH_STATE = Step(
    "a request with state", _with_state, unless=(state_is_refused,), severity="warning"
)
_EMPTY_MEMBERS = Step(
    "a request whose other members are empty",
    with_members(state={}, tools=[], context=[], forwardedProps={}),
    unless=(_empty_members_fail,),
)


def _plan(name: str, summary: str, *steps: Step) -> Plan:
    return Plan(name, summary, steps)


PLAIN = _plan(
    "plain",
    "What a current client sends.",
    Step("a plain request", refusal=None, delivery=_first_contact),
)
PLANS = [
    _plan(
        "minimal-input",
        "Only threadId, runId and messages.",
        Step(
            "a request with only threadId, runId and messages",
            _minimal,
            refusal=probe.MINIMAL_REFUSED,
            control=(_EMPTY_MEMBERS,),
        ),
    ),
    _plan(
        "unknown-members",
        "Members that the schema lacks.",
        Step(
            "a request with unknown members",
            _with_unknown_members,
            refusal=probe.UNKNOWN_MEMBER_REFUSED,
            provokes=(payload.UNDESCRIBED,),  # an echo of the request has them
        ),
    ),
    _plan(
        "newer-version",
        f"protocolVersion {_NEWER}.",
        Step(
            f"a request of version {_NEWER}",
            _of_newer_version,
            checks=(_declares_own_version,),
            refusal=probe.NEWER_MINOR_MISHANDLED,
            provokes=(lifecycle.NEWER_VERSION,),
        ),
    ),
    _plan(
        "malformed-json",
        "A body that is not JSON.",
        _malformed("a body that is not JSON", _half_a_body),
    ),
    _plan(
        "malformed-field",
        "A known field of the wrong type.",
        _malformed(
            "a request whose `messages` is a string",
            lambda runner: json.dumps(runner.opening(messages="hello")).encode(),
        ),
    ),
    _plan("content-parts", "A message of text and an inline image.", *parts.WITH_IMAGE),
    _plan("unusable-part", "Parts that no model can use.", *parts.with_unusable(parts.in_message)),
    _plan(
        "accept",
        "Accept with and without protobuf.",
        _accepting(SSE_TYPE),
        _accepting(ACCEPT_PROTOBUF),
    ),
    _plan(
        "initial-state", "A run that starts from a state.", replace(WITH_STATE, shares_state=True)
    ),
    _plan(
        "unknown-resume",
        "A resume entry for no interrupt.",
        Step(
            "a request that resumes an interrupt which was never raised",
            lambda runner: runner.opening(
                resume=[{"interruptId": new_id(), "status": "cancelled"}]
            ),
            refusal=probe.UNKNOWN_RESUME_FAILS,
        ),
    ),
]
