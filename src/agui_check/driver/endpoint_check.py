"""Checking one exchange with a live backend."""

from typing import Any

from agui_check.base.blocking import run_blocking
from agui_check.base.limits import TIMEOUT_SECONDS
from agui_check.config.options import Options, configure
from agui_check.driver.requests import new_request
from agui_check.exchange.exchange import given_request
from agui_check.net.endpoint import ACCEPT_PROTOBUF, Endpoint, GivenHeaders, connect
from agui_check.protocol.request import parse_call
from agui_check.protocol.response import SSE_TYPE
from agui_check.results.report import Report


def check_endpoint(target: Any, request: object = None, **settings: Any) -> Report:
    """POST one request to a URL or an ASGI app and check the response. See `acheck_endpoint`."""
    return run_blocking(acheck_endpoint(target, request, **settings))


async def acheck_endpoint(
    target: Any,
    request: object = None,
    *,
    path: str = "/",
    headers: GivenHeaders = (),
    timeout: float = TIMEOUT_SECONDS,
    protobuf: bool = False,
    agent: str | None = None,
    **settings: Any,
) -> Report:
    """Raises CheckError if there is no response, or its status is an error."""
    options = configure(**settings)
    async with connect(
        target, path=path, headers=headers, timeout=timeout, agent=agent
    ) as endpoint:
        return await check_once(endpoint, request, options, protobuf=protobuf)


async def check_once(
    endpoint: Endpoint, request: object, options: Options, *, protobuf: bool = False
) -> Report:
    greeting = new_request()
    if options.has_unversioned_client:  # a backend may adapt its answer to that
        del greeting["protocolVersion"]
    body = given_request(greeting if request is None else request)
    call = parse_call(body)
    if call.is_enveloped:  # the endpoint puts it in one again, if that is what it takes
        body, endpoint.suggested_agent = given_request(call.request), call.agent
    accept = ACCEPT_PROTOBUF if protobuf else SSE_TYPE
    exchange = endpoint.prepare(body, options, accept, replay=call.is_replay)
    await endpoint.post(exchange)
    report = exchange.require_report()
    # With a request of the user's, an error path may be what is meant.
    if request is None and report.ok and exchange.checker.runs.phase == "failed":
        report.withhold_verdict(f"a plain greeting ended in RUN_ERROR: {report.run_errors[-1]}")
    return report
