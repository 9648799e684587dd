"""The requests that a 1.0 client sends."""

from typing import Any
from uuid import uuid4

DEFAULT_PROMPT = "Hello! Please reply in one short sentence."


def new_id() -> str:
    return str(uuid4())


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
