"""Words that occur nowhere else, by which a thread's content is known in the model's prompt."""

import re
from collections import Counter
from enum import Enum

from agui_check.base.ids import new_id

_MARKER = re.compile(r"mark[\da-f]{8}")


class Marked(Enum):
    """Baselines store the names."""

    USER = "a message of the user"
    AGENT = "the agent's earlier message"
    DEVELOPER = "the developer message"
    ANSWER = "the tool's answer"
    ERROR = "the text of the tool's error"
    CONTEXT = "the request's context"
    STATE = "the state"


class Markers:
    def __init__(self) -> None:
        self.kinds: dict[str, Marked] = {}
        self.threads: dict[str, str] = {}
        self.scenarios: dict[str, str] = {}

    def new(self, kind: Marked, thread_id: str, scenario: str) -> str:
        marker = f"mark{new_id()[:8]}"
        self.kinds[marker], self.threads[marker] = kind, thread_id
        self.scenarios[marker] = scenario
        return marker

    def threads_in(self, text: str) -> set[str]:
        return {self.threads[marker] for marker in self.count(text)}

    def scenarios_in(self, text: str) -> set[str]:
        return {self.scenarios[marker] for marker in self.count(text)}

    def count(self, text: str) -> Counter[str]:
        return Counter(found for found in _MARKER.findall(text) if found in self.kinds)
