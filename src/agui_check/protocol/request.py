"""The application's side: the request, alone and against the thread's previous exchange."""

from collections import Counter
from typing import Any

from msgspec import UNSET, Struct

from agui_check.errors import CheckError
from agui_check.findings import NOWHERE, Findings
from agui_check.rules import payload
from agui_check.rules import request as rules
from agui_check.rules.model import Edition, Rule
from agui_check.schema import jsontext
from agui_check.schema.explain import explain_request
from agui_check.schema.hints import describe
from agui_check.schema.messages import ActivityMessage, AssistantMessage, RunAgentInput, ToolMessage
from agui_check.schema.objects import to_frame
from agui_check.untrusted import quote


class ThreadMemory(Struct, frozen=True):
    """What an exchange leaves behind that the thread's next request does not carry."""

    interrupt_ids: frozenset[str] = frozenset()
    activity_ids: frozenset[str] = frozenset()


def parse_request(request: object) -> dict[str, Any]:
    """A private copy, as JSON, of a request given as a mapping, JSON text or an SDK object."""
    try:
        body = jsontext.loads(to_frame(request))
    except (ValueError, TypeError) as error:
        raise CheckError(f"the request is not JSON: {error}") from None
    if not isinstance(body, dict):
        raise CheckError(f"the request must be a RunAgentInput object, but is {describe(body)}")
    return body


def check_request(
    body: dict[str, Any], previous: ThreadMemory | None, findings: Findings, spec: Edition | None
) -> RunAgentInput:
    """Judge the request by the edition that it declares itself, and return it typed."""
    request, faults = explain_request(body)
    edition = spec or ("0.x" if request.protocol_version is UNSET else "1.0")
    findings.begin_run(edition, newer=False)

    def report(rule: Rule, message: str, pointer: str | None, **details: Any) -> None:
        findings.add(rule, message, pointer, at=NOWHERE, **details)

    for fault in faults:
        if fault.rule is payload.SCHEMA_VIOLATION or (
            fault.rule is payload.NULL_FOR_ABSENT and edition == "1.0"
        ):
            report(
                rules.MALFORMED, fault.message, fault.pointer, cause=fault.cause, help=fault.help
            )
    frontend = {tool.name for tool in request.tools or ()}
    answered = {m.tool_call_id for m in request.messages if isinstance(m, ToolMessage)}
    for position, message in enumerate(request.messages):
        pointer = f"/messages/{position}"
        if isinstance(message, ActivityMessage):
            text = f"the request carries activity message {quote(message.id)}"
            report(rules.CARRIES_ACTIVITY, text, pointer)
        elif isinstance(message, AssistantMessage):
            for call in message.tool_calls or ():
                if call.function.name in frontend and call.id not in answered:
                    text = f"the request has no tool message for frontend call {quote(call.id)}"
                    # A backend that paused on the call gets its answer as a resume entry.
                    severity = "info" if request.resume else None
                    report(rules.CALL_UNANSWERED, text, pointer, severity=severity)
    if previous:
        for cause, text in _resume_problems(request, previous.interrupt_ids):
            report(rules.RESUME_MISMATCH, text, "/resume", cause=cause)
    findings.begin_run(spec or "0.x", newer=False)
    return request


def _resume_problems(request: RunAgentInput, open_ids: frozenset[str]) -> list[tuple[str, str]]:
    entries = Counter(entry.interrupt_id for entry in request.resume or ())
    problems = [
        ("uncovered", f"the request has no resume entry for open interrupt {quote(id)}")
        for id in sorted(open_ids.difference(entries))
    ]
    for id, count in entries.items():
        if id not in open_ids:
            problems.append(("unknown", f"the request resumes {quote(id)}, which is not open"))
        elif count > 1:
            problems.append(("twice", f"the request answers interrupt {quote(id)} {count} times"))
    return problems
