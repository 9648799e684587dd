"""`agui-check TARGET...`"""

import os
import re
import sys
from collections.abc import Sequence
from functools import partial
from io import BufferedIOBase
from itertools import groupby
from typing import Any, cast

import click

from agui_check import __version__
from agui_check.base.errors import CheckError
from agui_check.cli import params as shared
from agui_check.cli.files import check_files
from agui_check.cli.output import Output
from agui_check.config.options import Options
from agui_check.recordings.files import check_recording
from agui_check.results.report import Failure, Report

_EPILOG = """\b
Other commands, each with its own --help:
  probe URL    run the conformance suite against a live backend
  model        serve the scripted model for a backend to use
  client       run the conformance suite against a client
  proxy URL    watch a real frontend talk to its backend
  serve FILE   play a recording to a frontend
  shrink FILE  cut a recording down to one finding
  rules        list the rules
  explain ID   explain one rule

Exit codes: 0 passed, 1 findings at or above the threshold, 2 could not check.
"""


class _DefaultCommand(click.Command):
    def format_usage(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        formatter.write_usage("agui-check", "[OPTIONS] TARGET...")


@click.command(
    cls=_DefaultCommand, epilog=_EPILOG, context_settings={"help_option_names": ["-h", "--help"]}
)
@click.argument("targets", nargs=-1, type=shared.FILE)
@shared.input_option
@shared.rule_options
@shared.output_options
@shared.endpoint_options
@click.option("--protobuf", is_flag=True, help="Ask a URL for the protobuf binding.")
@click.option(
    "--jobs",
    type=click.IntRange(min=1),
    metavar="N",
    help="Check N files at once.  [default: all cores]",
)
@click.version_option(__version__, prog_name="agui-check", message="%(prog)s %(version)s")
def check(targets: tuple[str, ...], **params: Any) -> int:
    """Check AG-UI streams. A TARGET is a recording, a folder, - for stdin, or an endpoint's URL."""
    if not targets:
        raise click.UsageError("name a file, a folder, - for stdin, or a URL; see --help")
    call, request = shared.Invocation(params), shared.request_from(params)
    connection = call.connection
    if params["record"] and not any(map(_is_url, targets)):
        raise click.UsageError("--record needs a URL to record")
    if params["agent"] and not any(map(_is_url, targets)):
        raise click.UsageError("--agent needs the URL of a runtime")
    passed_over: list[Failure] = []
    sources = [source for target in targets for source in _sources(target, passed_over)]
    inputs = (0 if source == "-" else source for source in sources if isinstance(source, str))
    several = len(targets) > 1 or os.path.isdir(targets[0])
    with Output(call, inputs, several=several, errors_conform=request is not None) as output:
        output.pass_over(passed_over)
        for are_files, group in groupby(sources, _is_file):
            if are_files:
                jobs = params["jobs"] or call.project.jobs
                results = check_files([*map(str, group)], request, call.options, jobs)
            else:
                results = (
                    _check_stream(source, request, call, connection, output) for source in group
                )
            for result in results:
                if isinstance(result, Failure):
                    output.add_failure(_public_name(result.target), result.message)
                else:
                    output.add(result, shown=not are_files)
    return output.close()


def _sources(target: str, passed_over: list[Failure]) -> Sequence[str | Failure]:
    if target == "-" or not os.path.isdir(target):
        return [target]
    from agui_check.recordings.folders import recordings_in

    try:
        found, others = recordings_in(target)
    except CheckError as error:
        return [Failure(target, str(error))]
    passed_over += others
    return found


def _is_file(source: str | Failure) -> bool:
    return isinstance(source, str) and source != "-" and not _is_url(source)


def _check_stream(
    source: str | Failure,
    request: object,
    call: shared.Invocation,
    connection: dict[str, Any],
    output: Output,
) -> Report | Failure:
    if isinstance(source, Failure):
        return source
    try:
        if source == "-":
            return _check_stdin(request, call.options, output)
        return _check_url(source, request, call.options, connection, call.params, output)
    except CheckError as error:
        return Failure(source, str(error))


def _check_stdin(request: object, options: Options, output: Output) -> Report:
    if sys.stdin is None:
        raise CheckError("it is closed")
    show = partial(output.show_findings, "stdin")
    return check_recording(
        cast(BufferedIOBase, sys.stdin.buffer), "stdin", request, options, on_findings=show
    )


def _is_url(target: str) -> bool:
    return re.match(r"\w{2,}://", target) is not None


def _public_name(target: str) -> str:
    from agui_check.base.credentials import public_url

    return "stdin" if target == "-" else public_url(target) if ":" in target else target


def _check_url(
    url: str,
    request: object,
    options: Options,
    connection: dict[str, Any],
    params: shared.Params,
    output: Output,
) -> Report:
    from agui_check.base.blocking import run_blocking
    from agui_check.cli.listening import RecordingAndPrinting
    from agui_check.driver.endpoint_check import check_once
    from agui_check.net.endpoint import connect

    async def run() -> Report:
        async with connect(url, **connection) as endpoint:
            endpoint.listener = RecordingAndPrinting(output)
            return await check_once(endpoint, request, options, protobuf=params["protobuf"])

    return run_blocking(run())
