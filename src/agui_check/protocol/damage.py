"""What a snapshot's version of a message has lost, against the one that the client holds."""

from collections import Counter

from agui_check.base.jsontext import loads
from agui_check.base.untrusted import quote
from agui_check.protocol.context import HeldMessage
from agui_check.protocol.pairing import said_in, words_of
from agui_check.rules.conversation import DAMAGED
from agui_check.rules.draft import DraftFinding
from agui_check.rules.rule import Severity
from agui_check.schema.events import type_of
from agui_check.schema.messages import FunctionCall, MediaPart, Message, ToolMessage

Damage = tuple[str, str, Severity | None]  # a cause, its words, and a lesser severity


def damage_to(held: HeldMessage, message: Message) -> Damage | None:
    role, before = type_of(type(message)), held.listed_as
    if role != held.role:
        is_harmless = held.implied or {role, held.role} == {"system", "developer"}
        return None if is_harmless else ("role", f"turns it into a {role} message", None)
    has_parts = before and isinstance(before.content, list)
    if before and has_parts and (lost := media_of(before) - media_of(message)):
        return "part", f"loses its {next(iter(lost))} part", None
    if isinstance(before, ToolMessage) and isinstance(message, ToolMessage):
        return ("error", "loses its error", None) if before.error and not message.error else None
    if role == "user" and before:
        is_same = "".join(words_of(before).split()) == "".join(words_of(message).split())
        return None if is_same else ("user", f"makes its text {quote(words_of(message))}", None)
    said = held.said or (before and said_in(before))
    if role == "assistant" and said and said != said_in(message):
        if before and words_of(message).startswith(words_of(before)) and not held.said:
            return None  # it was listed while it was still growing
        if said_in(message):
            return "reworded", "rewords its text", "info"
        return "text", "loses its text", None
    return None


def damage_to_call(name: str, arguments: str | None, now: FunctionCall) -> Damage | None:
    """A user may edit a call before approving it, so other arguments are only info."""
    if name and name != now.name:
        return "name", f"renames it to {quote(now.name)}", "info" if now.name else None
    if not arguments or arguments == now.arguments:
        return None
    before, after = parse_arguments(arguments), parse_arguments(now.arguments)
    if not before or not isinstance(before, dict) or before == after:
        return None
    is_edit = bool(after) and isinstance(after, dict)
    return "arguments", f"makes its arguments {quote(now.arguments)}", "info" if is_edit else None


def finding_of(damage: Damage, noun: str, id: str) -> DraftFinding:
    cause, words, severity = damage
    message = f"restates {noun} {quote(id)} and {words}"
    return DraftFinding(DAMAGED, message, cause=cause, severity=severity)


def parse_arguments(arguments: str) -> object:
    try:
        return loads(arguments or "{}")
    except (ValueError, RecursionError):
        return arguments


def media_of(message: Message) -> Counter[str]:
    parts = message.content if isinstance(message.content, list) else ()
    # An attachment may come twice, in its retired form and in the new one.
    media = ((type_of(type(p)), p.source.value) for p in parts if isinstance(p, MediaPart))
    return Counter(kind for kind, value in dict.fromkeys(media) if value)
