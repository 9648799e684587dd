"""What an exchange leaves behind that the thread's next request does not carry."""

from itertools import islice

from msgspec import Struct

from agui_check.protocol.context import Context
from agui_check.protocol.last_turn import LastTurn
from agui_check.protocol.pairing import calls_in, last_question
from agui_check.protocol.runs import Runs
from agui_check.protocol.state_edits import Digest
from agui_check.schema.messages import Message
from agui_check.schema.values import Absent

_MOST_IDS = 256


class ThreadMemory(Struct, frozen=True):
    interrupts: dict[str, str | Absent] = {}  # those left open, each with its toolCallId
    activity_ids: tuple[str, ...] = ()
    run_ids: tuple[str, ...] = ()
    encrypted: dict[tuple[str, str], int] = {}
    is_whole: bool = False  # it goes back to the thread's first turn
    led_to: dict[str, str] = {}  # for encrypted reasoning, the assistant message that followed
    settled: tuple[int, ...] = ()  # the ledger's entries
    results: dict[str, bool] = {}  # whether each call was answered
    state_left: Digest = {}
    state_sent: Digest = {}
    last_turn: LastTurn | None = None

    def recall_conversation(self, runs: Runs) -> None:
        """Tell the machines what the next request is to be compared with."""
        machines = runs.machines
        machines.conversation.results = self.results
        machines.conversation.last_turn = self.last_turn
        machines.state.edits.left, machines.state.edits.sent = self.state_left, self.state_sent

    def recall(self, context: Context, runs: Runs) -> None:
        """Tell the machines of the next exchange."""
        runs.machines.activities.assume(self.activity_ids)
        runs.machines.activities.has_unseen_turns &= not self.is_whole
        resumed = {entry.interrupt_id for entry in (runs.request and runs.request.resume) or ()}
        context.request.undecided_calls.update(
            call_id for id, call_id in self.interrupts.items() if call_id and id not in resumed
        )

    def after(self, context: Context, runs: Runs) -> "ThreadMemory":
        """The memory once another exchange has ended."""
        interrupts = {interrupt.id: interrupt.tool_call_id for interrupt in runs.interrupts or ()}
        run_id = [runs.request.run_id] if runs.request else []
        machines, thread = runs.machines, context.thread
        snapshot = machines.conversation.snapshot
        turn = snapshot[last_question(snapshot) + 1 :]
        encrypted = encrypted_values(turn) | thread.encrypted
        # A client that left in mid-run may not have seen all that was sent.
        calls = islice(reversed(thread.calls.items()), _MOST_IDS if runs.is_over else 0)
        return ThreadMemory(
            self.interrupts if runs.interrupts is None else interrupts,
            (*self.activity_ids, *runs.machines.activities.held)[-_MOST_IDS:],
            (*self.run_ids, *run_id)[-_MOST_IDS:],
            encrypted,
            not machines.activities.has_unseen_turns,
            _answers_to_reasoning(encrypted, context, [m.id for m in turn]) if encrypted else {},
            machines.ledger.entries(),
            {id: call.has_result for id, call in calls if call.place or call.answered},
            machines.state.digest() if runs.is_over else {},
            machines.state.edits.sent,
            LastTurn.of(thread, machines.last_calls) if runs.is_over else None,
        )


def encrypted_values(messages: list[Message]) -> dict[tuple[str, str], int]:
    """Hashes, by subtype and id."""
    values = {}
    for message in messages:
        if value := getattr(message, "encrypted_value", None):
            values["message", message.id] = hash(value)
        for call in calls_in(message):
            if call.encrypted_value:
                values["tool-call", call.id] = hash(call.encrypted_value)
    return values


def _answers_to_reasoning(
    encrypted: dict[tuple[str, str], int], context: Context, listed: list[str]
) -> dict[str, str]:
    held, answers = context.thread.messages, {}
    for order in list(held), listed:  # a snapshot knows better
        answer = None
        for id in reversed(order):
            role = held[id].role if id in held else None
            if role in ("assistant", "user"):
                answer = id if role == "assistant" else None
            elif answer and role == "reasoning" and ("message", id) in encrypted:
                answers[id] = answer
    return answers
