"""Waiting for a backend that has just been started."""

import socket
import time

import httpx2

from agui_check.base.errors import CheckError
from agui_check.base.process import Process

_POLL_SECONDS = 0.05


def is_listening(url: httpx2.URL) -> bool:
    port = url.port or (443 if url.scheme == "https" else 80)
    try:
        connection = socket.create_connection((url.host, port), timeout=1)
    except OSError:
        return False
    with connection:
        connection.settimeout(_POLL_SECONDS)
        try:  # a container's port accepts and hangs up until the server inside is there
            return bool(connection.recv(1))
        except OSError as error:
            return isinstance(error, TimeoutError)


def wait_for(backend: Process, url: httpx2.URL, timeout: float) -> None:
    deadline, address = time.monotonic() + timeout, url.netloc.decode()
    while not is_listening(url):
        # A script may start the server and leave.
        if backend.status or not backend.has_members:
            raise CheckError(
                f"the command exited with code {backend.status} before it listened on {address}"
            )
        if time.monotonic() > deadline:
            raise CheckError(f"the command did not listen on {address} within {timeout:g} s")
        time.sleep(_POLL_SECONDS)
