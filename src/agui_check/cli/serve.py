"""`agui-check serve`"""

from collections.abc import Iterator
from typing import Any

import click

from agui_check.base.errors import CheckError
from agui_check.base.wording import plural
from agui_check.cli import params as shared
from agui_check.cli.listening import Recording
from agui_check.cli.output import Output
from agui_check.cli.serving import serve_and_report
from agui_check.client_suite.playing import script_of
from agui_check.config.options import Options, rule_named
from agui_check.mock.cors import Cors
from agui_check.mock.playback import Playback
from agui_check.mock.recorded import Conversation, bad_example_of, conversations_in
from agui_check.mock.server import MockBackend, Received, Response, Script
from agui_check.results.merging import Merger, labelled, report_of
from agui_check.results.report import Report, ScenarioFinding
from agui_check.rules import request
from agui_check.rules.editions import LATEST


class _Session:
    """Prints each request's findings as it comes, and adds them up."""

    def __init__(self, script: Script, options: Options, output: Output) -> None:
        self._script, self._options, self._output = script, options, output
        self._merger = Merger(options)
        self._count = 0

    def answer(self, received: Received) -> Response:
        name, report = received.exchange.name, received.report
        if refusal := received.exchange.request is None and "the request is not a JSON object":
            finding = ScenarioFinding(request.MALFORMED.id, refusal, "not-an-object", LATEST)
            report = report_of(finding, self._options)
        report.target = name
        self._count += 1
        self._merger.add(labelled(report, exchange=name))
        self._output.show_findings(name, report.diagnostics)
        self._output.show_conclusion(report)
        if refusal:
            raise CheckError(refusal)
        return self._script(received)

    def report(self) -> Report:
        target = "the frontend's requests"
        report = self._merger.report(target, [f"checked {plural(self._count, 'request')}"])
        if not self._count:
            report.withhold_verdict("nothing was checked; no request came")
        return report


@click.command()
@click.argument("recordings", nargs=-1, type=shared.FILE)
@click.option("--scenario", metavar="NAME", help="Play this scenario of `agui-check client`.")
@click.option(
    "--origin", "origins", multiple=True, metavar="URL", help="Also let pages of this origin call."
)
@shared.port_option
@shared.rule_options
@shared.output_options
@shared.record_option
def serve(recordings: tuple[str, ...], port: int, **params: Any) -> int:
    """Be the backend of a frontend, and check its requests, until Ctrl-C.

    It plays RECORDINGS turn by turn, or a --scenario, or with `--rule ID` that rule's bad example.
    """
    played_rules = [given for given in params["rules"] if "=" not in given]
    params["rules"] = [given for given in params["rules"] if "=" in given]
    if bool(recordings) + bool(params["scenario"]) + len(played_rules) > 1:
        raise click.UsageError("name recordings, one --scenario or one --rule ID")
    call = shared.Invocation(params)
    if recordings:
        script, what = _playing([*_conversations_in(recordings)])
    elif played_rules:
        script, what = _playing([bad_example_of(rule_named(played_rules[0]), call.options.spec)])
    elif params["scenario"]:
        script, what = script_of(params["scenario"]), f"the scenario {params['scenario']}"
    else:
        raise click.UsageError("name a recording to play, a --scenario or a --rule ID")

    output = Output(call, recordings, detached=True, errors_conform=True)
    session = _Session(script, call.options, output)
    app = Cors(MockBackend(session.answer, call.options, Recording(output)), params["origins"])
    return serve_and_report(app, port, output, f"for {what}", session.report)


def _conversations_in(paths: tuple[str, ...]) -> Iterator[Conversation]:
    for path in paths:
        try:
            yield from conversations_in(path)
        except CheckError as error:
            raise CheckError(f"{path}: {error}") from None


def _playing(conversations: list[Conversation]) -> tuple[Script, str]:
    playback = Playback(conversations)
    return lambda received: playback.answer(received.json), plural(len(playback), "recorded turn")
