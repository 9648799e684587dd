"""Steps that send content parts, with controls that show which part a failure is owed to."""

from collections.abc import Callable

from agui_check.backend_suite.markers import Marked
from agui_check.backend_suite.plan import Step
from agui_check.backend_suite.runner import ScenarioRunner
from agui_check.base.jsontext import Json
from agui_check.driver.requests import user_message
from agui_check.rules import probe

Steps = tuple[Step, ...]
# From a name for the parts, the parts and a control, the steps that send them on a new thread.
Carrier = Callable[[str, list[Json], Steps], Steps]

_TEXT_ALONE = "a list of one text part"
# Bytes and a handle, so there is nothing for the backend to fetch.
_UNUSABLE: dict[str, Json] = {
    "an inline video": {
        "type": "video",
        "source": {"type": "data", "value": "AAAA", "mimeType": "video/x-agui-check"},
    },
    "another provider's file handle": {
        "type": "document",
        "source": {"type": "file", "value": "file-agui-check", "provider": "agui-check"},
    },
}
_PIXEL = (
    "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAAAAAA6fptVAAAACklEQVR4nGP4DwABAQEAsTj2FAAAAABJRU5ErkJggg=="
)
_IMAGE = {"type": "image", "source": {"type": "data", "value": _PIXEL, "mimeType": "image/png"}}


def in_message(what: str, parts: list[Json], control: Steps) -> Steps:
    def act(runner: ScenarioRunner) -> Json:
        prompt = runner.setting.prompt
        if not isinstance(prompt, list):
            prompt = [{"type": "text", "text": runner.mark(prompt, Marked.USER)}]
        return runner.thread.next_request(user_message([*prompt, *parts]))

    refusal = probe.UNUSABLE_PART_FAILS
    return (Step(f"a message with {what}", act, refusal=refusal, control=control, new_thread=True),)


def with_unusable(carry: Carrier) -> Steps:
    """All at once; if that fails, each by itself, and then none."""
    none = carry(_TEXT_ALONE, [], ())
    each = (step for what, part in _UNUSABLE.items() for step in carry(what, [part], none))
    return carry(" and ".join(_UNUSABLE), [*_UNUSABLE.values()], (*each,))


WITH_IMAGE = in_message("text and an inline image", [_IMAGE], in_message(_TEXT_ALONE, [], ()))
