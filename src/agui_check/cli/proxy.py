"""`agui-check proxy URL`"""

import sys
from functools import partial
from typing import Any

import click

from agui_check.base.credentials import public_url
from agui_check.base.errors import describe_error
from agui_check.base.secrets import Secrets
from agui_check.base.untrusted import printable
from agui_check.cli import params as shared
from agui_check.cli.console import inform
from agui_check.cli.listening import Recording
from agui_check.cli.output import Output
from agui_check.cli.serving import serve_and_report
from agui_check.config.options import Options
from agui_check.exchange.exchange import Exchange
from agui_check.exchange.totals import Totals
from agui_check.monitor.middleware import CheckMiddleware
from agui_check.monitor.proxy import ReverseProxy
from agui_check.results.report import Finding, Report


class _Session(CheckMiddleware):
    """Prints findings as they happen, and adds up the exchanges."""

    def __init__(
        self, proxy: ReverseProxy, options: Options, secrets: Secrets, output: Output
    ) -> None:
        super().__init__(proxy, lambda _: None, options=options, max_bytes=sys.maxsize)
        self._totals = Totals(options)
        self._problem: str | None = None
        self.origin = f"{proxy.upstream.scheme}://{proxy.upstream.netloc.decode()}"
        self.secrets = secrets
        self._recording = Recording(output)
        self.wants_bodies = self._recording.wants_bodies
        self._output = output
        self._count = 0

    def began(self, exchange: Exchange) -> None:
        self._count += 1
        exchange.name = f"exchange {self._count}"
        self._recording.began(exchange)

    def found(self, exchange: Exchange, findings: list[Finding]) -> None:
        where = f"{exchange.name} at {exchange.secrets.show(exchange.url)}"
        self._output.show_findings(where, findings)

    def ended(self, exchange: Exchange) -> None:
        assert exchange.report
        self._recording.ended(exchange)
        exchange.report.target = exchange.name
        if not exchange.is_empty_replay:
            self._output.show_conclusion(exchange.report)
        self._totals.add(exchange.name, exchange)

    def gave_up(self, exchange: Exchange | None, error: Exception) -> None:
        name = exchange.name if exchange else "an exchange"
        if exchange:
            self._recording.ended(exchange)
        cause = describe_error(error)
        self._totals.add_unchecked(name, cause)
        self._problem = printable(f"{name} was not checked: {cause}")
        inform(self._problem)

    def report(self, target: str) -> Report:
        report = self._totals.report(target)
        if self._problem:
            report.withhold_verdict(self._problem)
        return report


@click.command()
@click.argument("url")
@shared.port_option
@shared.rule_options
@shared.output_options
@shared.header_option
@shared.record_option
def proxy(url: str, port: int, **params: Any) -> int:
    """Watch a real frontend talk to the backend at URL, until Ctrl-C."""
    call = shared.Invocation(params)
    headers = shared.headers_from(params)
    secrets = Secrets(url, headers)
    show = secrets.show
    name = show(public_url(url))

    def on_failure(reason: str) -> str:
        inform(message := show(f"{name}: {reason}"))
        return message

    output = Output(call, detached=True, errors_conform=True)
    session = _Session(ReverseProxy(url, headers, on_failure), call.options, secrets, output)
    return serve_and_report(
        session, port, output, f"instead of {name}", partial(session.report, name)
    )
