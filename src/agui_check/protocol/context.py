"""What the state machines share: the thread's history, the request, and the open run."""

from collections.abc import Callable
from functools import partial
from typing import Any

from msgspec import UNSET, Struct

from agui_check.base.untrusted import quote
from agui_check.results.cursor import Cursor, Place
from agui_check.results.findings import Findings
from agui_check.rules.rule import Rule
from agui_check.schema.events import Event
from agui_check.schema.messages import Message
from agui_check.schema.values import Absent, Tag

# A handler returns the streamed item that its event belongs to, if there is one.
Handlers = dict[type[Event], Callable[[Any], Any]]


class HeldMessage(Struct, gc=False):
    role: str
    owner: Tag
    place: Place | None  # None if it came in the request
    name: str | Absent = UNSET
    answers: str | None = None  # a tool message's toolCallId
    implied: bool = False  # known only as the parent of a tool call
    said: int = 0  # the fingerprint of its streamed text
    listed_as: Message | None = (
        None  # its entry in a snapshot, to tell when the next one repeats it
    )


class HeldCall(Struct, gc=False):
    name: str | Absent
    parent: str | Absent
    owner: Tag
    place: Place | None
    answered: bool = False
    answer: Place | None = None
    answer_dropped: bool = False  # by a snapshot, and not given again
    has_listed_result: bool = False  # in a snapshot

    @property
    def has_result(self) -> bool:
        """Whether the client holds one."""
        return (self.answered or self.has_listed_result) and not self.answer_dropped


class ThreadFacts:
    """What a client holds, and what its requests have sent. It outlasts each run."""

    def __init__(self) -> None:
        self.messages: dict[str, HeldMessage] = {}
        self.calls: dict[str, HeldCall] = {}
        self.encrypted: dict[tuple[str, str], int] = {}  # hashes, by subtype and entityId
        self.sent_texts: dict[str, object] = {}
        self.sent_arguments: dict[str, str] = {}

    def tool_of(self, call_id: str) -> str:
        call = self.calls.get(call_id)
        return (call and call.name) or ""

    def forget_messages(self) -> None:
        self.messages.clear()
        self.calls.clear()
        self.sent_texts.clear()
        self.sent_arguments.clear()


class RequestFacts:
    """What the request says. One that RUN_STARTED echoes lasts for that run alone."""

    def __init__(self) -> None:
        self.known = False
        self.was_known = False  # in any run
        self.frontend_tools: set[str] = set()
        self.undecided_calls: set[str] = set()  # paused on, and not answered by a resume entry
        # While a run has another id than the request, it may be a replay, with tools of its own.
        self.if_last_run: list[Callable[[], object]] | None = None

    def forget_echo(self) -> None:
        self.known = False
        self.frontend_tools.clear()


class RunFacts:
    """The open run. Like the official client, it has one table of owners for each kind of id."""

    def __init__(self) -> None:
        self.message_owners: dict[str, Tag] = {}
        self.call_owners: dict[str, Tag] = {}
        self.reasoning_owners: dict[str, Tag] = {}
        self.subagent_names: dict[str, str] = {}
        self.last_step: Place = 0  # where one last started
        self.has_output = False  # beside streamed items: a result, state or an activity

    def begin_run(self) -> None:
        # Cleared and not replaced, since the trackers keep references.
        self.message_owners.clear()
        self.call_owners.clear()
        self.reasoning_owners.clear()
        self.subagent_names.clear()
        self.has_output = False


class Context:
    """What lasts as long as the stream, and the facts of each other lifetime."""

    def __init__(self, findings: Findings, cursor: Cursor) -> None:
        self.findings = findings
        self.report = findings.add
        self.cursor = cursor
        self.is_replay = False
        self.features: set[str] = set()
        self.thread = ThreadFacts()
        self.request = RequestFacts()
        self.run = RunFacts()

    def report_by_tools(
        self, rule: Rule, message: str, pointer: str | None = None, **details: Any
    ) -> None:
        """For a finding that holds only if the run was offered the request's tools."""
        if self.request.if_last_run is None:
            self.report(rule, message, pointer, **details)
        else:
            details |= {"at": self.cursor.mark(), "event_type": self.cursor.event_type()}
            details.setdefault("about", self.findings.name_subject())
            self.request.if_last_run.append(partial(self.report, rule, message, pointer, **details))


def name_owner(tag: Tag) -> str:
    return "the main agent" if tag is UNSET else f"subagent {quote(tag)}"


def describe_wrong_owner(subject: str, owner: Tag, claimed: Tag) -> str:
    return f"{subject} belongs to {name_owner(owner)}, not to {name_owner(claimed)}"
