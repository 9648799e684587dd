"""What a terminal event claims: its outcome and its token usage."""

from collections.abc import Iterator

from msgspec import UNSET

from agui_check.base.untrusted import quote
from agui_check.protocol.context import Context
from agui_check.protocol.toolcalls import ToolCalls
from agui_check.results.findings import is_last_word
from agui_check.rules import lifecycle, toolcall
from agui_check.schema import events


def _listing(ids: list[str]) -> str:
    more = f" and {len(ids) - 3} more" if len(ids) > 3 else ""
    return ", ".join(map(quote, ids[:3])) + more


def check_pending(context: Context, calls: ToolCalls, listed: list[str]) -> None:
    known, streamed, named = context.thread.calls, calls.unanswered(), set(listed)
    # A call whose result came in a snapshot is finished, and may be listed or not.
    unanswered = [id for id in streamed if id in named or not known[id].has_listed_result]
    own = []
    for call_id in unanswered if context.request.known else ():
        call = known[call_id]
        if call.name and not calls.is_frontend(call_id):
            message = f"the run leaves a call of {quote(call.name)} unanswered, a tool not offered"
            own.append(call_id)
            context.report_by_tools(
                toolcall.NOT_OFFERED, message, about=call.name, related=(call.place, "called here")
            )
    if not listed:
        if unanswered:
            context.report(
                toolcall.PENDING_NOT_NAMED,
                f"the run leaves {_listing(unanswered)} unanswered, with no pendingToolCallIds",
                "/outcome",
                related=(known[unanswered[0]].place, "called here"),
                help=_advise(own, unanswered) if context.request.known else None,
            )
        elif streamed:
            context.report(
                toolcall.PENDING_NOT_NAMED,
                f"the run answers {_listing(streamed)} in a snapshot alone",
                "/outcome",
                related=(known[streamed[0]].place, "called here"),
                help="send TOOL_CALL_RESULT too, so that no client takes the call as pending",
                severity="info",
            )
    elif sorted(listed) != sorted(unanswered):
        problems = []
        if missing := sorted(set(unanswered).difference(listed)):
            problems.append(f"leaves out the unanswered {_listing(missing)}")
        if extra := sorted(set(listed).difference(unanswered)):
            problems.append(f"names {_listing(extra)}, which this run answered or never started")
        message = "pendingToolCallIds " + (", and ".join(problems) or "names a call twice")
        tools = sorted({f"-{context.thread.tool_of(id)}" for id in missing})
        tools += sorted({f"+{context.thread.tool_of(id)}" for id in extra})
        pointer = "/outcome/pendingToolCallIds"
        context.report(toolcall.PENDING_MISMATCH, message, pointer, about=" ".join(tools))


def _advise(own: list[str], unanswered: list[str]) -> str:
    """The application is never to be handed a call of a tool that it did not offer."""
    advice = (
        [f"send TOOL_CALL_RESULT for {_listing(own)}, which the application cannot run"]
        if own
        else []
    )
    if theirs := sorted(set(unanswered).difference(own)):
        advice.append(
            f"name {_listing(theirs)} in the pendingToolCallIds of RUN_FINISHED's outcome"
        )
    return ", and ".join(advice)


def check_interrupts(
    context: Context, calls: ToolCalls, interrupts: list[events.Interrupt]
) -> None:
    seen = set()
    named = {}
    for position, interrupt in enumerate(interrupts):
        pointer = f"/outcome/interrupts/{position}"
        if interrupt.id in seen:
            message = f"two interrupts have the id {quote(interrupt.id)}"
            context.report(lifecycle.DUPLICATE_INTERRUPT, message, f"{pointer}/id")
        seen.add(interrupt.id)
        if (call_id := interrupt.tool_call_id) is not UNSET:
            named[call_id] = f"{pointer}/toolCallId"
            if call_id not in context.thread.calls:
                message = f"the interrupt is about tool call {quote(call_id)}, which is not known"
                context.report(lifecycle.INTERRUPT_UNKNOWN_REFERENCE, message, named[call_id])
    for call_id in filter(calls.is_frontend, calls.unanswered()):
        call = context.thread.calls[call_id]
        context.report_by_tools(
            toolcall.FRONTEND_INTERRUPT,
            f"the run calls the application's tool {quote(call.name)}, and ends as an interrupt",
            named.get(call_id, "/outcome"),
            about=call.name or "",
            related=(call.place, "called here"),
            severity=None if call_id in named else "info",
        )


def check_usage(context: Context, entries: list[events.TokenUsage]) -> None:
    for position, usage in enumerate(entries):
        for field, message in _usage_problems(usage):
            pointer = f"/usage/{position}/{field}"
            if is_last_word(context.report(lifecycle.USAGE_MISMATCH, message, pointer)):
                break


def _usage_problems(usage: events.TokenUsage) -> Iterator[tuple[str, str]]:
    """Each field at fault and why. An absent count is unknown, not zero."""
    given, produced, total = usage.input_tokens, usage.output_tokens, usage.total_tokens
    cached = (usage.cached_input_tokens or 0) + (usage.cache_write_input_tokens or 0)
    reasoning = usage.reasoning_tokens or 0
    if given is not UNSET and cached > given:
        field = "cachedInputTokens" if usage.cached_input_tokens else "cacheWriteInputTokens"
        yield field, f"{cached} cached tokens are more than all {given} input tokens"
    if produced is not UNSET and reasoning > produced:
        yield (
            "reasoningTokens",
            f"{reasoning} reasoning tokens are more than all {produced} output tokens",
        )
    if total is UNSET:
        return
    least = (given or cached) + (produced or reasoning)
    if given is not UNSET and produced is not UNSET and total != least:
        yield "totalTokens", f"totalTokens is {total}, but input plus output is {least}"
    elif total < least:
        yield "totalTokens", f"totalTokens is {total}, but its parts come to {least}"
