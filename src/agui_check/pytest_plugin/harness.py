"""What the `agui` fixture is."""

from collections.abc import AsyncIterator, Sequence
from contextlib import ExitStack, asynccontextmanager
from functools import partial
from typing import Any

import pytest
from anyio.from_thread import BlockingPortal

from agui_check.backend_suite.suite import aprobe
from agui_check.client_suite.suite import check_client
from agui_check.config.options import Options, configure
from agui_check.net.endpoint import Endpoint, GivenHeaders, connect
from agui_check.protocol.request import parse_call
from agui_check.pytest_plugin.conversation import AsyncConversation, Conversation, FailingTheTest
from agui_check.results.report import Report
from agui_check.results.scenarios import NONE_EXERCISED

__tracebackhide__ = True


class Harness:
    """A target is an ASGI app or a URL. Settings are those of `check`."""

    def __init__(
        self,
        portal: BlockingPortal,
        stack: ExitStack,
        options: Options,
        timeout: float,
        baseline: str | None,
    ) -> None:
        self._baseline = baseline
        self._portal = portal
        self._stack = stack
        self._options = options
        self._timeout = timeout
        self._endpoints: dict[tuple[object, ...], Endpoint] = {}

    def __call__(
        self,
        target: Any,
        request: object = None,
        *,
        path: str = "/",
        headers: GivenHeaders = (),
        timeout: float | None = None,
        agent: str | None = None,
        **settings: Any,
    ) -> Conversation:
        """A new thread. `request` has the members that each of its requests starts from."""
        # The threads of one test share the app's lifespan.
        key = id(target), path, repr(headers), timeout, agent or parse_call(request or {}).agent
        if key not in self._endpoints:
            connection = connect(
                target, path=path, headers=headers, timeout=timeout or self._timeout, agent=agent
            )
            with FailingTheTest():
                entered = self._portal.wrap_async_context_manager(connection)
                self._endpoints[key] = self._stack.enter_context(entered)
        return Conversation(
            self._portal, self._endpoints[key], configure(self._options, **settings), request
        )

    @asynccontextmanager
    async def connect(
        self,
        target: Any,
        request: object = None,
        *,
        path: str = "/",
        headers: GivenHeaders = (),
        timeout: float | None = None,
        agent: str | None = None,
        **settings: Any,
    ) -> AsyncIterator[AsyncConversation]:
        """A new thread whose turns are awaited, with the app on the test's own event loop."""
        async with connect(
            target, path=path, headers=headers, timeout=timeout or self._timeout, agent=agent
        ) as endpoint:
            yield AsyncConversation(endpoint, configure(self._options, **settings), request)

    def probe(self, target: Any, scenario: str, request: object = None, **settings: Any) -> Report:
        """Run one scenario. It fails or skips the test unless the scenario passes."""
        settings = {"options": self._options, "timeout": self._timeout, **settings}
        with FailingTheTest():
            report = self._portal.call(
                partial(aprobe, target, request, only=[scenario], **settings)
            )
        if model := settings.get("model"):
            model.reset()  # what a scenario left unplayed is in its report
        return _require_pass(report, scenario)

    def client(self, command: str | Sequence[Any], scenario: str, **settings: Any) -> Report:
        """Run one scenario of the client suite, as `probe` does one of its own."""
        settings = {"options": self._options, "baseline": self._baseline or {}, **settings}
        with FailingTheTest():
            report = check_client(command, only=[scenario], **settings)
        return _require_pass(report, scenario)


def _require_pass(report: Report, scenario: str) -> Report:
    if report.problem and report.problem.startswith(NONE_EXERCISED) and report.scenarios:
        pytest.skip(f"not exercised: {report.scenarios[-1].reason}")
    if not report.ok:
        why = "could not be checked" if report.problem else "failed"
        raise AssertionError(f"the scenario {scenario} {why}\n\n{report}")
    return report
