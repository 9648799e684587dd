"""The reference backend's own tools. They only pretend, and one asks for approval first."""

from reference_model import Json

APPROVAL = {
    "type": "object",
    "properties": {"approved": {"type": "boolean"}},
    "required": ["approved"],
}


def _tool(name: str, description: str, parameter: str) -> Json:
    properties = {parameter: {"type": "string"}}
    schema = {"type": "object", "properties": properties, "required": [parameter]}
    return {"name": name, "description": description, "parameters": schema}


TOOLS = [
    _tool("get_weather", "Get the weather in a city.", "city"),
    _tool("delete_file", "Delete a file.", "path"),
]
RESULTS = {"get_weather": "It is sunny.", "delete_file": "Pretended to delete it."}
NEEDS_APPROVAL = {"delete_file"}


def question_about(call_id: str) -> Json:
    return {
        "id": f"approval-{call_id}",
        "reason": "tool_call",
        "toolCallId": call_id,
        "responseSchema": APPROVAL,
    }


def decided_results(request: Json, *, trusts_first: bool) -> dict[str, str]:
    """The result of each waiting call that the request's resume entries decide."""
    entries = {entry["interruptId"]: entry for entry in request.get("resume", ())}
    answered = {message.get("toolCallId") for message in request["messages"]}
    results = {}
    for call in (call for m in request["messages"] for call in m.get("toolCalls") or ()):
        entry = entries.get(question_about(call["id"])["id"])
        if entry and call["id"] not in answered and call["function"]["name"] in NEEDS_APPROVAL:
            entry = request["resume"][0] if trusts_first else entry
            is_approved = entry["status"] == "resolved" and entry.get("payload") == {
                "approved": True
            }
            results[call["id"]] = RESULTS[call["function"]["name"]] if is_approved else "Declined."
    return results
