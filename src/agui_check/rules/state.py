"""AGUI3xx: shared state, activities and message snapshots."""

from agui_check.rules.examples import Event, event, message, run
from agui_check.rules.rule import ABORTS, UNAFFECTED, Rule, silent, warns

_FAILURE = "basic/patterns/snapshots#when-a-patch-does-not-apply"
_SNAPSHOT = event("STATE_SNAPSHOT", snapshot={"count": 0})
_COUNT = {"op": "replace", "path": "/count", "value": 1}
_MISS = {"op": "replace", "path": "/total", "value": 1}
_ACTIVITY = event("ACTIVITY_SNAPSHOT", messageId="a1", activityType="scan", content={"count": 0})


def _delta(operation: Event) -> Event:
    return event("STATE_DELTA", delta=[operation])


def _activity_delta(operation: Event) -> Event:
    return event("ACTIVITY_DELTA", messageId="a1", activityType="scan", patch=[operation])


def _restated(message_id: str) -> Event:
    restated = {"id": message_id, "role": "assistant", "content": "Hello"}
    return event("MESSAGES_SNAPSHOT", messages=[restated])


_PATCHED = run(_SNAPSHOT, _delta(_COUNT))
_ACTIVITY_PATCHED = run(_ACTIVITY, _activity_delta(_COUNT))

DELTA_WITHOUT_BASE = Rule(
    "AGUI301",
    "STATE_DELTA before any STATE_SNAPSHOT",
    ("info", "info"),
    "basic/patterns/snapshots#deltas",
    silent("it patches the state that it sent in the request"),
    why="The first delta applies to the request's state. With neither the request nor a snapshot, "
    "the checker cannot tell whether patches apply.",
    fix="pass the request with --input, or send STATE_SNAPSHOT first",
    bad=run(_delta(_COUNT | {"op": "add"})),
    good=_PATCHED,
)
PATCH_FAILED = Rule(
    "AGUI302",
    "STATE_DELTA failed to apply",
    ("error", "error"),
    _FAILURE,
    warns("drops the whole patch, so its state falls behind the agent's"),
    why="A patch applies to what the client holds: the request's state (`{}` if it had none), as "
    "changed by snapshots and deltas since. Patches that fail only because this one did are not "
    "reported.",
    fix="compute patches against the client's state, or send STATE_SNAPSHOT first",
    bad=run(_SNAPSHOT, _delta(_MISS)),
    good=_PATCHED,
)
MALFORMED_PATCH = Rule(
    "AGUI303",
    "STATE_DELTA is not a valid RFC 6902 patch document",
    ("error", "error"),
    _FAILURE,
    ABORTS,
    why="A delta is an array of JSON Patch operations, each with the members that its op needs. "
    "Extra members are legal.",
    fix='send an array of operations such as {"op": "add", "path": "/key", "value": 1}',
    bad=run(_SNAPSHOT, _delta(_COUNT | {"path": "count"})),
    good=_PATCHED,
)
SNAPSHOT_AFTER_DELTAS = Rule(
    "AGUI304",
    "Mid-run STATE_SNAPSHOT discards accumulated deltas",
    ("info", "off"),
    "basic/patterns/snapshots#snapshots",
    silent("it replaces the whole state"),
    why="A snapshot is not merged: whatever the run's deltas built is gone unless it is repeated.",
    fix="make sure that the snapshot includes what the deltas changed",
    bad=run(_SNAPSHOT, _delta(_COUNT), _SNAPSHOT),
    good=_PATCHED,
)
STATE_NEVER_ESTABLISHED = Rule(
    "AGUI305",
    "Shared state declared but never established",
    ("warning", "warning"),
    "events/state#state_snapshot",
    UNAFFECTED,
    why="`--features shared-state` says that the agent shares state, yet the stream has no "
    "snapshot, and no delta on a known state.",
    fix="send STATE_SNAPSHOT, or drop shared-state from --features",
    bad=run(features=("shared-state",)),
    good=run(_SNAPSHOT, features=("shared-state",)),
    needs="feature",
)
ACTIVITY_WITHOUT_SNAPSHOT = Rule(
    "AGUI306",
    "ACTIVITY_DELTA without a snapshot",
    ("warning", "error"),
    "events/activity#activity_delta",
    silent("the update is dropped"),
    why="Only a snapshot creates an activity, so a delta before it has nothing to patch.",
    fix="send ACTIVITY_SNAPSHOT with this messageId first",
    bad=run(_activity_delta(_COUNT)),
    good=_ACTIVITY_PATCHED,
)
ACTIVITY_PATCH_FAILED = Rule(
    "AGUI307",
    "ACTIVITY_DELTA failed to apply",
    ("warning", "error"),
    "events/activity#activity_delta",
    warns("drops the whole patch, so the widget goes stale"),
    why="The patch has to apply to the activity's content, and leave an object behind.",
    fix="compute the patch against the content last sent, or send a new ACTIVITY_SNAPSHOT",
    bad=run(_ACTIVITY, _activity_delta(_MISS)),
    good=_ACTIVITY_PATCHED,
)
SNAPSHOT_DROPS_MESSAGE = Rule(
    "AGUI308",
    "MESSAGES_SNAPSHOT drops a message that the client holds",
    ("info", "info"),
    "events/state#messages_snapshot",
    silent("the message vanishes from the UI"),
    why="The snapshot is the whole conversation, so what it omits is removed. Reasoning and "
    "activity messages survive, unless the snapshot has some of their kind.",
    fix="restate each message under the id that it was streamed with",
    bad=run(*message(), _restated("db-41")),
    good=run(*message(), _restated("m1")),
)
