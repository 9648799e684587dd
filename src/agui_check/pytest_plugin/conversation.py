"""A thread for tests to drive: each turn is checked, and a fault fails the test."""

from abc import ABC, abstractmethod
from collections.abc import Awaitable, Callable, Sequence
from functools import partial
from typing import Any, Generic, TypeVar

from anyio.from_thread import BlockingPortal

from agui_check.api import assert_conforms
from agui_check.base.errors import CheckError
from agui_check.base.jsontext import Json
from agui_check.config.options import Options
from agui_check.driver.requests import user_message
from agui_check.driver.thread import Thread, base_request, tool_answer
from agui_check.driver.turn import Turn
from agui_check.net.endpoint import Endpoint

__tracebackhide__ = True


T = TypeVar("T")


def _id_of(given: Json | str) -> str:
    return given if isinstance(given, str) else str(given["id"])


class Turns(ABC, Generic[T]):
    """`T` is a Turn, or in async code an awaitable of one. Keywords are RunAgentInput members."""

    def __init__(self, endpoint: Endpoint, options: Options, request: object) -> None:
        self._endpoint = endpoint
        self._options = options
        self._thread = Thread(endpoint, base_request(endpoint, request or {}))

    def _exchange(self, *messages: Json, **members: Any) -> Callable[[], Awaitable[Turn]]:
        return partial(
            self._thread.send, self._thread.next_request(*messages, **members), self._options
        )

    def _checked(self, turn: Turn) -> Turn:
        if not turn.exchange.status:
            raise CheckError(turn.exchange.problem)
        if turn.report is None:
            refusal = turn.exchange.describe_refusal()
            raise AssertionError(f"{self._endpoint.name} refused the request with {refusal}")
        assert_conforms(turn.report)
        return turn

    def _resume_entries(self, payload: object, chosen: Sequence[Json | str] | None) -> list[Json]:
        """A request has to settle every open interrupt, so those not chosen are cancelled."""
        last = self._thread.last
        if not (last and last.interrupts):
            raise AssertionError("there is no interrupt to resume")
        open_ids = [interrupt["id"] for interrupt in last.interrupts]
        resolved = open_ids if chosen is None else [*map(_id_of, chosen)]
        if unknown := set(resolved).difference(open_ids):
            raise AssertionError(f"{unknown.pop()!r} is none of the open interrupts, {open_ids}")
        answer = {"status": "resolved"} | ({} if payload is None else {"payload": payload})
        return [
            {"interruptId": id} | (answer if id in resolved else {"status": "cancelled"})
            for id in open_ids
        ]

    @abstractmethod
    def send(self, *messages: Json, **members: Any) -> T:
        """Add these messages to the history, and run the agent."""

    def say(self, content: str | list[Json], **members: Any) -> T:
        return self.send(user_message(content), **members)

    def answer(
        self, call: Json | str, content: str | list[Json], error: str | None = None, **members: Any
    ) -> T:
        """Answer a pending tool call, given as itself or by its id."""
        return self.send(tool_answer(_id_of(call), content, error), **members)

    def resume(
        self, payload: object = None, interrupt: Json | str | None = None, **members: Any
    ) -> T:
        """Resolve every open interrupt with this payload, or else one, and cancel the others."""
        chosen = None if interrupt is None else [interrupt]
        return self.send(resume=self._resume_entries(payload, chosen), **members)

    def cancel(self, **members: Any) -> T:
        """Cancel every open interrupt."""
        return self.send(resume=self._resume_entries(None, []), **members)


class AsyncConversation(Turns[Awaitable[Turn]]):
    async def send(self, *messages: Json, **members: Any) -> Turn:
        with FailingTheTest():
            return self._checked(await self._exchange(*messages, **members)())


class Conversation(Turns[Turn]):
    def __init__(
        self, portal: BlockingPortal, endpoint: Endpoint, options: Options, request: object
    ) -> None:
        super().__init__(endpoint, options, request)
        self._portal = portal

    def send(self, *messages: Json, **members: Any) -> Turn:
        with FailingTheTest():
            return self._checked(self._portal.call(self._exchange(*messages, **members)))


class FailingTheTest:
    """What cannot be checked fails the test in one line, without our stack."""

    def __enter__(self) -> None:
        pass

    def __exit__(self, kind: object, error: BaseException | None, traceback: object) -> None:
        if isinstance(error, CheckError):
            raise AssertionError(f"could not check: {error}") from None
