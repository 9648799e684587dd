"""What frameworks ask a provider besides a reply."""

import re
from collections.abc import Callable

from agui_check.base.ids import new_id
from agui_check.base.jsontext import Json
from agui_check.scripted_model.replies import INPUT_TOKENS


def _model(name: str) -> Json:
    """With the members of every provider's description, since they share the path."""
    openai = {"id": name, "object": "model", "created": 0, "owned_by": "agui-check"}
    anthropic = {"type": "model", "display_name": name, "created_at": "1970-01-01T00:00:00Z"}
    return openai | anthropic | {"lifecycle": "active", "name": f"models/{name}"}


def _listing(_: str) -> Json:
    models = [_model("scripted")]
    return {"object": "list", "data": models, "has_more": False, "models": models}


# By the end of the path. Each is given the path's last segment.
_ANSWERS: dict[str, Callable[[str], Json]] = {
    "/models": _listing,
    "/models/[^:]+": _model,
    "/responses/input_tokens": lambda _: {
        "object": "response.input_tokens",
        "input_tokens": INPUT_TOKENS,
    },
    "/messages/count_tokens": lambda _: {"input_tokens": INPUT_TOKENS},
    ":countTokens": lambda _: {"totalTokens": INPUT_TOKENS},
    "/count-tokens": lambda _: {"inputTokens": INPUT_TOKENS},
    "/conversations": lambda _: {
        "id": f"conv_{new_id()}",
        "object": "conversation",
        "created_at": 0,
        "metadata": {},
    },
}


def side_answer(path: str) -> Json | None:
    found = (answer for end, answer in _ANSWERS.items() if re.search(f"{end}$", path))
    return next((answer(path.rpartition("/")[2]) for answer in found), None)
