"""The options that several commands share, and what they turn into."""

import os
from collections.abc import Callable
from typing import TYPE_CHECKING, Any, TypeVar

import click
import msgspec

from agui_check.base.errors import CheckError, OptionError
from agui_check.base.limits import TIMEOUT_SECONDS
from agui_check.base.untrusted import quote
from agui_check.config.options import THRESHOLDS, Options, configure
from agui_check.config.project import find_project
from agui_check.rules import RULES
from agui_check.rules.editions import EDITIONS

if TYPE_CHECKING:
    from agui_check.config.baseline import Baseline

F = TypeVar("F", bound=Callable[..., Any])
Params = dict[str, Any]

FILE = click.Path(readable=False)
_COUNT = click.IntRange(min=0)
_SECONDS = click.FloatRange(min=0, min_open=True)


def complete_rule(ctx: click.Context, param: click.Parameter, start: str) -> list[str]:
    return [rule_id for rule_id in RULES if rule_id.startswith(start.upper())]


def _together(*options: Callable[[Any], Any]) -> Callable[[F], F]:
    def decorate(command: F) -> F:
        for option in reversed(options):
            command = option(command)
        return command

    return decorate


output_options = _together(
    click.option("--json", is_flag=True, help="Print the report as JSON."),
    click.option("--sarif", is_flag=True, help="Print the report as SARIF."),
    click.option("--junit", is_flag=True, help="Print the report as JUnit XML."),
    click.option("--json-file", type=FILE, metavar="FILE", help="Also write JSON to FILE."),
    click.option("--sarif-file", type=FILE, metavar="FILE", help="Also write SARIF to FILE."),
    click.option("--junit-file", type=FILE, metavar="FILE", help="Also write JUnit XML to FILE."),
    click.option("--html-file", type=FILE, metavar="FILE", help="Also write a visual report."),
    click.option("--github", is_flag=True, help="Add GitHub annotations and a job summary."),
    click.option("--group", is_flag=True, help="Print one line for each rule, with a count."),
    click.option(
        "-v", "--verbose", is_flag=True, help="Print every finding, and all that was left out."
    ),
    click.option("--no-color", is_flag=True, help="Print no colors."),
    click.option(
        "--max-findings",
        type=_COUNT,
        metavar="N",
        help="List at most N findings of a rule; 0 lists all.  [default: 1000]",
    ),
)
spec_option = click.option(
    "--spec", type=click.Choice(EDITIONS), help="Judge every run by this edition."
)
rule_options = _together(
    spec_option,
    click.option(
        "--client", metavar="VERSION", help="Fail on what aborts this release of @ag-ui/client."
    ),
    click.option(
        "--baseline", type=FILE, metavar="FILE", help="Accept the findings that FILE lists."
    ),
    click.option("--update-baseline", is_flag=True, help="Update it for what this check covers."),
    click.option(
        "--rule",
        "rules",
        multiple=True,
        metavar="ID=LEVEL",
        shell_complete=complete_rule,
        help="Set a rule to error, warning, info or off.",
    ),
    click.option(
        "--off", multiple=True, metavar="ID", shell_complete=complete_rule, help="Turn a rule off."
    ),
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
port_option = click.option(
    "--port",
    type=click.IntRange(0, 65535),
    default=8787,
    show_default=True,
    help="Listen here; 0 takes a free port.",
)
record_option = click.option(
    "--record", type=FILE, metavar="FILE.har", help="Save the exchanges, without credentials."
)
endpoint_options = _together(
    header_option,
    record_option,
    click.option(
        "--agent", metavar="NAME", help="Which agent, if the URL is a CopilotKit runtime's."
    ),
    click.option(
        "--timeout",
        type=_SECONDS,
        metavar="SECONDS",
        help=f"The deadline for a whole exchange.  [default: {TIMEOUT_SECONDS:g}]",
    ),
)


call_tool_option = click.option(
    "--call-tool",
    "call_tools",
    multiple=True,
    metavar="NAME[=JSON]",
    help="Let the scripted model call this tool of the backend, which then really runs.",
)


def tools_from(params: Params) -> dict[str, dict[str, Any] | None]:
    """Each tool's arguments, or None for those that its schema suggests."""
    tools: dict[str, dict[str, Any] | None] = {}
    for given in params["call_tools"]:
        name, equals, text = given.partition("=")
        try:
            tools[name] = msgspec.json.decode(text, type=dict[str, Any]) if equals else None
        except (msgspec.DecodeError, UnicodeError):
            raise OptionError(f"--call-tool {quote(name)}: after = comes a JSON object") from None
    return tools


def comma_list(values: tuple[str, ...]) -> list[str]:
    return [item.strip() for value in values for item in value.split(",") if item.strip()]


class Invocation:
    """A command's options, on top of the project's settings."""

    def __init__(self, params: Params) -> None:
        self.params = params
        self.command = str(click.get_current_context().command.name)
        self.project = find_project(".")
        self.baseline_path: str | None = params["baseline"] or self.project.baseline
        self.baseline = self._read_baseline()
        self.options = self._configure()

    @property
    def connection(self) -> dict[str, Any]:
        """The keyword arguments of `connect`."""
        return {
            "headers": headers_from(self.params),
            "timeout": self.params["timeout"] or self.project.timeout,
            "agent": self.params["agent"],
        }

    def _read_baseline(self) -> "Baseline | None":
        path, updating = self.baseline_path, self.params["update_baseline"]
        if updating and not path:
            raise OptionError("--update-baseline needs --baseline FILE")
        if not path:
            return None
        from agui_check.config.baseline import FORMAT_VERSION, Baseline, read

        is_new = updating and not os.path.exists(path)
        return Baseline(FORMAT_VERSION, {}) if is_new else read(path)

    def _configure(self) -> Options:
        params = self.params
        names = "spec", "client", "fail_on", "max_warnings", "max_findings", "keepalive"
        settings = {name: params[name] for name in names if params[name] is not None}
        if params["features"]:
            settings["features"] = comma_list(params["features"])
        if self.baseline and self.baseline_path:
            settings |= self.baseline.settings(self.baseline_path, self.command)
        levels = {}
        for assignment in params["rules"]:
            rule_id, equals, levels[rule_id] = assignment.partition("=")
            if not equals:
                raise OptionError(f"--rule takes ID=LEVEL, not {quote(assignment)}")
        return configure(
            self.project.options,
            rules=levels,
            off=comma_list(params["off"]),
            accept_all=params["update_baseline"],
            views=params["html_file"] is not None,
            **settings,
        )


def headers_from(params: Params) -> list[tuple[str, str]]:
    headers = []
    for header in params["headers"]:
        name, _, value = header.partition(":")
        if not value.strip():
            # The text is not repeated, since it may be a bare token.
            raise OptionError('--header takes "Name: value", in quotes')
        headers.append((name.strip(), value.strip()))
    return headers


def request_from(params: Params) -> dict[str, Any] | None:
    if params["input"] is None:
        return None
    import json
    from pathlib import Path

    from agui_check.protocol.request import parse_request

    try:
        request: dict[str, Any] = json.loads(Path(params["input"]).read_bytes())
        parse_request(request)  # to refuse what is none; an envelope says more, and so it stays
        return request
    except (OSError, ValueError, RecursionError, CheckError) as error:
        reason = error.strerror if isinstance(error, OSError) else error
        problem = "is not JSON: " if isinstance(error, ValueError) else ""
        raise CheckError(f"--input {params['input']}: {problem}{reason}") from None
