"""Saying why a reply of the script was never played."""

from agui_check.base.untrusted import quote
from agui_check.base.wording import plural
from agui_check.scripted_model.replies import Reply
from agui_check.scripted_model.server import ScriptedModel


def explain(model: ScriptedModel) -> str:
    reply = model.unplayed[0]
    offered = sorted({tool.name for call in model.calls for tool in call.prompt.tools})
    names = [call.name for call in reply.calls] if isinstance(reply, Reply) else []
    if not model.calls:
        why = "the backend never called the model; make its client after `agui_model` is set up"
    elif missing := [name for name in names if name not in offered]:
        tools = ", ".join(map(quote, offered)) or "no tool"
        why = f"it calls {quote(missing[0])}, but the backend offered the model {tools}"
    else:
        why = f"the backend made only {plural(len(model.calls), 'call')} of the model"
    return f"a reply of the scripted model was never played: {why}"
