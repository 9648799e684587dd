"""The thread's list of messages: what an id stands for, and what may be said again."""

from msgspec import UNSET

from agui_check.base.untrusted import quote
from agui_check.protocol.context import Context, HeldMessage, name_owner
from agui_check.protocol.families import TEXT
from agui_check.protocol.items import Item, Subject
from agui_check.protocol.repeats import Repeats, fingerprint
from agui_check.results.findings import is_last_word
from agui_check.rules import subagent, text
from agui_check.rules.rule import silent, warns

_KINDS = {"reasoning": "a reasoning message", "tool": "a tool result", "activity": "an activity"}


def kind_of(role: str) -> str:
    return _KINDS.get(role, "a text message")


def name_of(role: str) -> str:
    """An assistant's message may hold calls and no text."""
    return "an assistant message" if role == "assistant" else _KINDS.get(role, f"a {role} message")


def report_clash(context: Context, message_id: str, held: HeldMessage, role: str) -> None:
    again = "another" if held.role == role else name_of(role)
    context.report(
        text.ID_CLASH,
        f"messageId {quote(message_id)} already names {name_of(held.role)}, and now {again}",
        "/messageId",
        cause=held.role,
        related=(held.place, "first used here"),
        client=warns("drops the text") if held.role == "activity" and role != "tool" else None,
    )


def report_restreamed(context: Context, description: str, item: Item | None = None) -> None:
    context.report(
        text.HISTORY_RESTREAMED,
        f"{description} came in the request, and is sent again unchanged",
        about=(item and context.thread.tool_of(item.id)) or "",
        related=(item.place if item else None, "started again here"),
    )


class StreamedMessages(Subject):
    """The rules for text and reasoning messages, beyond opening and closing."""

    def __init__(self, context: Context, repeats: Repeats) -> None:
        self._context = context
        self._repeats = repeats

    def opened(self, item: Item, earlier: Item | None) -> None:
        context = self._context
        role, name = "reasoning", UNSET
        if item.tracker.family is TEXT:
            role, name = item.traits or (UNSET, UNSET)
            role = role or "assistant"
        held = context.thread.messages.get(item.id)
        if held is None or (held.implied and role == held.role):
            if held and held.owner not in (UNSET, item.owner):
                context.report(
                    subagent.CALL_OWNER_DIFFERS,
                    f"message {quote(item.id)} belongs to {name_owner(item.owner)}, but a tool "
                    f"call that names it as its parent to {name_owner(held.owner)}",
                    "/subagentRunId",
                    related=(held.place, "that call started here"),
                    client=silent("the text goes to the wrong agent"),
                )
            context.thread.messages[item.id] = HeldMessage(role, item.owner, item.place, name)
            item.parts = []
            return
        held.said = 0
        if item.traits is None:
            return
        if kind_of(held.role) != kind_of(role):
            if not earlier:
                report_clash(context, item.id, held, role)
        else:
            self._reopened(item, earlier, held, HeldMessage(role, item.lane, None, name))

    def closed(self, item: Item) -> None:
        parts, item.parts = item.parts, None
        if not parts:
            return
        streamed, thread = "".join(parts), self._context.thread
        held = thread.messages.get(item.id)
        if held and held.place == item.place:
            held.said = fingerprint(streamed)
            self._repeats.closed(item, parts, streamed, held)
        elif streamed and streamed == thread.sent_texts.get(item.id):
            report_restreamed(self._context, item.tracker.describe(item.id), item)

    def _reopened(
        self, item: Item, earlier: Item | None, held: HeldMessage, stated: HeldMessage
    ) -> None:
        context = self._context
        subject = item.tracker.describe(item.id)
        related = held.place, "first started here"
        if item.id in context.thread.sent_texts:
            item.parts = []
        if earlier and item.tracker.family is TEXT:
            message = f"{subject} was ended earlier in this run, and is started again"
            context.report(text.REOPENED, message, "/messageId", related=related)
        changes: list[tuple[str, str, object]] = []
        if stated.role != held.role:
            changes.append(("role", quote(held.role), stated.role))
        if stated.name not in (UNSET, held.name):
            changes.append(("name", quote(held.name) if held.name else "none", stated.name))
        if stated.owner not in (UNSET, held.owner) and not item.misattributed:
            changes.append(("subagentRunId", name_owner(held.owner), stated.owner))
        for field, was, now in changes:
            message = f"{subject} is reopened with {field} {quote(now)}; at first it had {was}"
            tally = context.report(text.REOPENED_DIFFERENTLY, message, f"/{field}", related=related)
            if is_last_word(tally):
                return
