"""`agui-check model`"""

import shlex
from typing import Any

import click

from agui_check.base.jsontext import Json
from agui_check.base.untrusted import quote
from agui_check.base.wording import plural
from agui_check.cli import params as shared
from agui_check.cli.console import emit, inform
from agui_check.cli.stopping import Stop
from agui_check.scripted_model.arguments import arguments_for
from agui_check.scripted_model.prompt import Prompt
from agui_check.scripted_model.replies import Call, Reply
from agui_check.scripted_model.server import serve_model


@click.command()
@click.option(
    "--port", type=click.IntRange(0, 65535), default=0, help="Listen here, not on a free port."
)
@shared.call_tool_option
def model(port: int, **params: Any) -> None:
    """Serve the scripted model until Ctrl-C, and print the variables that point a backend at it."""
    tools, stop = shared.tools_from(params), Stop()
    with serve_model(port) as served:

        def answer(prompt: Prompt) -> Reply | None:
            served.calls.clear()  # nobody reads them, and it may run for days
            return _answer(prompt, tools)

        served.script(fallback=answer)
        emit("".join(f"export {n}={shlex.quote(v)}\n" for n, v in served.environment.items()))
        inform("start the backend with those variables; Ctrl-C ends")
        stop.wait()


def _answer(prompt: Prompt, tools: dict[str, Json | None]) -> Reply | None:
    """It calls the chosen tools after each message of the user, and otherwise greets."""
    last = next((m.role for m in reversed(prompt.messages) if m.role != "system"), None)
    calls = [
        Call(
            tool.name,
            arguments_for(tool.schema) if tools[tool.name] is None else tools[tool.name] or {},
        )
        for tool in prompt.tools
        if tool.name in tools and last == "user"
    ]
    offered = ", ".join(quote(tool.name) for tool in prompt.tools) or "no tool"
    inform(f"{prompt.api}: got {plural(len(prompt.messages), 'message')}, and is offered {offered}")
    for reason in prompt.refusals:
        inform(f"warning: the real provider would refuse this request: {reason}")
    return Reply(calls=calls) if calls else None
