"""Whole lists of messages: the request's, and MESSAGES_SNAPSHOT."""

from collections.abc import Callable
from itertools import islice

from msgspec import UNSET

from agui_check.base.untrusted import quote
from agui_check.protocol.activities import Activities
from agui_check.protocol.context import Context, HeldCall, HeldMessage
from agui_check.protocol.conversation import Change, Conversation
from agui_check.protocol.items import Tracker
from agui_check.protocol.lanes import Lanes
from agui_check.protocol.toolcalls import ToolCalls
from agui_check.results.cursor import Place
from agui_check.results.findings import is_last_word
from agui_check.rules import state, text, toolcall
from agui_check.schema import events
from agui_check.schema.events import type_of
from agui_check.schema.messages import (
    ActivityMessage,
    AssistantMessage,
    Message,
    ReasoningMessage,
    RunAgentInput,
    ToolMessage,
)
from agui_check.schema.values import Tag

Owners = tuple[dict[str, Tag], dict[str, Tag], dict[str, Tag]]  # of texts, thoughts and calls

_CLIENT_ONLY_ROLES = frozenset({"activity", "reasoning"})
_ROLES = {kind: type_of(kind) for kind in Message.__args__}


def roles_spared_by(snapshot: list[Message]) -> frozenset[str]:
    """A client keeps its messages of these roles, since the snapshot lists none of them."""
    return _CLIENT_ONLY_ROLES.difference(map(_ROLES.get, set(map(type, snapshot))))


class History:
    def __init__(
        self,
        context: Context,
        lanes: Lanes,
        texts: Tracker,
        reasoning: Callable[[], list[Tracker]],
        calls: ToolCalls,
        activities: Activities,
        conversation: Conversation,
    ) -> None:
        self._conversation = conversation
        self._context = context
        self._lanes = lanes
        self._texts = texts
        self._reasoning = reasoning
        self._calls = calls
        self._activities = activities
        # How the last snapshot left the held messages, so that the next need not look at them all.
        self._listed: set[str] = set()
        self._ids: list[str] = []
        self._owners: Owners | None = None
        self._spared: dict[str, set[str]] = {}  # by role
        self._held_count = 0

    def take_request(self, request: RunAgentInput, place: Place | None = None) -> None:
        context = self._context
        if not (context.request.was_known or context.thread.messages):
            self._activities.has_unseen_turns = any(
                isinstance(message, AssistantMessage) for message in request.messages
            )
        context.request.known = context.request.was_known = True
        context.request.frontend_tools = {tool.name for tool in request.tools or ()}
        self._conversation.take_request(request, echoed=place is not None)
        for message in request.messages:
            if message.id not in context.thread.messages:
                self._hold(message, place)
            context.thread.sent_texts[message.id] = message.content
            if isinstance(message, AssistantMessage):
                for call in message.tool_calls or ():
                    context.thread.sent_arguments[call.id] = call.function.arguments
            elif isinstance(message, ToolMessage) and message.tool_call_id in context.thread.calls:
                context.thread.calls[message.tool_call_id].answered = True

    def take_owners(self, messages: list[Message], known: Owners | None = None) -> Owners:
        """`known` are those of the messages that stand before these."""
        texts, thoughts, calls = owners = known or ({}, {}, {})
        for message in messages:
            kind = type(message)
            if kind is ActivityMessage:
                self._activities.owners[message.id] = message.owner
            elif kind is ReasoningMessage:
                thoughts[message.id] = message.owner
            else:
                texts[message.id] = message.owner
                if type(message) is AssistantMessage and message.tool_calls:
                    calls |= {call.id: message.owner for call in message.tool_calls}
        self._texts.reassign(texts)
        if calls:
            self._calls.tracker.reassign(calls)
        for tracker in self._reasoning() if thoughts else ():
            tracker.reassign(thoughts)
        return owners

    def snapshot(self, event: events.MessagesSnapshot) -> None:
        context, messages = self._context, event.messages
        if self._lanes.streams:
            self._lanes.close_all(event)
        context.run.has_output = True
        ids = [message.id for message in messages]
        listed = set(ids)
        if len(listed) < len(messages):
            self._report_duplicates(messages)
        gone = self._drop_omitted(listed, messages)
        if context.thread.encrypted:
            self._keep_spared_values(listed)
        here = context.cursor.mark()
        find = context.thread.messages.get
        changes: list[Change] = [
            (position, message, held)
            for position, message in enumerate(messages)
            if (held := find(message.id)) is None or held.listed_as != message
        ]
        if context.thread.calls:
            self._conversation.check_calls(changes)
        for position, message, _ in changes:
            if context.request.frontend_tools and type(message) is ToolMessage:
                self._check_fabricated(message, position)
            self._hold(message, here)
        same = len(self._ids) if ids[: len(self._ids)] == self._ids else 0
        if changes and changes[0][0] < same:
            same = 0
        self._owners = self.take_owners(messages[same:], self._owners if same else None)
        self._ids = ids
        self._listed, self._held_count = listed, len(context.thread.messages)
        if len(listed) == len(messages):  # or else it is unclear which message is which
            self._conversation.take_snapshot(messages, ids, same, changes, gone)

    def forget(self) -> None:
        self._held_count = 0
        self._ids = []
        self._listed.clear()
        self._spared.clear()

    def _hold(self, message: Message, place: Place | None) -> None:
        context, owner = self._context, message.owner
        if type(message) is ActivityMessage:
            context.thread.messages[message.id] = HeldMessage("activity", owner, place)
            self._activities.hold(message.id, message.content, owner, place)
            return
        held = HeldMessage(_ROLES[type(message)], owner, place, getattr(message, "name", UNSET))
        held.listed_as = message
        context.thread.messages[message.id] = held
        if self._activities.held:
            self._activities.held.pop(message.id, None)
        if type(message) is AssistantMessage:
            for call in message.tool_calls or ():
                if known := context.thread.calls.get(call.id):
                    known.name, known.parent, known.owner = call.function.name, message.id, owner
                else:
                    context.thread.calls[call.id] = HeldCall(
                        call.function.name, message.id, owner, place
                    )
        elif type(message) is ToolMessage:
            held.answers = message.tool_call_id
            if answered := context.thread.calls.get(held.answers):
                answered.answer_dropped = False
            if answered and answered.place:
                answered.has_listed_result = True
                if not answered.answered and self._calls.is_backend(held.answers):
                    context.features.add("backend-tool-rendering")

    def _keep_spared_values(self, listed: set[str]) -> None:
        thread = self._context.thread
        thread.encrypted = {
            (subtype, id): value
            for (subtype, id), value in thread.encrypted.items()
            if subtype == "message" and id in thread.messages and id not in listed
        }

    def _report_duplicates(self, messages: list[Message]) -> None:
        seen = set()
        for position, message in enumerate(messages):
            if message.id in seen:
                problem = f"the snapshot has two messages with the id {quote(message.id)}"
                self._context.report(
                    text.ID_CLASH, problem, f"/messages/{position}/id", about=_ROLES[type(message)]
                )
            seen.add(message.id)

    def _check_fabricated(self, message: ToolMessage, position: int) -> None:
        call_id = message.tool_call_id
        call = self._context.thread.calls.get(call_id)
        if call and not call.answered and self._calls.is_frontend(call_id):
            call.answered, call.answer = True, self._context.cursor.mark()
            self._context.report_by_tools(
                toolcall.FRONTEND_ANSWERED,
                f"{quote(call.name)} is the application's tool, yet the snapshot answers it",
                f"/messages/{position}",
                about=call.name or "",
                related=(call.place, "called here"),
            )

    def _drop_omitted(self, listed: set[str], messages: list[Message]) -> list[HeldMessage]:
        thread = self._context.thread
        held = thread.messages
        unsettled = {*self._listed, *islice(reversed(held), len(held) - self._held_count)}
        if not self._spared and unsettled <= listed:
            return []
        spared_roles = roles_spared_by(messages)
        for role in self._spared.keys() - spared_roles if self._spared else ():
            unsettled |= self._spared.pop(role)
        gone = []
        for message_id in unsettled - listed:
            if (role := held[message_id].role) in spared_roles:
                self._spared.setdefault(role, set()).add(message_id)
            else:
                gone.append(message_id)
        for ids in self._spared.values():
            ids -= listed
        shown = [id for id in gone if not held[id].implied and not id.startswith("\0")]
        while shown:
            _, first = min([(held[id].place or 0, id) for id in shown])
            if self._report_dropped(first, len(shown) - 1, messages):
                break
            shown = [id for id in shown if held[id].role != held[first].role]
        for message_id in gone:
            self._activities.held.pop(message_id, None)
            thread.sent_texts.pop(message_id, None)
            if call := thread.calls.get(held[message_id].answers or ""):
                call.answer_dropped = True
        return [held.pop(message_id) for message_id in gone]

    def _report_dropped(self, message_id: str, others: int, messages: list[Message]) -> bool:
        """Whether the finding stands for the others too."""
        held = self._context.thread.messages
        role = held[message_id].role
        problem = f"the snapshot drops {role} message {quote(message_id)}"
        if others:
            problem += f" and {others} more"
        arrivals = [m.id for m in messages if m.id not in held and _ROLES[type(m)] == role]
        if arrivals:
            problem += f"; it probably comes back under the new id {quote(arrivals[-1])}"
        related = held[message_id].place, "sent here"
        rule, report = state.SNAPSHOT_DROPS_MESSAGE, self._context.report
        return is_last_word(report(rule, problem, "/messages", about=role, related=related))
