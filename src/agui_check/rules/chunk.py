"""AGUI7xx: the chunked form of messages and tool calls."""

from agui_check.rules.examples import event, run, text
from agui_check.rules.rule import ABORTS, Rule

_FIRST = text("CHUNK", delta="Hel")
_NEXT = event("TEXT_MESSAGE_CHUNK", delta="lo")
_TWO_LANES = _FIRST | {"subagentRunId": "s1"}, text("CHUNK", "m2", subagentRunId="s2")
_CHUNKED = run(_FIRST, _NEXT)

FIRST_INCOMPLETE = Rule(
    "AGUI701",
    "First chunk lacks its id or tool name",
    ("error", "error"),
    "basic/patterns/streaming#the-first-chunk",
    ABORTS,
    why="A chunk that continues nothing opens an item, which takes an id and, for a call, the "
    "tool's name. Most other events in the same lane end a chunk stream, CUSTOM among them.",
    fix="put the id, and toolCallName for a call, on each chunk that follows another kind of event",
    bad=run(_FIRST, event("CUSTOM", name="app.tick", value=1), _NEXT),
    good=_CHUNKED,
)
CONTRADICTS_OPENER = Rule(
    "AGUI702",
    "Chunk contradicts its opener",
    ("error", "error"),
    "basic/patterns/streaming#continuation-chunks",
    ABORTS,
    why="The first chunk fixes the role, name, tool name and parent, by omission too. Later "
    "chunks may only repeat them.",
    fix="set the field on the first chunk, and repeat it unchanged or leave it out afterwards",
    bad=run(_FIRST, _NEXT | {"role": "user"}),
    good=run(_FIRST, _NEXT | {"role": "assistant"}),
)
AMBIGUOUS = Rule(
    "AGUI703",
    "Chunk could continue several streams",
    ("error", "error"),
    "basic/patterns/streaming#closing-a-chunk-stream",
    ABORTS,
    why="A chunk with no id and no tag continues the main agent's stream, or else the only one. "
    "With several subagents streaming there is no such stream.",
    fix="put subagentRunId or the item's id on every chunk",
    bad=run(*_TWO_LANES, _NEXT),
    good=run(*_TWO_LANES, _NEXT | {"subagentRunId": "s1"}),
)
MIXED_FORMS = Rule(
    "AGUI704",
    "Chunk and explicit forms mixed in one item",
    ("error", "error"),
    "basic/patterns/streaming#the-chunked-form",
    ABORTS,
    why="The client makes its own start and end for a chunked item, and those collide with "
    "explicit ones.",
    fix="send an item either as chunks alone, or as start, content and end",
    bad=run(text("START"), _FIRST, text("END")),
    good=_CHUNKED,
)
