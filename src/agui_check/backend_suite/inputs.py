"""Scenarios of one request: what a backend has to accept, and what it has to refuse."""

import json
from typing import Any

from agui_check.backend_suite.runner import (
    UNAVAILABLE,
    NotExercisedError,
    Plan,
    ScenarioRunner,
    failure_of,
)
from agui_check.base.errors import CheckError
from agui_check.base.ids import new_id
from agui_check.driver.requests import user_message
from agui_check.driver.turn import Turn
from agui_check.net.endpoint import ACCEPT_PROTOBUF
from agui_check.protocol.response import SSE_TYPE
from agui_check.rules import lifecycle, probe
from agui_check.rules.editions import OLDEST, in_order

# Bytes and a handle, so there is nothing for the backend to fetch.
UNUSABLE_PARTS = [
    {
        "type": "video",
        "source": {"type": "data", "value": "AAAA", "mimeType": "video/x-agui-check"},
    },
    {
        "type": "document",
        "source": {"type": "file", "value": "file-agui-check", "provider": "agui-check"},
    },
]
_PIXEL = (
    "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAAAAAA6fptVAAAACklEQVR4nGP4DwABAQEAsTj2FAAAAABJRU5ErkJggg=="
)
_NEWER = "1.99"
_MAY_BLAME_THE_BODY = frozenset({200, 400, 422, 500})


async def plain(runner: ScenarioRunner) -> None:
    setting = runner.setting
    thread = runner.thread()
    turn = await runner.send(thread, runner.opening(thread), judged=False)
    if failure_of(turn) and (without_version := await _succeeds_only_without_version(runner, turn)):
        message = f"a request with protocolVersion {failure_of(turn)}; without it, it succeeds"
        runner.find(probe.CURRENT_CLIENTS_REFUSED, message, turn.exchange)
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


async def _succeeds_only_without_version(runner: ScenarioRunner, failed: Turn) -> Turn | None:
    exchange = failed.exchange
    if exchange.status not in _MAY_BLAME_THE_BODY or exchange.ending == "timeout":
        return None
    turns = []
    # Asking again with the version tells a refusal from a passing fault.
    for with_version in False, True:
        thread = runner.thread()
        request = runner.opening(thread)
        if not with_version:
            del request["protocolVersion"]
        turns.append(await runner.send(thread, request, judged=False))
        if bool(failure_of(turns[-1])) != with_version:
            return None
    runner.setting.omit_version = True
    return turns[0]


async def minimal_input(runner: ScenarioRunner) -> None:
    thread = runner.thread()
    full = runner.opening(thread)
    turn = await runner.send(thread, {key: full[key] for key in ("threadId", "runId", "messages")})
    empty: dict[str, Any] = {"state": {}, "tools": [], "context": [], "forwardedProps": {}}
    control = empty if any(full.get(key) for key in empty) else {}
    what = "a request with only threadId, runId and messages"
    await runner.expect_run(turn, probe.MINIMAL_REFUSED, what, **control)


async def unknown_members(runner: ScenarioRunner) -> None:
    thread = runner.thread()
    message = user_message(runner.setting.prompt) | {"aguiCheckUnknown": True}
    turn = await runner.send(thread, thread.next_request(message, aguiCheckUnknown={"a": 1}))
    await runner.expect_run(turn, probe.UNKNOWN_MEMBER_REFUSED, "a request with unknown members")


async def newer_version(runner: ScenarioRunner) -> None:
    if runner.setting.omit_version:
        raise NotExercisedError("the backend refuses any protocolVersion")
    turn = await runner.ask(protocolVersion=_NEWER, off=[lifecycle.NEWER_VERSION.id])
    served = await runner.expect_run(
        turn, probe.NEWER_MINOR_MISHANDLED, f"a request of version {_NEWER}"
    )
    if served and turn.client.version == _NEWER:
        message = f"RUN_STARTED echoes the request's version {_NEWER} instead of declaring its own"
        runner.find(probe.NEWER_MINOR_MISHANDLED, message, turn.exchange, "echo")


async def malformed_json(runner: ScenarioRunner) -> None:
    body = json.dumps(runner.opening(runner.thread()))
    await _expect_refusal(runner, body[: len(body) // 2], "a body that is not JSON")


async def malformed_field(runner: ScenarioRunner) -> None:
    body = json.dumps(runner.opening(runner.thread()) | {"messages": "hello"})
    await _expect_refusal(runner, body, "a request whose `messages` is a string")


async def _expect_refusal(runner: ScenarioRunner, body: str, what: str) -> None:
    # Whatever such a stream holds follows from its having been started at all.
    turn = await runner.send(runner.thread(), body.encode(), judged=False)
    if turn.exchange.status in (0, *UNAVAILABLE):
        raise NotExercisedError(f"the request {failure_of(turn)}")
    if turn.exchange.succeeded:
        runner.find(
            probe.MALFORMED_ACCEPTED, f"{what} got HTTP {turn.exchange.status}", turn.exchange
        )


def _with_parts(runner: ScenarioRunner, *parts: object) -> list[object]:
    prompt = runner.setting.prompt
    return [*(prompt if isinstance(prompt, list) else [{"type": "text", "text": prompt}]), *parts]


async def content_parts(runner: ScenarioRunner) -> None:
    image = {"type": "image", "source": {"type": "data", "value": _PIXEL, "mimeType": "image/png"}}
    turn = await runner.ask(_with_parts(runner, image))
    await runner.expect_run(
        turn, probe.UNUSABLE_PART_FAILS, "a message with text and an inline image"
    )


async def unusable_part(runner: ScenarioRunner) -> None:
    turn = await runner.ask(_with_parts(runner, *UNUSABLE_PARTS))
    what = "a message with an inline video and another provider's file handle"
    await runner.expect_run(turn, probe.UNUSABLE_PART_FAILS, what)


async def accept(runner: ScenarioRunner) -> None:
    for accepted in SSE_TYPE, ACCEPT_PROTOBUF:
        thread = runner.thread()
        turn = await runner.send(thread, runner.opening(thread), accept=accepted, judged=False)
        declared, found = turn.exchange.head.format, turn.body_format
        if turn.report and turn.exchange.head.contradicts(found):
            message = f"Content-Type says {declared}, but the body is {found}"
            runner.find(probe.ACCEPT_IGNORED, message, turn.exchange, "mismatch", "error")
            return
        runner.judge(turn)
        if turn.report and declared == "protobuf" and accepted == SSE_TYPE:
            runner.find(probe.ACCEPT_IGNORED, "a request for SSE alone got protobuf", turn.exchange)
        await runner.expect_run(turn, probe.ACCEPT_IGNORED, f"a request that accepts {accepted}")


async def initial_state(runner: ScenarioRunner) -> None:
    state = runner.setting.base.get("state") or {"aguiCheck": {"items": ["first"], "count": 1}}
    turn = await runner.ask(state=state)
    if 400 <= turn.exchange.status < 500 and turn.exchange.status not in UNAVAILABLE:
        raise NotExercisedError(f"a made-up state {failure_of(turn)}; give your own with --input")
    await runner.require_run(turn, "a request with state", "warning")


async def unknown_resume(runner: ScenarioRunner) -> None:
    turn = await runner.ask(resume=[{"interruptId": new_id(), "status": "cancelled"}])
    what = "a request that resumes an interrupt which was never raised"
    await runner.expect_run(turn, probe.UNKNOWN_RESUME_FAILS, what)


PLAIN = Plan("plain", "What a current client sends.", 1, plain)
PLANS = [
    Plan("minimal-input", "Only threadId, runId and messages.", 1, minimal_input),
    Plan("unknown-members", "Members that the schema lacks.", 1, unknown_members),
    Plan("newer-version", f"protocolVersion {_NEWER}.", 1, newer_version),
    Plan("malformed-json", "A body that is not JSON.", 1, malformed_json),
    Plan("malformed-field", "A known field of the wrong type.", 1, malformed_field),
    Plan("content-parts", "A message of text and an inline image.", 1, content_parts),
    Plan("unusable-part", "Parts that no model can use.", 1, unusable_part),
    Plan("accept", "Accept with and without protobuf.", 2, accept),
    Plan("initial-state", "A run that starts from a state.", 1, initial_state),
    Plan("unknown-resume", "A resume entry for no interrupt.", 1, unknown_resume),
]
