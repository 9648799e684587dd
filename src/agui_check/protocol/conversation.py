"""The conversation across requests, runs and snapshots: whose fault a flaw is, and if it is one."""

from collections.abc import Iterable
from itertools import islice, pairwise

from msgspec import UNSET

from agui_check.base.untrusted import quote
from agui_check.protocol.context import Context, HeldMessage
from agui_check.protocol.damage import (
    Damage,
    damage_to,
    damage_to_call,
    finding_of,
    parse_arguments,
)
from agui_check.protocol.last_turn import LastTurn
from agui_check.protocol.ledger import Ledger
from agui_check.protocol.pairing import Flaw, calls_in, flaws_in, last_question, said_in
from agui_check.protocol.repeats import Repeats
from agui_check.protocol.toolcalls import ToolCalls
from agui_check.rules import conversation as rules
from agui_check.rules import payload, request
from agui_check.rules.draft import DraftFinding
from agui_check.rules.rule import Severity
from agui_check.schema import events
from agui_check.schema.messages import (
    AssistantMessage,
    Message,
    RunAgentInput,
    ToolCall,
    ToolMessage,
    UserMessage,
)
from agui_check.schema.values import LOST_ID

# A snapshot's message that is new or differs: its position, and what the client held for it.
Change = tuple[int, Message, HeldMessage | None]

_SNAPSHOT, _REQUEST, _ECHO = "the backend's snapshot", "the client's request", "the run's input"
_MALFORMED = {payload.SCHEMA_VIOLATION.id, payload.RETIRED_SHAPE.id, request.MALFORMED.id}
_MOST_AWAITED = 16


class Conversation:
    def __init__(
        self, context: Context, ledger: Ledger, repeats: Repeats, calls: ToolCalls
    ) -> None:
        self.results: dict[str, bool] = {}  # whether the last exchange answered each of its calls
        self.last_turn: LastTurn | None = None
        self.snapshot: list[Message] = []
        self._context = context
        self._ledger = ledger
        self._repeats = repeats
        self._calls = calls
        self._request: RunAgentInput | None = None  # while its own run lasts
        self._awaited: dict[str, tuple[str, str]] = {}  # calls that a run paused on
        self._ids: list[str] = []
        self._call_count = 0

    def forget(self) -> None:
        self.snapshot, self._ids, self._call_count = [], [], 0
        self._awaited.clear()
        self._ledger.forget()

    def take_request(self, request: RunAgentInput, *, echoed: bool) -> None:
        """Called before the thread holds its messages."""
        messages = request.messages
        if self._context.is_replay or not messages:
            return
        self._request = request
        if isinstance(messages[-1], UserMessage):
            self._repeats.question = messages[-1].id, said_in(messages[-1])
        if len(messages) > 1:
            for message in messages[last_question(messages) + 1 :]:
                if isinstance(message, ToolMessage) and not self.results.get(message.tool_call_id):
                    self._ledger.revive(rules.RESULT_MISSING, message.tool_call_id)
            self._repeats.answers = {
                said_in(m): m.id for m in messages if type(m) is AssistantMessage and m.content
            }
            self._judge(messages, 0, _ECHO if echoed else _REQUEST)
        if self.last_turn and not echoed:
            for position, draft, subject in self.last_turn.compare(messages):
                self._report(draft, subject, position, _REQUEST)

    def take_snapshot(
        self,
        messages: list[Message],
        ids: list[str],
        same: int,
        changes: list[Change],
        gone: list[HeldMessage],
    ) -> None:
        """Called once the thread holds it, and `same` messages at its start are as they were."""
        start = 0 if same and any(held.role == "tool" for held in gone) else same
        self.snapshot, self._ids = messages, ids
        self._check_changes(changes)
        if self._context.thread.calls:
            self._check_lost_calls(changes, gone)
        self._check_order(changes)
        if self._request:
            self._check_copies(changes, self._request)
        self._judge(messages, start and max(last_question(messages, start), 0), _SNAPSHOT)

    def check_calls(self, changes: list[Change]) -> None:
        """Compare a snapshot's calls with the client's, before the thread holds them."""
        thread, streamed = self._context.thread, self._calls.tracker
        for position, message, _ in changes:
            for call in calls_in(message):
                if self._ledger.doubts:
                    self._ledger.clear(rules.DAMAGED, call.id)
                held = thread.calls.get(call.id)
                if not held or call.id in streamed.explicit or held.parent != message.id:
                    continue
                item = streamed.latest.get(call.id)
                arguments = (
                    "".join(item.parts or ()) if item else thread.sent_arguments.get(call.id)
                )
                if damage := damage_to_call(held.name or "", arguments, call.function):
                    self._report_damage("tool call", call.id, position, damage)

    def end_run(self, event: events.RunFinished | None) -> None:
        """`event` is None for a run that failed or was cut off."""
        ledger, started = self._ledger, self._calls.tracker.latest
        if started or self._awaited:
            self._end_calls(event)
        if not self._calls.answered.issubset(started):
            for call_id in self._calls.answered:
                ledger.revive(rules.RESULT_MISSING, call_id)
        # A run that may be a replayed one leaves its doubts to the next.
        if ledger.doubts and self._context.request.if_last_run is None:
            self.settle_doubts()
        self._repeats.end_run()
        self._request = None

    def settle_doubts(self) -> None:
        ledger = self._ledger
        if ledger.doubts:
            for call_id in ledger.doubted(rules.RESULT_MISSING):
                call = self._context.thread.calls.get(str(call_id))
                if call and not call.answer_dropped:
                    ledger.clear(rules.RESULT_MISSING, call_id)
            ledger.report_doubts()

    def excuse_open_calls(self) -> None:
        for call_id in self._calls.unanswered():
            self._ledger.settle(rules.RESULT_MISSING, call_id)

    def _end_calls(self, event: events.RunFinished | None) -> None:
        outcome = event and event.outcome
        started = self._calls.tracker.latest
        is_paused = isinstance(outcome, events.Interrupted)
        may_repeat = len(started) > 1 and len(started) > len(
            {item.parts[0] for item in started.values() if item.parts}
        )
        if is_paused or self._awaited or may_repeat:
            self._compare_calls(is_paused=is_paused)
        if event is None or is_paused or isinstance(outcome, events.Cancelled):
            self.excuse_open_calls()
        elif outcome:
            for call_id in getattr(outcome, "pending_tool_call_ids", None) or ():
                self._ledger.settle(rules.RESULT_MISSING, call_id)

    def _compare_calls(self, *, is_paused: bool) -> None:
        calls = self._context.thread.calls
        awaited = [(id, *call) for id, call in self._awaited.items() if id in calls]
        awaited = [call for call in awaited[-_MOST_AWAITED:] if not calls[call[0]].has_result]
        self._awaited = {}
        made: dict[object, str] = {}
        for call_id, item in self._calls.tracker.latest.items():
            if item.parts is None or not item.traits:
                continue
            name, arguments = item.traits[0] or "", "".join(item.parts)
            for first, *call in awaited:
                if first != call_id and call[0] == name and _same(call[1], arguments):
                    self._report_call_again(first, call_id, paused=True)
            if (first := made.setdefault((name, arguments, item.owner), call_id)) != call_id:
                self._report_call_again(first, call_id, paused=False)
            if is_paused and call_id not in self._calls.answered:
                self._awaited[call_id] = name, arguments

    def _report_call_again(self, first: str, again: str, *, paused: bool) -> None:
        calls = self._context.thread.calls
        name = calls[again].name or ""
        message = f"the backend calls {quote(name)} twice with the same arguments"
        if paused:
            self._ledger.settle(rules.RESULT_MISSING, first)
            message = f"the backend makes the paused call of {quote(name)} anew, and leaves it open"
        if self._ledger.settle(rules.REPEATED, again if paused else ("calls", name)):
            self._context.report(
                rules.REPEATED,
                f"{message}: {quote(first)}, then {quote(again)}",
                cause="resumed-call" if paused else "equal-calls",
                about=name,
                severity=None if paused and calls[again].has_result else "info",
                related=(calls[again].place, "called again here"),
            )

    def _judge(self, messages: list[Message], start: int, source: str) -> None:
        for flaw in flaws_in(messages, start):
            if flaw.kind == "unanswered" and flaw.call:
                self._judge_unanswered(flaw, flaw.call, messages, source)
            elif found := self._describe(flaw, messages, source):
                self._report(*found, flaw.position, source)

    def _describe(
        self, flaw: Flaw, messages: list[Message], source: str
    ) -> tuple[DraftFinding, object] | None:
        """A finding and its subject."""
        message, other = messages[flaw.position], messages[flaw.other]
        call_id = flaw.call.id if flaw.call else getattr(message, "tool_call_id", "")
        call, subject = quote(call_id), call_id
        severity: Severity | None = None
        if flaw.kind == "apart":
            rule = rules.RESULT_APART
            if self._ledger.is_settled(rules.REPEATED, said_in(other)):  # a copy is in the way
                self._ledger.settle(rule, call_id)
            words = f"has message {quote(other.id)} between tool call {call} and its result"
        elif flaw.kind == "early":
            rule, words = rules.ORPHAN_RESULT, f"has the result of tool call {call} before the call"
        elif flaw.kind == "orphan":
            if self._is_answer_alone(call_id, messages[: flaw.position], source):
                self._ledger.settle(rules.ORPHAN_RESULT, call_id)
            rule, words = rules.ORPHAN_RESULT, f"answers tool call {call}, which it does not hold"
        elif message.id == other.id:  # the rules for ids say so
            return None
        else:
            rule, places = rules.REPEATED, f"in messages {quote(other.id)} and {quote(message.id)}"
            what = {"call": f"tool call {call}", "result": f"the result of tool call {call}"}
            words = f"has {what.get(flaw.kind, 'the same text')} twice, {places}"
            subject = call_id or said_in(message)
            severity = "info" if flaw.kind == "question" else None
        return DraftFinding(rule, words, cause=flaw.kind, severity=severity), subject

    def _is_answer_alone(self, call_id: str, before: list[Message], source: str) -> bool:
        """Whether a client sends only what is new to a backend that keeps the thread."""
        if source is _SNAPSHOT or not self._request:
            return False
        if source is _ECHO and call_id in self._context.thread.calls:
            return True
        if any(entry.interrupt_id == call_id for entry in self._request.resume or ()):
            return True
        if any(isinstance(message, AssistantMessage) for message in self._request.messages):
            return False
        return not any(isinstance(message, UserMessage) for message in before)

    def _judge_unanswered(
        self, flaw: Flaw, call: ToolCall, messages: list[Message], source: str
    ) -> None:
        context, name = self._context, call.function.name
        held, asked = context.thread.calls.get(call.id), self._request
        subject = f"tool call {quote(call.id)} of {quote(name)}"
        draft = DraftFinding(rules.RESULT_MISSING, "", about=name)
        if source is _SNAPSHOT:
            if held and held.answer_dropped:
                draft.message = f"{source} keeps {subject}, but drops its result"
                draft.pointer, draft.cause = f"/messages/{flaw.position}", "lost"
                self._ledger.doubt(draft, call.id)
                return
            if call.id in self._calls.tracker.latest:
                return
        elif name in context.request.frontend_tools:  # the rule for frontend calls says so
            self._ledger.settle(rules.RESULT_MISSING, call.id)
            return
        elif self.results.get(call.id) or (held and held.has_result):
            if flaw.position < len(messages) - 1:  # or else the rest is to be made anew
                draft.message = f"has {subject} without the result that the backend sent"
                draft.cause = "lost"
                self._report(draft, call.id, flaw.position, source)
            return
        if asked and asked.resume and source is not _SNAPSHOT:
            self._ledger.settle(rules.RESULT_MISSING, call.id)
            if flaw.other < 0 and any(entry.status == "resolved" for entry in asked.resume):
                self._awaited[call.id] = name, call.function.arguments
        elif flaw.other < 0:
            # Before `resume`, frameworks took the approval in forwardedProps or a tool message.
            is_excused = self._ledger.is_settled(rules.RESULT_MISSING, call.id)
            if source is not _SNAPSHOT and not is_excused:
                self._awaited[call.id] = name, call.function.arguments
        elif not self._is_misaddressed(messages, flaw):
            draft.message = f"goes on to the user's next message, yet {subject} has no result"
            if call.id in self.results:
                draft.message += "; the backend never sent one"
            # The parent's model does not read a subagent's calls.
            is_harmless = context.is_replay or messages[flaw.position].owner
            draft.cause, draft.severity = "moved-on", "info" if is_harmless else None
            self._report(draft, call.id, flaw.position, source)

    def _is_misaddressed(self, messages: list[Message], flaw: Flaw) -> bool:
        """Whether its result follows under a wrong id, which is one fault and not two."""
        made = {call.id for call in calls_in(messages[flaw.position])}
        following = messages[flaw.position + 1]
        if not isinstance(following, ToolMessage) or following.tool_call_id in made:
            return False
        return self._ledger.is_settled(rules.ORPHAN_RESULT, following.tool_call_id)

    def _report(self, draft: DraftFinding, subject: object, position: int, source: str) -> None:
        draft.message = f"{source} {draft.message}"
        draft.pointer = f"{'/input' if source is _ECHO else ''}/messages/{position}"
        is_settled = self._ledger.is_settled(draft.rule, subject)
        if is_settled or subject == LOST_ID or self._is_malformed(position):
            self._ledger.settle(draft.rule, subject)
        self._ledger.report(draft, subject, in_request=source is _REQUEST)

    def _is_malformed(self, position: int) -> bool:
        """Whether the message is only our guess at one that the schema's rules have reported."""
        within = f"/messages/{position}/"
        recent = [f for f in self._context.findings.kept[-50:] if f.rule in _MALFORMED]
        return any(within in (finding.pointer or "") for finding in recent)

    def _check_changes(self, changes: list[Change]) -> None:
        text_arrives = False
        for position, message, held in changes:
            if held and (damage := damage_to(held, message)):
                cause, words, severity = damage
                if cause == "text":  # it may have moved to another message
                    text_arrives = text_arrives or any(
                        type(m) is AssistantMessage and m.content for _, m, _ in changes
                    )
                    severity = "info" if text_arrives else None
                noun = f"{held.role} message"
                self._report_damage(noun, message.id, position, (cause, words, severity))

    def _report_damage(self, noun: str, id: str, position: int, damage: Damage) -> None:
        cause, _, severity = damage
        subject = cause if severity else (cause, id)  # what may be meant is a habit, told once
        if not self._ledger.is_settled(rules.DAMAGED, subject):
            self._report(finding_of(damage, noun, id), subject, position, _SNAPSHOT)

    def _check_lost_calls(self, changes: list[Change], gone: list[HeldMessage]) -> None:
        thread, streamed = self._context.thread, self._calls.tracker.latest
        replaced = gone + [held for _, _, held in changes if held]
        suspects = {*islice(reversed(thread.calls), max(len(thread.calls) - self._call_count, 0))}
        self._call_count = len(thread.calls)
        for held in replaced:
            if type(held.listed_as) is AssistantMessage and held.listed_as.tool_calls:
                suspects.update(call.id for call in held.listed_as.tool_calls)
        # What this run streamed with no parent has no message to be missing from.
        suspects = {id for id in suspects if id not in streamed or thread.calls[id].parent}
        if not suspects:
            return
        arrived = [call for _, message, _ in changes for call in calls_in(message)]
        if suspects := suspects.difference(call.id for call in arrived):
            suspects -= {call.id for message in self.snapshot for call in calls_in(message)}
            here = self._context.cursor.mark()
            renamed = {c.function.name for c in arrived if thread.calls[c.id].place == here}
            self._lose_calls(sorted(suspects), renamed)

    def _lose_calls(self, call_ids: Iterable[str], renamed: set[str]) -> None:
        thread, streamed = self._context.thread, self._calls.tracker
        positions = {id: position for position, id in enumerate(self._ids)}
        asked = last_question(self.snapshot)
        for call_id in call_ids:
            call = thread.calls[call_id]
            if call.parent in positions and call.name and call.name not in renamed:
                is_abandoned = not call.answered and positions[call.parent or ""] < asked
                is_pruned = (call.answer_dropped or is_abandoned) and call_id not in streamed.latest
                draft = DraftFinding(
                    rules.DAMAGED,
                    f"{_SNAPSHOT} restates message {quote(call.parent)} without its tool call "
                    f"{quote(call_id)} of {quote(call.name)}",
                    f"/messages/{positions[call.parent or '']}",
                    "call",
                    severity="info" if is_pruned else None,
                    about=call.name,
                )
                self._ledger.doubt(draft, call_id)
                self._ledger.settle(rules.ORPHAN_RESULT, call_id)
            if call_id not in streamed.latest:  # streamed again, it is new to the client
                thread.sent_arguments.pop(call_id, None)
                call.name, call.answered = UNSET, call.answered and not call.answer_dropped

    def _check_order(self, changes: list[Change]) -> None:
        streamed = [
            (held.place, position, message.id)
            for position, message, held in changes
            if held and held.place and not held.listed_as and held.role in ("assistant", "user")
        ]
        question = self._repeats.question
        if streamed and question and question[0] in self._context.thread.messages:
            streamed.append((0, self._ids.index(question[0]), question[0]))
        if len(streamed) < 2:
            return
        for (_, earlier, first), (_, later, second) in pairwise(sorted(streamed)):
            if later < earlier:
                words = f"has message {quote(second)} before {quote(first)}, which came first"
                self._report(DraftFinding(rules.REORDERED, words), None, later, _SNAPSHOT)
                return

    def _check_copies(self, changes: list[Change], asked: RunAgentInput) -> None:
        """Only the client speaks for the user, so it knows how often a thing was said."""
        added = [(at, m) for at, m, held in changes if not held and type(m) is UserMessage]
        if not added:
            return
        positions = {id: position for position, id in enumerate(self._ids)}
        sent = [m for m in asked.messages if type(m) is UserMessage]
        renamed = {said_in(m) for m in sent if m.id not in positions}
        kept = {said_in(m): positions[m.id] for m in sent if m.id in positions}
        # What stands before all that the client sent is history that it left out.
        known_from = min(kept.values(), default=0) - 1
        # So is what stands before its last message, if some of that is news to it.
        last, known = max(kept.values(), default=0), {0, *map(said_in, asked.messages)}
        if any(at < last and _is_news(m, known) for at, m, held in changes if not held):
            known_from = last
        for position, message in added:
            said = said_in(message)
            if said and said in kept and said not in renamed and not message.owner:
                if position < known_from:
                    continue
                first = quote(self._ids[kept[said]])
                words = f"adds the user's message {first} again, as {quote(message.id)}"
                draft = DraftFinding(rules.REPEATED, words, cause="user-message")
                self._report(draft, said, position, _SNAPSHOT)


def _is_news(message: Message, known: set[int]) -> bool:
    return isinstance(message, AssistantMessage | UserMessage) and said_in(message) not in known


def _same(first: str, second: str) -> bool:
    return first == second or parse_arguments(first) == parse_arguments(second)
