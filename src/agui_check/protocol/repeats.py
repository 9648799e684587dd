"""Streamed text that says the same thing twice, or comes as one message for each token."""

from itertools import pairwise

from agui_check.base.untrusted import quote
from agui_check.protocol.context import Context, HeldMessage
from agui_check.protocol.items import Item
from agui_check.protocol.ledger import Ledger
from agui_check.rules import conversation as rules
from agui_check.rules.draft import DraftFinding
from agui_check.rules.rule import Severity

TELLING_LENGTH = 16  # a shorter text may well be said twice on purpose
_TOKEN_LENGTH, _TOKENS_IN_A_ROW = 16, 5


def fingerprint(text: str) -> int:
    """It is 0 for no text."""
    return hash(text.strip())


class Repeats:
    def __init__(self, context: Context, ledger: Ledger) -> None:
        self.question: tuple[str, int] | None = None  # the user message that ends the request
        self.answers: dict[int, str] = {}  # the request's long assistant texts
        self._context = context
        self._ledger = ledger
        self._said: dict[int, tuple[str, int]] = {}  # in this run: an id, and the calls made so far
        self._last_id = ""
        self._tokens = self._calls_before = 0

    def end_run(self) -> None:
        self.question, self._tokens = None, 0
        self._said.clear()
        self.answers.clear()

    def closed(self, item: Item, parts: list[str], text: str, held: HeldMessage) -> None:
        if len(parts) > 1 and (found := _inner_repeat(parts, text)):
            cause, words, severity = found
            self._report(item, f"{words} in {item.tracker.describe(item.id)}", cause, severity)
            held.said = 0  # a snapshot that differs puts it right
        said = held.said
        if held.role == "assistant" and said:
            calls = len(self._context.thread.calls)
            if said in self._said or said in self.answers:
                self._check_again(item, text, held, calls)
            if len(text) <= _TOKEN_LENGTH and len(parts) == 1 and " " not in text.strip():
                self._count_token(calls)
            elif self._tokens:
                self._tokens = 0
            self._said[said], self._last_id = (item.id, calls), item.id
        elif held.role == "user" and self.question and self.question[1] == said:
            first = self.question[0]
            # A subagent may be handed the question word for word.
            if first != item.id and first in self._context.thread.messages and not held.owner:
                self._ledger.settle(rules.REPEATED, said)
                words = f"the user's message {quote(first)} again, as {quote(item.id)}"
                self._report(item, words, "user-message", None)

    def _check_again(self, item: Item, text: str, held: HeldMessage, calls: int) -> None:
        first, calls_then = self._said.get(held.said) or (self.answers[held.said], -1)
        earlier = self._context.thread.messages.get(first)
        if not earlier or first == item.id or len(text) <= TELLING_LENGTH:
            return
        same_speaker = (earlier.owner, earlier.name) == (held.owner, held.name)
        if same_speaker and self._ledger.settle(rules.REPEATED, held.said):
            # After a call or in another step, the model may have come to the same answer.
            at_once = first == self._last_id and calls == calls_then and not self._context.is_replay
            at_once &= self._context.run.last_step < (earlier.place or 0)
            words = f"the text of message {quote(first)} again, as {quote(item.id)}"
            self._report(item, words, "message", None if at_once else "info")

    def _count_token(self, calls: int) -> None:
        self._tokens = self._tokens + 1 if calls == self._calls_before else 1
        self._calls_before = calls
        if self._tokens == _TOKENS_IN_A_ROW:
            message = f"the backend sends {_TOKENS_IN_A_ROW} messages in a row of one token each"
            self._ledger.report(DraftFinding(rules.MESSAGE_PER_TOKEN, message), None)

    def _report(self, item: Item, words: str, cause: str, severity: Severity | None) -> None:
        self._context.report(
            rules.REPEATED,
            f"the backend streams {words}",
            cause=cause,
            about="",
            severity=severity,
            related=(item.place, "started here"),
        )


def _inner_repeat(parts: list[str], text: str) -> tuple[str, str, Severity | None] | None:
    """A cause, its words and a lesser severity, if a message's deltas repeat each other."""
    if parts[1].startswith(parts[0]) and len(parts) > 2:
        filled = list(filter(None, parts))
        if len(set(filled)) > 2 and len(set(text)) > 4:
            if filled[::2] == filled[1::2]:
                return "each-delta", "each delta twice", None
            if all(later.startswith(earlier) for earlier, later in pairwise(filled)):
                severity: Severity | None = "info" if len(filled[-1]) < 8 else None
                return "cumulative", "all the text so far with each delta", severity
    opening = text[:TELLING_LENGTH]
    again = text.find(opening, TELLING_LENGTH)
    if again < 0:
        last = parts[-1]
        is_echo = len(text) == 2 * len(last) > 6 and text == last * 2 and last == last.strip()
        return ("whole-text", "a short text twice", "info") if is_echo else None
    if text.endswith(text[: len(text) // 2]) and not len(text) % 2:
        again = len(text) // 2
    first = text[:again]
    if not text.startswith(first, again) or text.startswith(first, 2 * again):
        return None
    if (first * 2).find(first, 1) < again:  # a pattern, such as a rule or a row of a table
        return None
    in_one_delta = parts[0] != first and first in parts
    is_refrain = not in_one_delta and (first[-1].isspace() or len(text) > 2 * again)
    return "whole-text", "the whole text a second time", "info" if is_refrain else None
