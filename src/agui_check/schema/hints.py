"""Words and look-ups that make a schema fault easy to act on."""

import re
from collections.abc import Iterable
from functools import lru_cache
from typing import Any

from msgspec import inspect

from agui_check.base.untrusted import quote
from agui_check.schema.values import LOWERCASE

REQUEST = "the request"

_MEDIA_METADATA = r"/messages/\d+/content/\d+/metadata"
_IN_INPUT = rf"/(?:state|forwardedProps|tools/\d+/parameters|resume/\d+/payload)|{_MEDIA_METADATA}"
# The nulls that the official client reads as absent, beside rawEvent and subagentRunId.
_TOLERATED_NULLS = {
    "RUN_STARTED": rf"/parentRunId|/input|/input(?:{_IN_INPUT})",
    "RUN_FINISHED": r"/result|/outcome|/outcome/pendingToolCallIds"
    r"|/usage/\d+/(?:provider|reasoningTokens|cachedInputTokens|cacheWriteInputTokens)",
    "RUN_ERROR": "/usage",
    "SUBAGENT_FINISHED": "/result",
    "TOOL_CALL_START": "/parentMessageId",
    "TOOL_CALL_CHUNK": "/parentMessageId",
    "TOOL_CALL_RESULT": "/role",
    "MESSAGES_SNAPSHOT": _MEDIA_METADATA,
    REQUEST: _IN_INPUT,
}
_EXPECTATIONS: dict[type, str] = {
    inspect.StrType: "a string",
    inspect.FloatType: "a number",
    inspect.BoolType: "true or false",
    inspect.ListType: "an array",
    inspect.DictType: "an object",
    inspect.StructType: "an object",
}


def tolerates_null(subject: str, pointer: str) -> bool:
    if pointer in ("/rawEvent", "/subagentRunId"):
        return True
    return re.fullmatch(_TOLERATED_NULLS.get(subject, ""), pointer) is not None


@lru_cache(maxsize=1024)
def _letters(name: str) -> str:
    return name.replace("_", "").replace("-", "").lower()


def near_miss(name: str, candidates: Iterable[str]) -> str | None:
    """The candidate that differs from `name` in case and separators alone."""
    wanted = _letters(name[:100])
    return next((other for other in candidates if _letters(other[:100]) == wanted), None)


def expectation(node: Any) -> str:
    if isinstance(node, inspect.UnionType):
        kinds = dict.fromkeys(map(expectation, node.types))
        return " or ".join(kinds) if len(kinds) < 4 else "any JSON value"
    if isinstance(node, inspect.LiteralType):
        return ("one of " if len(node.values) > 1 else "") + ", ".join(map(repr, node.values))
    if isinstance(node, inspect.IntType):
        return "an integer from 0 to 2^53 - 1" if node.ge == 0 else "an integer below 2^53"
    if isinstance(node, inspect.StrType) and node.pattern not in (None, LOWERCASE):
        return "a JSON Pointer such as '/a/0', with ~ written ~0"
    return _EXPECTATIONS.get(type(node), "any JSON value")


def describe(value: Any) -> str:
    if value is None:
        return "null"
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, str):
        return f"the string {quote(value, 40)}"
    if isinstance(value, list):
        return "an array"
    if isinstance(value, dict):
        return "an object"
    return f"the number {quote(value, 40)[1:-1]}"
