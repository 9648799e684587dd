"""A conformance checker for AG-UI."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from agui_check.api import acheck, assert_conforms, check
    from agui_check.backend_suite.suite import aprobe, probe
    from agui_check.base.errors import CheckError
    from agui_check.client_suite.suite import check_client
    from agui_check.driver.endpoint_check import acheck_endpoint, check_endpoint
    from agui_check.engine.checker import Checker
    from agui_check.monitor.middleware import CheckMiddleware
    from agui_check.recordings.many_files import check_many
    from agui_check.results.report import Failure, Finding, Report
    from agui_check.scripted_model.replies import Call, Reply

__version__ = "0.2.0"
__all__ = [
    "Call",
    "CheckError",
    "CheckMiddleware",
    "Checker",
    "Failure",
    "Finding",
    "Reply",
    "Report",
    "acheck",
    "acheck_endpoint",
    "aprobe",
    "assert_conforms",
    "check",
    "check_client",
    "check_endpoint",
    "check_many",
    "probe",
]

# Names load on first use, so that nobody pays for HTTP, or pytest for anything, up front.
_HOMES = {
    "Call": "scripted_model.replies",
    "Reply": "scripted_model.replies",
    "CheckMiddleware": "monitor.middleware",
    "CheckError": "base.errors",
    "Checker": "engine.checker",
    "Failure": "results.report",
    "check_many": "recordings.many_files",
    "Finding": "results.report",
    "Report": "results.report",
    "acheck": "api",
    "acheck_endpoint": "driver.endpoint_check",
    "aprobe": "backend_suite.suite",
    "probe": "backend_suite.suite",
    "assert_conforms": "api",
    "check": "api",
    "check_client": "client_suite.suite",
    "check_endpoint": "driver.endpoint_check",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)
