"""Python objects as the JSON that they would be sent as."""

import sys
from typing import Any

from agui_check.base.jsontext import dumps


def to_frame(event: Any) -> bytes:
    """Raises TypeError or ValueError for an object that has no JSON form."""
    if type(event) is dict:
        return dumps(event)
    if isinstance(event, str):
        return event.encode("utf-8", "backslashreplace")
    if isinstance(event, bytes | bytearray | memoryview):
        return bytes(event)
    if hasattr(event, "model_dump_json"):
        return to_frame(_encode_model(event))
    return dumps(dict(event) if hasattr(event, "keys") else event)


def _encode_model(model: Any) -> str:
    sdk = sys.modules.get("ag_ui.core")
    if sdk and isinstance(model, sdk.BaseEvent):
        # Releases of the SDK differ in what they do with None, so the installed one decides.
        from ag_ui.encoder import EventEncoder

        return str(EventEncoder().encode(model)).removeprefix("data: ")
    return str(model.model_dump_json(by_alias=True, exclude_none=True))
