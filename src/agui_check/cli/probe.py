"""`agui-check probe URL`"""

from contextlib import ExitStack, suppress
from typing import Any

import click
import msgspec

from agui_check.backend_suite.plan import Plan
from agui_check.backend_suite.suite import Suite, select
from agui_check.base.blocking import run_blocking
from agui_check.base.credentials import public_url
from agui_check.base.errors import CheckError, OptionError
from agui_check.base.secrets import Secrets
from agui_check.cli import params as shared
from agui_check.cli.console import emit
from agui_check.cli.launching import Backend, TakesCommand
from agui_check.cli.listening import Recording
from agui_check.cli.output import Output
from agui_check.cli.progress import ProgressBar
from agui_check.net.endpoint import connect
from agui_check.report import json
from agui_check.results.report import Report
from agui_check.scripted_model.server import ScriptedModel, serve_model

_REPEATED_OPTIONS = (
    "agent",
    "input",
    "prompt",
    "spec",
    "timeout",
    "model_port",
    "no_model",
    "approve",
    "approve_with",
)


@click.command(cls=TakesCommand)
@click.argument("url", required=False)
@click.argument("command", nargs=-1, type=click.UNPROCESSED, metavar="[-- COMMAND...]")
@click.option("--list", "list_only", is_flag=True, help="List the scenarios, and send nothing.")
@click.option("--only", multiple=True, metavar="A,B", help="Run just these scenarios.")
@click.option("--skip", multiple=True, metavar="A,B", help="Leave these scenarios out.")
@click.option("--prompt", metavar="TEXT", help="What the user says to the agent.")
@click.option("--approve", is_flag=True, help="Approve an interrupt, which lets the agent act.")
@click.option(
    "--approve-with",
    metavar="JSON",
    help="Approve with this payload, for an interrupt that does not say how.",
)
@click.option(
    "--model-port",
    type=click.IntRange(1, 65535),
    metavar="N",
    help="Serve a scripted model at http://127.0.0.1:N/v1.",
)
@click.option("--no-model", is_flag=True, help="Start COMMAND with the model that it has.")
@shared.call_tool_option
@shared.input_option
@shared.rule_options
@shared.output_options
@shared.endpoint_options
def probe(url: str | None, command: tuple[str, ...], **params: Any) -> int:
    """Run the conformance suite against a live backend.

    With a COMMAND, it starts that backend on a scripted model, and stops it afterwards.

    Each request runs the real agent; --list says how many there are. --input is the base request.
    """
    plans = select(shared.comma_list(params["only"]), shared.comma_list(params["skip"]))
    if params["list_only"]:
        emit(_listing(plans, as_json=params["json"]))
        return 0
    if not url:
        raise click.UsageError("name the URL of the agent's endpoint")
    call, request = shared.Invocation(params), shared.request_from(params)
    connection, output = call.connection, Output(call)
    port, tools = params["model_port"], shared.tools_from(params)
    has_model = bool(port or (command and not params["no_model"]))
    if params["no_model"] and (port or not command):
        raise click.UsageError("--no-model is for a COMMAND, and excludes --model-port")
    if tools and not has_model:
        raise click.UsageError("--call-tool needs the scripted model: a COMMAND, or --model-port")
    approval = _approval_from(params["approve_with"])
    backend = Backend(command, Secrets(url, connection["headers"]))

    async def run(model: ScriptedModel | None, bar: ProgressBar) -> Report:
        async with connect(url, **connection) as endpoint:
            endpoint.listener = Recording(output)
            suite = Suite(
                endpoint,
                call.options,
                request=request,
                prompt=params["prompt"],
                approve=params["approve"],
                approve_with=approval,
                model=model,
                call_tools=tools,
                require_model=bool(command and model),
                rerun=(_words_for(url, params), ["--", *command] if command else []),
            )
            return await suite.run(plans, lambda plan: bar.advance(1, plan.name))

    try:
        with output, ExitStack() as stack:
            model = stack.enter_context(serve_model(port or 0)) if has_model else None
            if command:
                environment = model.environment if model else {}
                stack.enter_context(backend.running(url, environment, connection["timeout"]))
            report = run_blocking(
                run(model, stack.enter_context(ProgressBar(len(plans), at_once=True)))
            )
        output.add(report)
    except CheckError as error:
        output.add_failure(public_url(url), error)
    if output.is_unchecked:
        backend.show_output()
    return output.close()


def _approval_from(text: str | None) -> Any:
    if text is None:
        return None
    with suppress(msgspec.DecodeError, UnicodeError, RecursionError):
        if (payload := msgspec.json.decode(text)) is not None:
            return payload
    raise OptionError(
        "--approve-with takes a JSON value other than null; a string needs its quotes"
    )


def _words_for(url: str, params: shared.Params) -> list[str]:
    """This command again, as far as it bears on a scenario, and without its credentials."""
    words = ["agui-check", "probe", public_url(url)]
    for name in _REPEATED_OPTIONS:
        if value := params[name]:
            words += ["--" + name.replace("_", "-"), *([] if value is True else [str(value)])]
    for tool in params["call_tools"]:
        words += ["--call-tool", tool]
    for name, _ in shared.headers_from(params):
        words += ["--header", f"{name}: <value>"]
    return words


def _listing(plans: list[Plan], *, as_json: bool) -> str:
    if as_json:
        return json.dumps(
            [{"name": p.name, "summary": p.summary, "requests": p.requests} for p in plans]
        )
    rows = "".join(f"{plan.name:<25}{plan.requests}  {plan.summary}\n" for plan in plans)
    of_runtime = sum(plan.requests for plan in plans if plan.needs_runtime)
    usual = [plan for plan in plans if not (plan.needs_runtime or plan.needs_tool)]
    total = sum(plan.requests for plan in usual)
    scripted = sum(plan.requests for plan in usual if plan.needs_model)
    return (
        f"{rows}\n{total - scripted} requests, or {total} with the scripted model"
        + (f", and {of_runtime} more to a CopilotKit runtime. " if of_runtime else ". ")
        + "A scenario that fails sends a few more, to rule out a passing fault.\n"
    )
