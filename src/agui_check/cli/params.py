"""The options that several commands share, and what they turn into."""

from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar

import click

from agui_check.errors import CheckError, OptionError
from agui_check.limits import TIMEOUT_SECONDS
from agui_check.options import THRESHOLDS, Options, configure
from agui_check.rules.model import EDITIONS
from agui_check.untrusted import quote

F = TypeVar("F", bound=Callable[..., Any])
Params = dict[str, Any]

FILE = click.Path(readable=False)
_COUNT = click.IntRange(min=0)
_SECONDS = click.FloatRange(min=0, min_open=True)


def _together(*options: Callable[[Any], Any]) -> Callable[[F], F]:
    def decorate(command: F) -> F:
        for option in reversed(options):
            command = option(command)
        return command

    return decorate


output_options = _together(
    click.option("--json", is_flag=True, help="Print the report as JSON."),
    click.option("--json-file", type=FILE, metavar="FILE", help="Also write JSON to FILE."),
    click.option("--group", is_flag=True, help="Print one line for each rule, with a count."),
    click.option("--no-color", is_flag=True, help="Print no colors."),
    click.option(
        "--max-findings",
        type=_COUNT,
        metavar="N",
        help="List at most N findings of a rule; 0 lists all.  [default: 1000]",
    ),
)
rule_options = _together(
    click.option("--spec", type=click.Choice(EDITIONS), help="Judge every run by this edition."),
    click.option(
        "--rule",
        "rules",
        multiple=True,
        metavar="ID=LEVEL",
        help="Set a rule to error, warning, info or off.",
    ),
    click.option("--off", multiple=True, metavar="ID", help="Turn a rule off."),
    click.option("--features", multiple=True, metavar="A,B", help="Declare the agent's features."),
    click.option(
        "--fail-on",
        type=click.Choice(THRESHOLDS),
        help="The severity that makes the exit code 1.  [default: error]",
    ),
    click.option(
        "--max-warnings", type=_COUNT, metavar="N", help="Exit 1 on more than N warnings."
    ),
    click.option(
        "--keepalive",
        type=_SECONDS,
        metavar="SECONDS",
        help="The longest silence before AGUI506.  [default: 30]",
    ),
)
input_option = click.option(
    "--input", type=FILE, metavar="FILE", help="The request (RunAgentInput), as JSON."
)
header_option = click.option(
    "--header", "headers", multiple=True, metavar='"NAME: VALUE"', help="Send this header."
)
record_option = click.option(
    "--record", type=FILE, metavar="FILE.har", help="Save the exchanges, without credentials."
)
endpoint_options = _together(
    header_option,
    record_option,
    click.option(
        "--timeout",
        type=_SECONDS,
        metavar="SECONDS",
        help=f"The deadline for a whole exchange.  [default: {TIMEOUT_SECONDS:g}]",
    ),
)


def comma_list(values: tuple[str, ...]) -> list[str]:
    return [item.strip() for value in values for item in value.split(",") if item.strip()]


def options_from(params: Params) -> Options:
    names = "spec", "fail_on", "max_warnings", "max_findings", "keepalive"
    settings = {name: params[name] for name in names if params.get(name) is not None}
    if params.get("features"):
        settings["features"] = comma_list(params["features"])
    levels = {}
    for assignment in params.get("rules", ()):
        rule_id, equals, levels[rule_id] = assignment.partition("=")
        if not equals:
            raise OptionError(f"--rule takes ID=LEVEL, not {quote(assignment)}")
    return configure(rules=levels, off=comma_list(params.get("off", ())), **settings)


def headers_from(params: Params) -> list[tuple[str, str]]:
    headers = []
    for header in params["headers"]:
        name, _, value = header.partition(":")
        if not value.strip():
            # The text is not repeated, since it may be a bare token.
            raise OptionError('--header takes "Name: value", in quotes')
        headers.append((name.strip(), value.strip()))
    return headers


def connection_from(params: Params) -> dict[str, Any]:
    """The keyword arguments of `connect`."""
    return {"headers": headers_from(params), "timeout": params["timeout"] or TIMEOUT_SECONDS}


def request_from(params: Params) -> dict[str, Any] | None:
    if params["input"] is None:
        return None
    import json

    from agui_check.protocol.request import parse_request

    try:
        return parse_request(json.loads(Path(params["input"]).read_bytes()))
    except (OSError, ValueError, RecursionError, CheckError) as error:
        reason = error.strerror if isinstance(error, OSError) else error
        problem = "is not JSON: " if isinstance(error, ValueError) else ""
        raise CheckError(f"--input {params['input']}: {problem}{reason}") from None
