"""ASGI middleware that checks the AG-UI exchanges of a running app, and never gets in their way."""

import inspect
import logging
import random
from collections.abc import Callable, Iterator
from typing import Any

from agui_check.base.errors import CheckError, OptionError
from agui_check.base.untrusted import printable
from agui_check.config.options import configure
from agui_check.exchange.record import Exchange
from agui_check.exchange.traffic import Threads
from agui_check.monitor.watch import Watch
from agui_check.net.asgi import App, Message, Receive, Send
from agui_check.report.text import TextRenderer
from agui_check.results.report import Finding, Report

_LOG_LEVELS = {"error": logging.ERROR, "warning": logging.WARNING, "info": logging.DEBUG}
_log = logging.getLogger("agui_check")


class CheckMiddleware:
    """`on_report` gets the `Report` of each exchange; without it, findings are logged.

    `sample` is the share of requests to look at, and `max_bytes` the longest response to check.
    """

    def __init__(
        self,
        app: App,
        on_report: Callable[[Report], object] | None = None,
        *,
        sample: float = 1.0,
        max_bytes: int = 64 * 1024 * 1024,
        **settings: Any,
    ) -> None:
        if not 0 <= sample <= 1:
            raise OptionError("sample must be between 0 and 1")
        self.app = app
        self.options = configure(**settings)
        self._on_report = on_report or log_report
        self._sample = sample
        self._max_bytes = max_bytes
        self.origin = ""  # what goes before a path, in recordings
        self._threads = Threads(remember=sample == 1)
        self._random = random.Random()  # the app may rely on the sequence of the shared one

    async def __call__(self, scope: Message, receive: Receive, send: Send) -> None:
        if scope["type"] != "http" or scope["method"] != "POST" or not self._is_sampled():
            await self.app(scope, receive, send)
            return
        watch = Watch(
            self.origin + scope.get("path", ""),
            scope,
            self._threads,
            self.options,
            self._max_bytes,
            self.begun,
        )
        callback_result = None

        async def receive_watched() -> Message:
            message = await receive()
            if not watch.is_done:
                watch.received(message)
            return message

        async def send_watched(message: Message) -> None:
            nonlocal callback_result
            if isinstance(message.get("headers"), Iterator):
                message = {**message, "headers": [*message["headers"]]}
            try:
                await send(message)
            except OSError:
                watch.client_left = True
                raise
            if not watch.is_done:
                try:
                    if found := watch.sent(message):
                        self.found(watch.exchange, found)
                except Exception as error:
                    self._give_up(watch, error)
                if watch.exchange.ending:
                    callback_result = self._finish(watch)

        try:
            await self.app(scope, receive_watched, send_watched)
        except BaseException as error:
            # Being cancelled is the server's doing, and says nothing about the app.
            watch.client_left |= not isinstance(error, Exception)
            raise
        finally:
            callback_result = callback_result or self._finish(watch)
            if inspect.isawaitable(callback_result):
                try:
                    await callback_result
                except Exception as error:
                    self._give_up(watch, error)

    def begun(self, exchange: Exchange) -> None:
        """For subclasses: an exchange has turned out to be AG-UI."""

    def found(self, exchange: Exchange, findings: list[Finding]) -> None:
        """For subclasses: findings, as they happen."""

    def finished(self, exchange: Exchange, report: Report) -> object:
        return self._on_report(report)

    def gave_up(self, exchange: Exchange, error: Exception) -> None:
        if isinstance(error, CheckError):
            _log.warning("%s was not checked: %s", printable(exchange.url), error)
        else:
            _log.error("checking %s failed", printable(exchange.url), exc_info=error)

    def _is_sampled(self) -> bool:
        return self._sample == 1 or self._random.random() < self._sample

    def _finish(self, watch: Watch) -> object:
        try:
            if not watch.is_done and (result := watch.finish()):
                self.found(watch.exchange, result[1])
                return self.finished(watch.exchange, result[0])
        except Exception as error:
            self._give_up(watch, error)
        return None

    def _give_up(self, watch: Watch, error: Exception) -> None:
        watch.is_done = True
        self.gave_up(watch.exchange, error)


def log_report(report: Report) -> None:
    level = _LOG_LEVELS[report.summary.worst]
    if _log.isEnabledFor(level):
        renderer = TextRenderer()
        findings = renderer.findings(report.target, report.diagnostics)
        _log.log(level, "%s", (findings + renderer.conclusion(report)).rstrip())
