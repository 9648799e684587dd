"""Going on after an event has lost a field to a schema fault, without blaming what follows."""

from agui_check.protocol.families import FAMILIES
from agui_check.protocol.items import Item
from agui_check.protocol.runs import Runs
from agui_check.results.findings import Findings
from agui_check.rules import chunk, hygiene, lifecycle, reasoning, state, subagent, text, toolcall
from agui_check.rules.rule import Rule
from agui_check.schema import events
from agui_check.schema.events import Event
from agui_check.schema.reading import Reading
from agui_check.schema.walk import SURROGATE

_PENDING = toolcall.PENDING_MISMATCH, toolcall.PENDING_NOT_NAMED
_KEYS = frozenset({"id", "message_id"})  # without these an event cannot be placed at all

# For each lost attribute, the findings that would merely repeat its loss.
_ECHOES: dict[tuple[type[Event], str], list[tuple[Rule, ...]]] = {
    (events.RunFinished, "outcome"): [
        _PENDING,
        (hygiene.ONLY_RAW,),
        (hygiene.CUSTOM_FOR_STANDARD,),
    ],
    (events.StepStarted, "id"): [(lifecycle.STEP_NOT_OPEN,)],
    (events.StepFinished, "id"): [(lifecycle.STEP_UNTERMINATED,)],
    (events.SubagentStarted, "id"): [(subagent.FINISHED_NOT_ACTIVE, subagent.ERROR_NOT_ACTIVE)],
    (events.SubagentFinished, "id"): [(subagent.UNTERMINATED,)],
    (events.SubagentError, "id"): [(subagent.UNTERMINATED,)],
    (events.ToolCallStart, "tool_call_name"): [(toolcall.REOPENED_DIFFERENTLY,)],
    (events.ToolCallChunk, "tool_call_name"): [(chunk.FIRST_INCOMPLETE,)],
    (events.ToolCallResult, "id"): [_PENDING],
    (events.ToolCallResult, "message_id"): [_PENDING],
    (events.TextMessageStart, "role"): [(text.REOPENED_DIFFERENTLY,)],
    (events.MessagesSnapshot, "messages"): [(state.SNAPSHOT_DROPS_MESSAGE,)],
    (events.ActivitySnapshot, "id"): [(state.ACTIVITY_WITHOUT_SNAPSHOT,)],
    (events.ReasoningEncryptedValue, "subtype"): [(reasoning.UNKNOWN_ENTITY,)],
    (events.Custom, "name"): [(hygiene.CUSTOM_NOT_NAMESPACED,)],
    **{(f.start, "id"): [(f.content_not_open, f.end_not_open)] for f in FAMILIES},
    **{(f.end, "id"): [(f.unterminated,)] for f in FAMILIES},
    **{(f.chunk, "id"): [(chunk.FIRST_INCOMPLETE,)] for f in FAMILIES if f.chunk},
    (events.TextMessageContent, "delta"): [(text.EMPTY_DELTA,)],
    (events.ToolCallArgs, "id"): [(toolcall.ARGS_NOT_JSON,)],
}


def handle_reading(reading: Reading, event: Event, runs: Runs, findings: Findings) -> None:
    """Hand over an event that took the general path."""
    kind, damaged = type(event), reading.damaged
    for name in damaged:
        for rules in _ECHOES.get((kind, name), ()):
            findings.excuse(rules)
    if damaged & _KEYS:
        return
    if "patch" in damaged:
        _lose_track(event, runs)
    item: Item | None = runs.handler_for(kind)(event)
    if damaged & {"snapshot", "content"}:
        _lose_track(event, runs)
    if item:
        _note_delta(item, getattr(event, "delta", "") or "", lost="delta" in damaged)


def _lose_track(event: Event, runs: Runs) -> None:
    machines = runs.machines
    if isinstance(event, events.StateDelta | events.StateSnapshot):
        machines.state.replica.lose_track()
    elif isinstance(event, events.OfMessage) and event.id in machines.activities.held:
        machines.activities.held[event.id].replica.lose_track()


def _note_delta(item: Item, delta: str, *, lost: bool) -> None:
    if lost:
        item.parts = None
    elif SURROGATE.search(delta):
        # Only the whole text shows whether each half of a pair has its partner.
        item.tracker.watch_surrogates(item, delta)
