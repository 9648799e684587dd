"""Passing what happens at an endpoint on to the output."""

from agui_check.cli.output import Output
from agui_check.exchange.exchange import Exchange, Listener
from agui_check.results.report import Finding


class Recording(Listener):
    def __init__(self, output: Output) -> None:
        self.wants_bodies = output.recorder is not None
        self._output = output

    def began(self, exchange: Exchange) -> None:
        if self._output.recorder:
            self._output.recorder.began(exchange)

    def ended(self, exchange: Exchange) -> None:
        if self._output.recorder:
            self._output.recorder.ended(exchange)

    def amended(self, exchange: Exchange) -> None:
        if self._output.recorder:
            self._output.recorder.amended(exchange)


class RecordingAndPrinting(Recording):
    def found(self, exchange: Exchange, findings: list[Finding]) -> None:
        self._output.show_findings(exchange.secrets.show(exchange.name), findings)
