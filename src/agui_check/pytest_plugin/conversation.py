"""A thread for tests to drive: each turn is checked, and a fault fails the test."""

from abc import ABC, abstractmethod
from collections.abc import Awaitable, Callable
from functools import partial
from typing import Any, Generic, TypeVar

from anyio.from_thread import BlockingPortal

from agui_check.api import assert_conforms
from agui_check.base.errors import CheckError
from agui_check.client_model.client import Json
from agui_check.config.options import Options
from agui_check.driver.requests import user_message
from agui_check.driver.thread import Thread, Turn, base_request, tool_answer
from agui_check.net.endpoint import Endpoint

__tracebackhide__ = True


T = TypeVar("T")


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

    def _resume_entries(self, payload: object, status: str) -> list[Json]:
        last = self._thread.last
        if not (last and last.interrupts):
            raise AssertionError("there is no interrupt to resume")
        answer = {"status": status} | ({} if payload is None else {"payload": payload})
        return [{"interruptId": interrupt["id"], **answer} for interrupt in last.interrupts]

    @abstractmethod
    def send(self, *messages: Json, **members: Any) -> T:
        """Add these messages to the history, and run the agent."""

    def say(self, content: str | list[Json], **members: Any) -> T:
        return self.send(user_message(content), **members)

    def answer(
        self, call: Json | str, content: str | list[Json], error: str | None = None, **members: Any
    ) -> T:
        """Answer a pending tool call, given as itself or by its id."""
        return self.send(
            tool_answer(call if isinstance(call, str) else call["id"], content, error), **members
        )

    def resume(self, payload: object = None, **members: Any) -> T:
        """Resolve every open interrupt with this payload."""
        return self.send(resume=self._resume_entries(payload, "resolved"), **members)

    def cancel(self, **members: Any) -> T:
        """Cancel every open interrupt."""
        return self.send(resume=self._resume_entries(None, "cancelled"), **members)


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
