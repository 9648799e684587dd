"""What an exchange leaves behind that the thread's next request does not carry."""

from msgspec import Struct

from agui_check.protocol.context import Context
from agui_check.protocol.runs import Runs
from agui_check.schema.values import Absent

_MOST_IDS = 256


class ThreadMemory(Struct, frozen=True):
    interrupts: dict[str, str | Absent] = {}  # those left open, each with its toolCallId
    activity_ids: tuple[str, ...] = ()
    run_ids: tuple[str, ...] = ()
    encrypted: dict[tuple[str, str], int] = {}
    is_whole: bool = False  # it goes back to the thread's first turn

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
        return ThreadMemory(
            self.interrupts if runs.interrupts is None else interrupts,
            (*self.activity_ids, *runs.machines.activities.held)[-_MOST_IDS:],
            (*self.run_ids, *run_id)[-_MOST_IDS:],
            context.thread.encrypted,
            not runs.machines.activities.has_unseen_turns,
        )
