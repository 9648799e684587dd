"""Serving an ASGI app on loopback, from a thread."""

import logging
import os
import re
import socket
import threading
from collections.abc import Iterator
from contextlib import contextmanager

import uvicorn

from agui_check.base.errors import CheckError
from agui_check.net.asgi import App

HOST = "127.0.0.1"
LOCAL_HOST = re.compile(rb"(?i)((?:[\w-]+\.)*localhost|127\.[\d.]+|\[::1\])(:\d+)?")


def without_proxy() -> dict[str, str]:
    """The variables with which a command reaches our servers directly."""
    direct = os.environ.get("no_proxy") or os.environ.get("NO_PROXY") or ""
    hosts = direct if direct == "*" else ",".join(filter(None, (direct, HOST)))
    return {"NO_PROXY": hosts, "no_proxy": hosts}


@contextmanager
def serve(app: App, port: int) -> Iterator[str]:
    """Yields the base URL. Port 0 takes a free one."""
    try:
        listener = socket.create_server((HOST, port), backlog=2048)
    except (OSError, OverflowError) as error:
        raise CheckError(f"cannot listen on {HOST}:{port}: {error}") from None
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    config = uvicorn.Config(
        app,
        interface="asgi3",
        http="h11",
        ws="none",
        loop="asyncio",
        lifespan="off",
        log_config=None,
        access_log=False,
        proxy_headers=False,
        server_header=False,
        date_header=False,
        timeout_graceful_shutdown=0,
    )
    server = uvicorn.Server(config)
    thread = threading.Thread(target=server.run, args=([listener],), daemon=True)

    # Our apps cut connections on purpose, which uvicorn logs as errors.
    def is_not_ours(record: logging.LogRecord) -> bool:
        return record.thread != thread.ident

    log = logging.getLogger("uvicorn.error")
    log.addFilter(is_not_ours)
    thread.start()
    try:
        yield f"http://{HOST}:{listener.getsockname()[1]}"
    finally:
        server.should_exit = True
        thread.join(5)
        listener.close()
        log.removeFilter(is_not_ours)
