"""Running the client's command against one scenario at a time, each at its own URL."""

import threading
import time
from collections.abc import Sequence

from agui_check.base.jsontext import loads
from agui_check.base.process import Process
from agui_check.base.secrets import Secrets
from agui_check.client_suite.plan import Plan
from agui_check.client_suite.playing import response_of, steps_of
from agui_check.client_suite.visit import Visit
from agui_check.config.options import Options, configure
from agui_check.exchange.exchange import Listener, ProbeNotes
from agui_check.mock.server import MockBackend, Received, Response
from agui_check.net.asgi import Message, Receive, Send, respond
from agui_check.net.server import without_proxy
from agui_check.rules import RULES

MOST_REQUESTS = 20  # a client that sends more is going round in circles

_OF_RESPONSES = [
    rule.id
    for rule in RULES.values()
    if rule.category not in ("request", "conversation", "client") and rule.needs != "probe"
]
_OUTCOMES = "success", "interrupt", "cancelled", "error", "rejected"
_MOST_OUTPUT = 16 << 20
_POLL_SECONDS = 0.01


class Stage:
    """An ASGI app. Any thread may call `visit`, and setting `closing` ends them all."""

    def __init__(self, command: Sequence[str], options: Options, listener: Listener | None) -> None:
        self.closing = threading.Event()
        self._command, self._options, self._listener = command, options, listener
        self._backends: dict[str, MockBackend] = {}

    async def __call__(self, scope: Message, receive: Receive, send: Send) -> None:
        if backend := self._backends.get(scope["path"].strip("/").partition("/")[0]):
            await backend(scope, receive, send)
        else:
            await respond(send, 404, [], b"")

    def visit(self, plan: Plan, base_url: str, timeout: float) -> Visit:
        visit = Visit()

        def script(received: Received) -> Response:
            turn = len(visit.received)
            if turn == 1:
                visit.sent_before_second = visit.received[0].exchange.checker.cursor.count
            steps = steps_of(plan, turn, received.json)
            if turn < len(plan.turns):
                visit.played.append([step for step in steps if isinstance(step, dict)])
            off = [*_OF_RESPONSES, *received.excused]
            received.exchange.probe = ProbeNotes(plan.name, off, judged=True)
            visit.received.append(received)
            return response_of(plan, turn, steps, judged=True)

        options = configure(self._options, scenario=plan.name)
        self._backends[plan.name] = MockBackend(script, options, self._listener)
        started = time.monotonic()
        with Process([*self._command, f"{base_url}/{plan.name}"], without_proxy()) as process:
            while process.status is None and len(visit.received) <= MOST_REQUESTS:
                if self.closing.wait(_POLL_SECONDS) or time.monotonic() - started > timeout:
                    break
            visit.status, visit.seconds = process.status, time.monotonic() - started
            lines = process.output(_MOST_OUTPUT).splitlines()
            visit.outcomes = [*filter(None, map(_outcome_in, lines))]
            visit.last_lines = process.last_lines(Secrets())
        del self._backends[plan.name]
        return visit


def _outcome_in(line: str) -> str | None:
    try:
        outcome = loads(line)["outcome"] if '"outcome"' in line else None
    except (ValueError, TypeError, KeyError, RecursionError):
        return None
    return str(outcome) if outcome in _OUTCOMES else None
