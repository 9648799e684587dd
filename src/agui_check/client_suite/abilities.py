"""What a client or its adapter may do without, though some checks depend on it."""

import re
from collections.abc import Callable
from dataclasses import dataclass

from agui_check.base.jsontext import Json
from agui_check.client_suite.visit import ECHO, Visit, calls_of, messages_of, objects_in
from agui_check.protocol.response import PROTOBUF_TYPE
from agui_check.rules import client as rules
from agui_check.rules.rule import Rule


@dataclass(frozen=True)
class Ability:
    lack: str
    is_shown: Callable[[Visit], bool]
    witnesses: tuple[str, ...] = ("plain",)  # a client that has it shows it in one of these
    warning: Rule | None = None  # which the first witness gives if the client does not

    @property
    def is_known_at_once(self) -> bool:
        return self.witnesses == ("plain",)


def admits(accept: str, media_type: str) -> bool:
    ranges = (entry.replace(" ", "").split(";") for entry in (accept or "*/*").lower().split(","))
    wanted = {name: not any(re.fullmatch(r"q=0\.?0*", p) for p in rest) for name, *rest in ranges}
    matching = media_type, media_type.partition("/")[0] + "/*", "*/*"
    return next((wanted[name] for name in matching if name in wanted), False)


def _in_a_request(has: Callable[[Json], object]) -> Callable[[Visit], bool]:
    return lambda visit: any(map(has, visit.requests))


def _on_an_item(key: str) -> Callable[[Visit], bool]:
    def has(request: Json) -> bool:
        return any(item.get(key) for item in (*messages_of(request), *calls_of(request)))

    return _in_a_request(has)


def _returns_our_metadata(request: Json) -> bool:
    items = *messages_of(request), *calls_of(request)
    return any("acme." in str(item.get("metadata")) for item in items)


OUTCOME = Ability("the command prints no outcome line", lambda visit: bool(visit.outcomes))
TOOL = Ability(
    f"the client does not offer {ECHO}",
    _in_a_request(lambda request: ECHO in (t.get("name") for t in objects_in(request, "tools"))),
)
PROTOBUF = Ability(
    "the client does not ask for protobuf",
    lambda visit: any(admits(each.header("accept"), PROTOBUF_TYPE) for each in visit.received),
)
STATE = Ability(
    "the client sends no state back",
    lambda visit: any(
        request.get("state") not in (None, {}, visit.requests[0].get("state"))
        for request in visit.requests
    ),
    ("state-snapshot", "patch-without-snapshot"),
    rules.NOT_SENT_BACK,
)
METADATA = Ability(
    "the client sends no metadata back",
    _in_a_request(_returns_our_metadata),
    ("metadata-merge", "metadata-of-calls"),
    rules.NOT_SENT_BACK,
)
ATTRIBUTION = Ability(
    "the client sends no subagentRunId back",
    _on_an_item("subagentRunId"),
    ("subagent",),
    rules.NOT_SENT_BACK,
)
REASONING = Ability(
    "the client sends no reasoning back",
    _in_a_request(lambda request: messages_of(request, "reasoning")),
    ("reasoning",),
)
RESUME = Ability(
    "the command resumes no interrupt",
    _in_a_request(lambda request: request.get("resume")),
    ("interrupt",),
    rules.WRONG_RESUME,
)
