"""A command that serves and checks until Ctrl-C, and then gives its verdict."""

from collections.abc import Callable

from agui_check.cli.console import inform
from agui_check.cli.detached_console import detached
from agui_check.cli.output import Output
from agui_check.cli.stopping import Stop
from agui_check.net.asgi import App
from agui_check.net.server import serve
from agui_check.results.report import Report


def serve_and_report(
    app: App, port: int, output: Output, purpose: str, report: Callable[[], Report]
) -> int:
    """The findings are printed as they come, and `report` adds them up."""
    stop = Stop()
    with detached() as outlets:
        with output, serve(app, port) as address:
            inform(f"point the frontend at {address}/ {purpose}; Ctrl-C ends")
            stop.wait()
        for outlet in outlets:
            outlet.is_bounded = False  # no more traffic comes, and the summary is to be whole
        output.add(report(), shown=True, grouped=True)
        status = output.close()
    return status or (2 if any(outlet.problem for outlet in outlets) else 0)
