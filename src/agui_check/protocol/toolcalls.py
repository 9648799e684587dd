"""Tool calls, beyond opening and closing: their parents, arguments and results."""

from msgspec import UNSET

from agui_check.base.jsontext import diagnose, is_json, loads
from agui_check.base.untrusted import quote
from agui_check.protocol.context import Context, HeldCall, HeldMessage, name_owner
from agui_check.protocol.families import CALL
from agui_check.protocol.items import Item, Subject, Tracker
from agui_check.protocol.lanes import Lanes
from agui_check.protocol.ledger import Ledger
from agui_check.protocol.messages import name_of, report_clash, report_restreamed
from agui_check.results.cursor import Place
from agui_check.results.findings import is_last_word
from agui_check.rules import conversation, subagent, text, toolcall
from agui_check.rules.editions import is_before
from agui_check.rules.rule import silent
from agui_check.schema import events

_MERGES = silent("the two calls merge into one")


class ToolCalls(Subject):
    def __init__(self, context: Context, lanes: Lanes, texts: Tracker, ledger: Ledger) -> None:
        self._ledger = ledger
        self.tracker = Tracker(CALL, context, lanes, context.run.call_owners, self)
        self.answered: set[str] = set()  # by a TOOL_CALL_RESULT of this run
        self._context = context
        self._lanes = lanes
        self._texts = texts
        # A verdict on arguments waits for the result or the run's end, as more may still come.
        self._unparsed: dict[str, tuple[str, Place, Place, str | None]] = {}
        # With no request, results that open a run may answer the last turn, if the run goes on.
        self._opening_results: list[tuple[str, Place]] = []

    def opened(self, item: Item, earlier: Item | None) -> None:
        context = self._context
        name, parent = item.traits or (UNSET, UNSET)
        held = context.thread.calls.get(item.id)
        if parent is not UNSET:
            self._check_parent(item, parent, is_new=held is None)
        if held is None:
            context.thread.calls[item.id] = HeldCall(name, parent, item.owner, item.place)
        elif item.traits:
            self._reopened(item, earlier, held)
        if earlier:
            item.parts = earlier.parts
            self.resumed(item)
        elif item.traits:
            item.parts = []

    def resumed(self, item: Item) -> None:
        self._unparsed.pop(item.id, None)

    def closed(self, item: Item) -> None:
        if item.parts is None:
            return
        context = self._context
        arguments = "".join(item.parts)
        item.parts[:] = (arguments,)
        sent = context.thread.sent_arguments.get(item.id)
        if sent is not None and _same_arguments(sent, arguments):
            report_restreamed(context, self.tracker.describe(item.id), item)
        elif not _parse(arguments) and not (sent and _parse(sent + arguments)):
            cursor = context.cursor
            self._unparsed[item.id] = arguments, cursor.mark(), item.place, cursor.event_type()

    def result(self, event: events.ToolCallResult) -> None:
        context, call_id = self._context, event.id
        thread, request, message_id = context.thread, context.request, event.message_id
        if event.owner not in self._lanes.settled:
            self._lanes.attend(event)
        context.run.has_output = True
        if call_id in self._unparsed:
            self._report_arguments(call_id)
        here = context.cursor.mark()
        held = thread.messages.get(message_id)
        restated = False
        if held is None:
            result = HeldMessage("tool", event.owner, here, UNSET, call_id)
            thread.messages[message_id] = result
            context.run.message_owners[message_id] = event.owner
            if message_id in thread.calls:
                self._check_holder(message_id)
        elif held.answers != call_id:
            report_clash(context, message_id, held, "tool")
        elif restated := thread.sent_texts.get(message_id) == event.content:
            report_restreamed(context, f"tool message {quote(message_id)}")
        if held or message_id in self._texts.latest:
            self._texts.reassign({message_id: event.owner})
        call = thread.calls.get(call_id)
        if call is None:
            self._ledger.settle(conversation.ORPHAN_RESULT, call_id)
            if request.known or self._texts.latest or self.tracker.latest:
                self._report_unknown(call_id, here)
            else:
                self._opening_results.append((call_id, here))
            call = thread.calls[call_id] = HeldCall(UNSET, UNSET, event.owner, None)
        elif not restated and (
            call.answered or request.frontend_tools or self.tracker.explicit or self.tracker.chunked
        ):
            self._check_answer(call_id, call)
        if call_id in request.undecided_calls and not call.answered:
            message = f"tool call {quote(call_id)} gets a result, but its interrupt has no answer"
            context.report(toolcall.UNAPPROVED_RESULT, message, "/toolCallId")
        if call.name not in request.frontend_tools:
            context.features.add("backend-tool-rendering")
        call.answered = True
        call.answer, call.answer_dropped = here, False
        self.answered.add(call_id)

    def unanswered(self) -> list[str]:
        """The calls that this run started and did not answer."""
        started = self.tracker.latest
        return [id for id in started if id not in self.answered and not id.startswith("\0")]

    def is_frontend(self, call_id: str) -> bool:
        """Whether this run made the call, to one of the application's tools."""
        call = self._context.thread.calls.get(call_id)
        made_here = call is not None and call_id in self.tracker.latest
        return made_here and call is not None and call.name in self._context.request.frontend_tools

    def is_backend(self, call_id: str) -> bool:
        """Whether this run made the call, to a tool that is not the application's."""
        return call_id in self.tracker.latest and not self.is_frontend(call_id)

    def settle(self, *, stopped: bool = False, cancelled: bool = False) -> None:
        """Report what had to wait for the run's end. A run that is `stopped` never got there."""
        if not (self._unparsed or self._opening_results):
            return
        for call_id in list(self._unparsed):
            self._report_arguments(call_id, may_be_cut=cancelled)
        for call_id, place in self._opening_results:
            goes_on = bool(stopped or self._texts.latest or self.tracker.latest)
            self._report_unknown(call_id, place, is_resume=goes_on)
        self._opening_results.clear()

    def _check_answer(self, call_id: str, call: HeldCall) -> None:
        report = self._context.report
        if self._context.request.frontend_tools and self.is_frontend(call_id) and not call.answered:
            message = f"{quote(call.name)} is the application's tool, yet the producer answers it"
            related = call.place, "called here"
            self._context.report_by_tools(
                toolcall.FRONTEND_ANSWERED, message, "/toolCallId", related=related
            )
        item = self.tracker.explicit.get(call_id) or self.tracker.chunked.get(call_id)
        if item and not item.excused:
            message = f"tool call {quote(call_id)} gets its result while it is still open"
            related = item.place, "started here"
            report(toolcall.RESULT_BEFORE_END, message, "/toolCallId", related=related)
        if call.answered:
            self._ledger.settle(conversation.REPEATED, call_id)
            where = "" if call.answer else " in the request"
            message = f"tool call {quote(call_id)} already has a result{where}"
            related = call.answer, "answered here"
            report(toolcall.ANSWERED_TWICE, message, "/toolCallId", related=related)

    def _check_holder(self, message_id: str) -> None:
        call = self._context.thread.calls[message_id]
        if call.parent is UNSET and call.place:
            self._context.report(
                text.ID_CLASH,
                f"the result takes the id {quote(message_id)}, which the client has given to the "
                "message that holds that call, since the call names no parent",
                "/messageId",
                cause="call",
                related=(call.place, "called here"),
                help="give the result a messageId of its own",
            )

    def _report_unknown(self, call_id: str, at: Place, *, is_resume: bool = False) -> None:
        context = self._context
        is_strict = is_before(context.findings.edition, "1.0") and not is_resume
        searched = "the stream or the request" if context.request.known else "the stream"
        context.report(
            toolcall.RESULT_UNKNOWN_CALL,
            f"the result answers tool call {quote(call_id)}, which is not in {searched}",
            "/toolCallId",
            help="stream the call before its result" if context.request.known else None,
            severity=None if context.request.known or is_strict else "info",
            at=at,
            event_type="TOOL_CALL_RESULT",
        )

    def _report_arguments(self, call_id: str, *, may_be_cut: bool = False) -> None:
        arguments, ended, started, event_type = self._unparsed.pop(call_id)
        found = diagnose(arguments)
        if may_be_cut and found.cause == "cut-off":
            return
        several = "send each call's arguments under its own toolCallId"
        self._context.report(
            toolcall.ARGS_NOT_JSON,
            f"the arguments of tool call {quote(call_id)} are not valid JSON "
            f"({found.reason}): {quote(arguments)}",
            cause=found.cause,
            about=self._context.thread.tool_of(call_id),
            related=(started, "started here"),
            help=several if found.cause == "several" else found.help,
            at=ended,
            event_type=event_type,
        )

    def _check_parent(self, item: Item, parent_id: str, *, is_new: bool) -> None:
        context = self._context
        parent = context.thread.messages.get(parent_id)
        # The official client knows the owners of this run's messages only.
        enforced = context.run.message_owners.get(parent_id)
        owner = enforced if enforced is not None else parent.owner if parent else item.lane
        if item.lane is UNSET and item.id not in context.run.call_owners:
            item.owner = UNSET if enforced is None else enforced
        claimed = item.owner if item.lane is UNSET else item.lane
        related = parent.place if parent else None, "the parent message"
        if claimed != owner and (enforced is not None or item.lane is not UNSET):
            context.report(
                subagent.CALL_OWNER_DIFFERS,
                f"tool call {quote(item.id)} belongs to {name_owner(claimed)}, but its parent "
                f"message {quote(parent_id)} to {name_owner(owner)}",
                "/subagentRunId",
                related=related,
                client=None if enforced is not None else silent("the call goes to the wrong agent"),
            )
        if parent is None:
            context.thread.messages[parent_id] = HeldMessage(
                "assistant", claimed, item.place, implied=True
            )
            message = f"parent message {quote(parent_id)} has not been seen"
            context.report(toolcall.UNKNOWN_PARENT, message, "/parentMessageId")
        elif parent.role != "assistant" and is_new:
            message = f"parent message {quote(parent_id)} is {name_of(parent.role)}"
            context.report(
                toolcall.PARENT_NOT_ASSISTANT, message, "/parentMessageId", related=related
            )

    def _reopened(self, item: Item, earlier: Item | None, held: HeldCall) -> None:
        report = self._context.report
        subject = self.tracker.describe(item.id)
        related = held.place, "first started here"
        if earlier and is_before(self._context.findings.edition, "1.0"):
            message = f"{subject} was ended earlier in this run, and is started again"
            report(toolcall.DUPLICATE_ID, message, "/toolCallId", related=related, client=_MERGES)
        name, parent = item.traits or (UNSET, UNSET)
        if held.name is UNSET:
            held.name = name
            return
        stated_owner = UNSET if item.misattributed else item.lane
        for field, now, was in (
            ("toolCallName", name, held.name),
            ("parentMessageId", parent, held.parent),
            ("subagentRunId", stated_owner, held.owner),
        ):
            if now not in (UNSET, was):
                tally = report(
                    toolcall.REOPENED_DIFFERENTLY,
                    f"{subject} is reopened with {field} {quote(now)}; "
                    f"at first it had {'none' if was is UNSET else quote(was)}",
                    f"/{field}",
                    related=related,
                    client=None if field == "toolCallName" else _MERGES,
                )
                if is_last_word(tally):
                    return


def _parse(arguments: str) -> bool:
    try:
        return not arguments or is_json(arguments) or arguments.isspace()
    except RecursionError:  # to the protocol they are only text, so the check goes on
        return True


def _same_arguments(first: str, second: str) -> bool:
    try:
        return first == second or bool(loads(first) == loads(second))
    except (ValueError, RecursionError):
        return False
