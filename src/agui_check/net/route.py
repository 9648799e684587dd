"""The way to a backend: direct, or through the proxy that the environment names."""

import os
import re
import ssl
from urllib.request import getproxies_environment, proxy_bypass_environment  # type: ignore[attr-defined]

import httpx2
from socksio import SOCKSError

from agui_check.base.credentials import public_url
from agui_check.base.errors import OptionError

_LOOPBACK = re.compile(r"(?:.+\.)?localhost|127\.[\d.]+|::1|0\.0\.0\.0")
# A proxy may give these of its own.
_GATEWAY_STATUSES = frozenset({403, 407, 502, 503, 504})


class Route:
    """Loopback is never reached through a proxy."""

    def __init__(self, url: httpx2.URL) -> None:
        self._proxy = self._named = None
        proxies = getproxies_environment()
        scheme = next((key for key in (url.scheme, "all") if key in proxies), None)
        if not scheme or _LOOPBACK.fullmatch(url.host):
            return
        if not proxy_bypass_environment(url.netloc.decode(), proxies):
            address = proxies[scheme]
            variable = f"{scheme}_proxy"
            self._named = (
                f"{variable if variable in os.environ else variable.upper()}={public_url(address)}"
            )
            self._proxy = address if "://" in address else f"http://{address}"

    def transport(self) -> httpx2.AsyncHTTPTransport:
        # A server may close a kept connection at any time, as uvicorn does just after a crash.
        # The request that is lost with it would look like the backend's failure.
        limits = httpx2.Limits(max_connections=None, max_keepalive_connections=0)
        try:
            return httpx2.AsyncHTTPTransport(proxy=self._proxy, limits=limits)
        except (ValueError, httpx2.InvalidURL):
            raise OptionError(f"{self._named} is not an HTTP or SOCKS5 proxy's URL") from None

    def remark(self, status: int = 0) -> str:
        """For the end of a message about a failure that may be the proxy's."""
        may_be_its = self._named and (not status or status in _GATEWAY_STATUSES)
        return f" (through the proxy {self._named}; NO_PROXY bypasses it)" if may_be_its else ""

    def describe_failure(self, error: BaseException) -> str:
        chain = [error]
        while cause := (
            getattr(chain[-1], "exceptions", [None])[0]
            or chain[-1].__cause__
            or chain[-1].__context__
        ):
            chain.append(cause)
        detail = next(filter(None, map(str, chain)), type(error).__name__)
        if tls := next((link for link in chain if isinstance(link, ssl.SSLError)), None):
            return f"TLS failure: {tls}{self.remark()}"
        if not isinstance(error, httpx2.ConnectError):
            return f"no response: {detail}{self.remark()}"
        is_refused = any(isinstance(link, ConnectionRefusedError) for link in chain)
        if self._named:
            why = "connection refused" if is_refused else detail
            return f"cannot connect to the proxy {self._named}: {why}; NO_PROXY bypasses it"
        return (
            "connection refused; is the backend running?"
            if is_refused
            else f"cannot connect: {detail}"
        )


# What can go wrong on the way. The errors of SOCKS come through httpx2 as they are.
FAILURES = httpx2.HTTPError, httpx2.InvalidURL, ssl.SSLError, SOCKSError
