"""A conformance checker for AG-UI."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from agui_check.api import acheck, assert_conforms, check
    from agui_check.checker import Checker
    from agui_check.errors import CheckError
    from agui_check.live.middleware import CheckMiddleware
    from agui_check.live.probing.suite import aprobe, probe
    from agui_check.live.script import Call, Reply
    from agui_check.live.single import acheck_endpoint, check_endpoint
    from agui_check.many import check_many
    from agui_check.result import Diagnostic, Failure, Report

__version__ = "0.1.0"
__all__ = [
    "Call",
    "CheckError",
    "CheckMiddleware",
    "Checker",
    "Diagnostic",
    "Failure",
    "Reply",
    "Report",
    "acheck",
    "acheck_endpoint",
    "aprobe",
    "assert_conforms",
    "check",
    "check_endpoint",
    "check_many",
    "probe",
]

# Names load on first use, so that nobody pays for HTTP, or pytest for anything, up front.
_HOMES = {
    "Call": "live.script",
    "Reply": "live.script",
    "CheckMiddleware": "live.middleware",
    "CheckError": "errors",
    "Checker": "checker",
    "Failure": "result",
    "check_many": "many",
    "Diagnostic": "result",
    "Report": "result",
    "acheck": "api",
    "acheck_endpoint": "live.single",
    "aprobe": "live.probing.suite",
    "probe": "live.probing.suite",
    "assert_conforms": "api",
    "check": "api",
    "check_endpoint": "live.single",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)
