"""What the reference backend tells its model. It needs no memory, but its faults keep one."""

import json

from reference_model import Json


class Memory:
    def __init__(self, faults: frozenset[str]) -> None:
        self._faults = faults
        self._first_requests: dict[str, Json] = {}  # by thread

    def view_of(self, request: Json) -> Json:
        """The request, with its state among the context."""
        faults, messages = self._faults, request["messages"]
        first = self._first_requests.get(request["threadId"], request)
        if faults & {"AGUI826", "AGUI827", "AGUI828"}:
            self._first_requests[request["threadId"]] = first
        if "AGUI824" in faults:
            messages = [message for message in messages if message["role"] != "developer"]
        if "AGUI826" in faults and first is not request:
            messages = [*first["messages"], *messages]
        if "AGUI828" in faults:
            earliest = next(iter(self._first_requests.values()))
            messages = [*earliest["messages"], *messages] if earliest is not first else messages
        if "AGUI829" in faults:
            messages = [
                m | {"role": "thought"} if m["role"] == "reasoning" else m for m in messages
            ]
        state = (first if "AGUI827" in faults else request).get("state")
        shown = [{"description": "The state", "value": json.dumps(state)}] if state else []
        return {
            "context": [*request.get("context", ()), *shown],
            "messages": _for_a_provider(messages),
        }


def _for_a_provider(messages: list[Json]) -> list[Json]:
    """A tool's error stands for its answer, and parallel calls share one message."""
    joined: list[Json] = []
    for message in messages:
        if message.get("toolCalls") and joined and joined[-1].get("toolCalls"):
            joined[-1] = joined[-1] | {"toolCalls": joined[-1]["toolCalls"] + message["toolCalls"]}
        else:
            joined.append(
                message | {"content": message["error"]} if message.get("error") else message
            )
    return joined
