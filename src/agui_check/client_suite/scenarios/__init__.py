"""Every scenario, in the order of the report."""

from agui_check.client_suite.plan import Plan
from agui_check.client_suite.scenarios import (
    endings,
    messages,
    shared_state,
    subagents,
    threads,
    unknown,
    violations,
    wire,
)

PLAIN = messages.PLAIN
PLANS = {
    plan.name: plan
    for group in (messages, shared_state, subagents, threads, endings, unknown, violations, wire)
    for plan in group.PLANS
}

# The first scenario with each of these events. One that fails there would fail with it again.
_INTRODUCES = {
    "TEXT_MESSAGE_CHUNK": "text-chunks",
    "TOOL_CALL_CHUNK": "tool-chunks",
    "TOOL_CALL_RESULT": "backend-tool",
    "REASONING_MESSAGE_START": "reasoning",
    "MESSAGES_SNAPSHOT": "snapshot-adds",
    "STATE_SNAPSHOT": "state-snapshot",
    "STATE_DELTA": "patch-add",
    "ACTIVITY_SNAPSHOT": "activity",
    "SUBAGENT_STARTED": "subagent",
    "RUN_ERROR": "run-error",
}


def foundations_of(plan: Plan) -> list[str]:
    """The earlier scenarios whose failure would explain a failure of this one."""
    names = {PLAIN.name, *plan.builds_on, *(_INTRODUCES.get(e["type"]) for e in plan.events)}
    order = [*PLANS]
    return [name for name in order[: order.index(plan.name)] if name in names]
