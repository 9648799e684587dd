"""`agui-check TARGET...`"""

import os
import re
import sys
from functools import partial
from io import BufferedIOBase
from typing import Any, cast

import click

from agui_check import __version__
from agui_check.cli import params as shared
from agui_check.cli.console import inform
from agui_check.cli.output import Output
from agui_check.errors import CheckError
from agui_check.options import Options
from agui_check.recordings.files import check_file, check_recording
from agui_check.report.words import plural
from agui_check.result import Report

_EPILOG = """\b
Other commands, each with its own --help:
  probe URL    run the conformance suite against a live backend
  proxy URL    watch a real frontend talk to its backend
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
@click.version_option(__version__, prog_name="agui-check", message="%(prog)s %(version)s")
def check(targets: tuple[str, ...], **params: Any) -> int:
    """Check AG-UI streams. A TARGET is a recording, a folder, - for stdin, or an endpoint's URL."""
    if not targets:
        raise click.UsageError("name a file, a folder, - for stdin, or a URL; see --help")
    options = shared.options_from(params)
    request = shared.request_from(params)
    connection = shared.connection_from(params)
    urls = [target for target in targets if _is_url(target)]
    if params["record"] and not urls:
        raise click.UsageError("--record needs a URL to record")
    folders = [target for target in targets if os.path.isdir(target)]
    with Output(params, several=len(targets) > 1 or bool(folders)) as output:
        for target in targets:
            try:
                if target == "-":
                    output.add(_check_stdin(request, options, output), shown=True)
                elif target in urls:
                    output.add(
                        _check_url(target, request, options, connection, params, output), shown=True
                    )
                else:
                    _check_files(
                        _files_in(target) if target in folders else [target],
                        request,
                        options,
                        output,
                    )
            except CheckError as error:
                output.add_failure(_public_name(target), error)
    return output.close()


def _files_in(folder: str) -> list[str]:
    from agui_check.recordings.folders import recordings_in

    found, others = recordings_in(folder)
    if others:
        skipped = plural(len(others), "file")
        inform(f"{folder}: passed over {skipped} with no sign of events, such as {others[0]}")
    return found


def _check_files(paths: list[str], request: object, options: Options, output: Output) -> None:
    for path in paths:
        try:
            output.add(check_file(path, request, options))
        except CheckError as error:
            output.add_failure(_public_name(path), error)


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
    from agui_check.credentials import public_url

    return "stdin" if target == "-" else public_url(target) if ":" in target else target


def _check_url(
    url: str,
    request: object,
    options: Options,
    connection: dict[str, Any],
    params: shared.Params,
    output: Output,
) -> Report:
    from agui_check.live.blocking import run_blocking
    from agui_check.live.endpoint import connect
    from agui_check.live.single import check_once

    async def run() -> Report:
        async with connect(url, **connection) as endpoint:
            endpoint.on_exchange = output.record
            show = partial(output.show_findings, endpoint.show(endpoint.name))
            return await check_once(
                endpoint, request, options, protobuf=params["protobuf"], on_findings=show
            )

    return run_blocking(run())
