"""The frontend tools that the probe offers. They do nothing, since nobody runs them."""

from agui_check.base.jsontext import Json
from agui_check.scripted_model.replies import Call


def _tool(name: str, description: str, *parameters: str) -> Json:
    properties = {parameter: {"type": "string"} for parameter in parameters}
    schema = {"type": "object", "properties": properties, "required": [*parameters]}
    return {"name": name, "description": description, "parameters": schema}


NOTE, COLOR, PING = "agui_check_note", "agui_check_color", "agui_check_ping"
TOOLS = [
    _tool(NOTE, "Show a note on the page.", "text"),
    _tool(COLOR, "Set the page's color.", "color"),
    _tool(PING, "Check that the page is there."),
]
TWO_CALLS = [Call(NOTE, {"text": "first of two"}), Call(COLOR, {"color": "midnight blue"})]
PROMPT = f'Call the tool {NOTE} with the text "hello". Do nothing else.'
