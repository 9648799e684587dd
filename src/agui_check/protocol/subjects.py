"""What an event is about, by a name that outlasts its ids. A baseline's entries state it."""

from agui_check.base.jsontext import loads
from agui_check.protocol.context import Context

_NAMING_KEYS = "toolCallName", "stepName", "activityType"


def name_subject(context: Context) -> str:
    """The current event's tool, step, activity type, CUSTOM name or subagent."""
    try:
        event = loads(context.cursor.frame)
    except (ValueError, RecursionError):
        return ""
    members = event.items() if isinstance(event, dict) else ()
    stated = {key: value for key, value in members if isinstance(value, str)}
    keys = ("name",) if stated.get("type") in ("CUSTOM", "SUBAGENT_STARTED") else _NAMING_KEYS
    return (
        next((stated[key] for key in keys if key in stated), "")
        or context.thread.tool_of(stated.get("toolCallId", ""))
        or context.run.subagent_names.get(stated.get("subagentRunId", ""), "")
    )
