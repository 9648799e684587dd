"""ASGI middleware that checks the AG-UI exchanges of a running app, and never gets in their way."""

import inspect
import logging
import random
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

from agui_check.base.credentials import public_url
from agui_check.base.errors import CheckError, OptionError
from agui_check.base.secrets import Secrets
from agui_check.config.options import configure
from agui_check.exchange.exchange import Exchange, Listener
from agui_check.exchange.threads import Threads
from agui_check.monitor.watch import Watch
from agui_check.net.asgi import App, Message, Receive, Send, decoded
from agui_check.report.text import TextRenderer
from agui_check.results.report import Report

_LOG_LEVELS = {"error": logging.ERROR, "warning": logging.WARNING, "info": logging.DEBUG}
_log = logging.getLogger("agui_check")


class CheckMiddleware(Listener):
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
        self.secrets = Secrets()  # those that no request shows
        self._threads = Threads() if sample == 1 else None  # not where some exchanges go unseen
        self._random = random.Random()  # the app may rely on the sequence of the shared one

    async def __call__(self, scope: Message, receive: Receive, send: Send) -> None:
        if scope["type"] != "http" or scope["method"] != "POST" or not self._is_sampled():
            await self.app(scope, receive, send)
            return
        watch = Watch(partial(self._exchange, scope))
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
                    watch.sent(message)
                except Exception as error:
                    self._give_up(watch, error)
                if watch.is_complete:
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

    def gave_up(self, exchange: Exchange | None, error: Exception) -> None:
        name = exchange.secrets.show(exchange.url) if exchange else "an exchange"
        if isinstance(error, CheckError):
            _log.warning("%s was not checked: %s", name, error)
        else:
            _log.error("checking %s failed", name, exc_info=error)

    def _exchange(self, scope: Message, body: bytes) -> Exchange:
        url, query = self.origin + scope.get("path", ""), scope.get("query_string", b"")
        return Exchange(
            f"{url}?{query.decode('latin-1')}" if query else url,
            decoded(scope["headers"]),
            body,
            self.options,
            name=f"POST {public_url(url)}",
            threads=self._threads,
            listener=self,
            secrets=self.secrets.copy(),
            max_bytes=self._max_bytes,
        )

    def _is_sampled(self) -> bool:
        return self._sample == 1 or self._random.random() < self._sample

    def _finish(self, watch: Watch) -> object:
        try:
            if not watch.is_done:
                watch.finish()
                exchange = watch.exchange
                if exchange and exchange.report and not exchange.is_empty_replay:
                    return self._on_report(exchange.report)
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
        _log.log(level, "%s", (findings + renderer.conclusion(report, with_info=True)).rstrip())
