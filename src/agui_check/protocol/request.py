"""The application's side: the request, alone and against the thread's previous exchange."""

from collections import Counter
from collections.abc import Iterator
from typing import Any

from msgspec import UNSET
from msgspec.structs import replace

from agui_check.base import jsontext
from agui_check.base.errors import CheckError
from agui_check.base.objects import to_frame
from agui_check.base.untrusted import quote
from agui_check.protocol.copilotkit import NAME, Call, read_call
from agui_check.protocol.memory import ThreadMemory, encrypted_values
from agui_check.protocol.pairing import calls_in
from agui_check.results.findings import NOWHERE, Findings
from agui_check.rules import lifecycle, payload
from agui_check.rules import request as rules
from agui_check.rules.draft import DraftFinding
from agui_check.rules.editions import Edition, choose_edition, is_before, parse_version
from agui_check.schema.explain import explain_request
from agui_check.schema.hints import describe
from agui_check.schema.messages import (
    ActivityMessage,
    Message,
    RunAgentInput,
    ToolCall,
    ToolMessage,
)
from agui_check.schema.values import LOST_ID


def parse_request(request: object) -> dict[str, Any]:
    """A private copy, as JSON, of a request given as a mapping, JSON text or an SDK object."""
    return parse_call(request).request or {}


def parse_call(request: object) -> Call:
    """The same, with what its envelope says, if it is in one."""
    try:
        body = jsontext.loads(to_frame(request))
    except (ValueError, TypeError) as error:
        raise CheckError(f"the request is not JSON: {error}") from None
    if not isinstance(body, dict):
        raise CheckError(f"the request must be a RunAgentInput object, but is {describe(body)}")
    call = read_call(body)
    if not call.is_agui:
        raise CheckError(f"the request is a {NAME}'s {quote(body['method'])} call, not a run")
    return call


def check_request(
    body: dict[str, Any], previous: ThreadMemory | None, findings: Findings, spec: Edition | None
) -> RunAgentInput:
    """Judge the request by the edition that it declares itself, and return it typed."""
    request, of_schema = explain_request(body, spec)
    edition = choose_edition(request.protocol_version, spec)
    findings.begin_run(edition, newer=False)
    drafts = [*_check_schema(request, of_schema, edition), *_check_history(request)]
    if previous:
        drafts += [*_check_resume(request, previous), *_check_continuity(request, previous)]
    for draft in drafts:
        findings.add_draft(draft, NOWHERE)
    findings.begin_run(choose_edition(None, spec), newer=False)
    return request


def _check_schema(
    request: RunAgentInput, drafts: list[DraftFinding], edition: Edition
) -> Iterator[DraftFinding]:
    for draft in drafts:
        is_null = draft.rule is payload.NULL_FOR_ABSENT
        if draft.rule is payload.SCHEMA_VIOLATION or (is_null and not is_before(edition, "1.0")):
            yield DraftFinding(
                rules.MALFORMED, draft.message, draft.pointer, draft.cause, draft.help
            )
        elif draft.rule in (payload.UNDESCRIBED, payload.RETIRED_SHAPE):
            yield DraftFinding(
                rules.UNDESCRIBED,
                draft.message,
                draft.pointer,
                draft.cause,
                draft.help,
                about=draft.about,
            )
        elif not is_null:
            yield replace(draft, once=False)  # the stream still has its own turn
    version = request.protocol_version
    if version is not UNSET and not parse_version(version):
        text = f"the request's protocolVersion {quote(version)} is not of the form MAJOR.MINOR"
        yield DraftFinding(lifecycle.MALFORMED_VERSION, text, "/protocolVersion", about=version)


def _check_history(request: RunAgentInput) -> Iterator[DraftFinding]:
    frontend = {tool.name for tool in request.tools or ()}
    answered = {m.tool_call_id for m in request.messages if isinstance(m, ToolMessage)}
    seen = set()
    for position, message in enumerate(request.messages):
        pointer = f"/messages/{position}"
        if message.id in seen:
            text = f"the request has two messages with the id {quote(message.id)}"
            yield DraftFinding(rules.ID_REUSED, text, f"{pointer}/id")
        seen.add(message.id)
        if isinstance(message, ActivityMessage):
            text = f"the request carries activity message {quote(message.id)}"
            yield DraftFinding(rules.CARRIES_ACTIVITY, text, pointer)
        for call in calls_in(message):
            if call.function.name in frontend and call.id not in answered:
                text = f"the request has no tool message for frontend call {quote(call.id)}"
                # A backend that paused on the call gets its answer as a resume entry.
                yield DraftFinding(
                    rules.CALL_UNANSWERED,
                    text,
                    pointer,
                    about=call.function.name,
                    severity="info" if request.resume else None,
                )


def _check_resume(request: RunAgentInput, previous: ThreadMemory) -> Iterator[DraftFinding]:
    entries = Counter(entry.interrupt_id for entry in request.resume or ())
    for id in previous.interrupts:
        if id not in entries:
            text = f"the request has no resume entry for open interrupt {quote(id)}"
            yield DraftFinding(rules.RESUME_MISMATCH, text, "/resume", "uncovered")
    for id, count in entries.items():
        if id not in previous.interrupts:
            text = f"the request resumes {quote(id)}, which is not an open interrupt"
            yield DraftFinding(rules.RESUME_MISMATCH, text, "/resume", "unknown")
        elif count > 1:
            text = f"the request answers interrupt {quote(id)} {count} times"
            yield DraftFinding(rules.RESUME_MISMATCH, text, "/resume", "twice")


def _check_continuity(request: RunAgentInput, previous: ThreadMemory) -> Iterator[DraftFinding]:
    if request.run_id != LOST_ID and request.run_id in previous.run_ids:
        text = f"the request's runId {quote(request.run_id)} was used before on this thread"
        yield DraftFinding(rules.ID_REUSED, text, "/runId")
    for position, message in enumerate(request.messages if previous.encrypted else ()):
        holders: list[tuple[str, Message | ToolCall]] = [
            ("message", message),
            *(("tool-call", call) for call in calls_in(message)),
        ]
        for subtype, holder in holders:
            returned = hash(getattr(holder, "encrypted_value", None))
            if previous.encrypted.get((subtype, holder.id), returned) != returned:
                text = (
                    f"{subtype} {quote(holder.id)} does not carry the encrypted value it was given"
                )
                yield DraftFinding(rules.ENCRYPTED_VALUE_LOST, text, f"/messages/{position}")
    if previous.led_to:
        yield from _check_dropped_reasoning(request, previous)


def _check_dropped_reasoning(
    request: RunAgentInput, previous: ThreadMemory
) -> Iterator[DraftFinding]:
    """A turn that is trimmed or made anew takes its reasoning with it, which is no loss."""
    ids = {message.id for message in request.messages}
    returned = set(encrypted_values(request.messages).values())
    for id, answer in previous.led_to.items():
        if answer in ids and id not in ids and previous.encrypted["message", id] not in returned:
            text = (
                f"the request keeps message {quote(answer)}, but drops reasoning message "
                f"{quote(id)} with its encrypted value"
            )
            yield DraftFinding(rules.ENCRYPTED_VALUE_LOST, text, "/messages", "dropped")
