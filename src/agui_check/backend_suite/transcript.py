"""What the model was told and said, as a report shows it."""

from agui_check.base.secrets import Secrets
from agui_check.base.untrusted import clip
from agui_check.results.report import ShownModelCall
from agui_check.results.view import ShownMessage
from agui_check.scripted_model.prompt import Part
from agui_check.scripted_model.server import ModelCall

_LONGEST = 2000


def shown_call(call: ModelCall, secrets: Secrets) -> ShownModelCall:
    def show(*pieces: str) -> str:
        return clip(secrets.show(" ".join(filter(None, pieces))), _LONGEST)

    said = call.said
    told = [ShownMessage(m.role, show(*map(_words, m.parts))) for m in call.prompt.messages]
    reasoning = said.reasoning and f"[reasoning] {said.reasoning}"
    calls = (f"[call {each.name}] {each.text}" for each in said.calls)
    failure = f"[{said.failure}]" if said.failure else ""
    return ShownModelCall(told, show(reasoning, said.text, *calls, failure))


def _words(part: Part) -> str:
    label = f"{part.kind} {part.name}".strip()
    return part.text if part.kind == "text" else f"[{label}] {part.text}"
