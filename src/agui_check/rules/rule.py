"""The shape of a rule declaration."""

from functools import cached_property
from typing import Literal

from msgspec import Struct

from agui_check.rules.editions import EDITIONS, Edition
from agui_check.rules.examples import Example

Severity = Literal["error", "warning", "info"]
Level = Literal["error", "warning", "info", "off"]
Layer = Literal["core", "transport", "probe", "request", "client"]
# What a rule needs, beyond the events, before it can be evaluated.
Need = Literal[
    "request",
    "headers",
    "timing",
    "ending",
    "sse",
    "protobuf",
    "feature",
    "thread",
    "probe",
    "model",
    "adapter",
]

SPEC = "https://docs.ag-ui.com/spec/1.0/"

_CATEGORIES = {
    "0": "lifecycle",
    "1": "text",
    "2": "toolcall",
    "3": "state",
    "4": "reasoning",
    "5": "transport",
    "6": "subagent",
    "7": "chunk",
    "75": "conversation",
    "9": "hygiene",
}


class Client(Struct, frozen=True):
    """What `@ag-ui/client` does when it meets a fault."""

    effect: Literal["aborts", "warns", "silent"]
    text: str
    reads_nothing: bool = False  # which is as bad as aborting


ABORTS = Client("aborts", "aborts the run")


def warns(consequence: str) -> Client:
    return Client("warns", f"warns, and {consequence}")


def silent(consequence: str) -> Client:
    return Client("silent", f"stays silent; {consequence}")


UNAFFECTED = silent("the run is unaffected")


class Advice(Struct, frozen=True):
    """A fix in place of a rule's own, which an older client could not bear."""

    fix: str
    silences: bool = False  # the finding too, unless it is an error or the user set its level


class Rule(Struct, eq=False, dict=True):
    id: str
    title: str
    levels: tuple[Level, ...]  # in the order of EDITIONS; the last holds from its edition on
    spec: str
    client: Client
    why: str
    fix: str
    bad: Example
    good: Example
    layer: Layer = "core"
    needs: Need | None = None

    def level(self, edition: Edition) -> Level:
        return self.level_in[edition]

    @cached_property
    def level_in(self) -> dict[Edition, Level]:
        last = len(self.levels) - 1
        return {edition: self.levels[min(n, last)] for n, edition in enumerate(EDITIONS)}

    @cached_property
    def spec_url(self) -> str:
        return self.spec if self.spec.startswith("https:") else SPEC + self.spec

    @cached_property
    def category(self) -> str:
        return _CATEGORIES.get(self.id[4:6]) or _CATEGORIES.get(self.id[4], self.layer)
