"""The `agui-check` command: routing to subcommands, and exit codes."""

import gc
import signal
import sys
from collections.abc import Callable
from importlib import import_module
from typing import TYPE_CHECKING, Any, NoReturn

import click

from agui_check.base.errors import describe_error
from agui_check.cli.console import complain

if TYPE_CHECKING:
    from click.shell_completion import CompletionItem

_COMMANDS = {
    "check": "check",
    "probe": "probe",
    "client": "client",
    "model": "model",
    "proxy": "proxy",
    "serve": "serve",
    "shrink": "shrink",
    "rules": "catalog",
    "explain": "catalog",
}


class _Router(click.Group):
    """Whatever does not begin with a subcommand's name is a check."""

    def list_commands(self, ctx: click.Context) -> list[str]:
        return [name for name in _COMMANDS if name != "check"]

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command:
        command: click.Command = getattr(
            import_module(f"{__name__}.{_COMMANDS[cmd_name]}"), cmd_name
        )
        return command

    def shell_complete(self, ctx: click.Context, incomplete: str) -> "list[CompletionItem]":
        from click.shell_completion import CompletionItem

        if incomplete.startswith("-"):
            return self.get_command(ctx, "check").shell_complete(ctx, incomplete)
        return super().shell_complete(ctx, incomplete) or [CompletionItem(incomplete, type="file")]

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        if (args and args[0] not in _COMMANDS) or not (args or ctx.resilient_parsing):
            args = ["check", *args]
        return super().parse_args(ctx, args)


def on_stop(handler: Callable[[int, Any], object]) -> None:
    """For `kill`, and for a closed terminal unless `nohup` says to ignore that."""
    signal.signal(signal.SIGTERM, handler)
    if sys.platform != "win32" and signal.getsignal(signal.SIGHUP) != signal.SIG_IGN:
        signal.signal(signal.SIGHUP, handler)


def main() -> NoReturn:
    gc.set_threshold(100_000)  # a check makes few cycles, so frequent collections find nothing
    on_stop(signal.default_int_handler)  # so that open exchanges are saved
    try:
        status = _Router("agui-check", add_help_option=False).main(
            prog_name="agui-check", standalone_mode=False
        )
    except click.ClickException as error:
        status = complain(" ".join(error.format_message().split()))
    except (click.Abort, KeyboardInterrupt):
        complain("interrupted")
        status = 130
    except Exception as error:
        status = complain(describe_error(error))
    gc.freeze()  # or exiting would walk and free everything that the check held
    sys.exit(status or 0)
