"""The requests that a 1.0 client sends."""

from typing import Any

from agui_check.base.ids import new_id

DEFAULT_PROMPT = "Hello! Please reply in one short sentence."


def user_message(content: Any) -> dict[str, Any]:
    return {"id": new_id(), "role": "user", "content": content}


def new_request(prompt: str = DEFAULT_PROMPT) -> dict[str, Any]:
    return {
        "threadId": new_id(),
        "runId": new_id(),
        "protocolVersion": "1.0",
        "state": {},
        "messages": [user_message(prompt)],
        "tools": [],
        "context": [],
        "forwardedProps": {},
    }
