"""Commands that take another command after `--`, and starting a backend with one."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager

import click

from agui_check.base.errors import CheckError
from agui_check.base.process import Process
from agui_check.base.secrets import Secrets
from agui_check.cli.console import inform
from agui_check.net.endpoint import parse_url
from agui_check.net.server import without_proxy
from agui_check.net.waiting import is_listening, wait_for


class TakesCommand(click.Command):
    """Its argument `command` is only what follows `--`, so that a stray word is never run."""

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        given = [*args]
        rest = super().parse_args(ctx, args)
        command = ctx.params.get("command") or ()
        if command and given[-len(command) - 1 :][:1] != ["--"] and not ctx.resilient_parsing:
            raise click.UsageError("there is a word too many; a command to run goes after `--`")
        return rest


class Backend:
    """It keeps the end of the backend's output, for when there turns out to be no verdict."""

    def __init__(self, command: Sequence[str], secrets: Secrets) -> None:
        self._command, self._secrets = command, secrets
        self._last_lines: list[str] = []

    @contextmanager
    def running(self, url: str, environment: Mapping[str, str], timeout: float) -> Iterator[None]:
        address = parse_url(url)
        if is_listening(address):  # that one would be probed, with whatever model it has
            raise CheckError("something already listens there; stop it, or leave out the command")
        if environment:  # the model is on loopback
            environment = {**environment, **without_proxy()}
        with Process(self._command, environment) as process:
            try:
                wait_for(process, address, timeout)
                yield
            finally:
                self._last_lines = process.last_lines(self._secrets)

    def show_output(self) -> None:
        show_output(self._last_lines)


def show_output(last_lines: list[str]) -> None:
    if last_lines:
        inform("the command's output ends:")
    for line in last_lines:
        inform(f"| {line}")
