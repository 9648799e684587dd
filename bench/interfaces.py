"""Timings that need a program around the checker: interfaces.py NAME FILE prints CPU seconds."""

import asyncio
import json
import os
import re
import signal
import subprocess
import sys
import time
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

HEAD = b"HTTP/1.1 200 OK\r\nContent-Type: text/event-stream\r\nConnection: close\r\n\r\n"
IS_PEER = Path(sys.prefix).name == ".venv-peer"


def cpu_of(take: Callable[[Any], object], items: Iterable[Any]) -> float:
    began = time.process_time()
    for item in items:
        take(item)
    return time.process_time() - began


def framed(events: list[str]) -> list[bytes]:
    return [f"data: {event}\n\n".encode() for event in events]


def exchanges_in(path: Path) -> dict[bytes, list[bytes]]:
    """Each request, with the frames that answer it."""
    lines = map(json.loads, path.read_bytes().splitlines())
    return {request.encode(): framed(events) for request, events in lines}


def each_run(path: Path) -> float:
    """For one check of one run. The peer is spared the framing, and gets each event's JSON."""
    runs = [json.loads(line)[1] for line in path.read_bytes().splitlines()]
    if not IS_PEER:
        from agui_check import check

        return cpu_of(check, [b"".join(framed(run)) for run in runs]) / len(runs)
    from ag_ui_validate import create_validator

    def validate(run: list[str]) -> None:
        validator = create_validator()
        for event in run:
            validator.feed(event)
        validator.finalize()
        validator.report()

    return cpu_of(validate, runs) / len(runs)


def feed_dicts(path: Path) -> float:
    if IS_PEER:
        from ag_ui_validate import create_validator as create
    else:
        from agui_check import Checker as create  # noqa: N813
    return cpu_of(create().feed, [*map(json.loads, path.read_bytes().splitlines())])


def app_for(exchanges: dict[bytes, list[bytes]]) -> Any:
    async def app(scope: Any, receive: Any, send: Any) -> None:
        frames = exchanges[(await receive())["body"]]
        headers = [(b"content-type", b"text/event-stream")]
        await send({"type": "http.response.start", "status": 200, "headers": headers})
        for frame in frames:
            await send({"type": "http.response.body", "body": frame, "more_body": True})
        await send({"type": "http.response.body"})

    return app


async def middleware(path: Path) -> float:
    """What it adds to each exchange."""
    from agui_check import CheckMiddleware

    exchanges, counts = exchanges_in(path), []

    async def send(_: Any) -> None:
        pass

    async def serve_all(served: Any) -> float:
        async def receive() -> Any:
            return {"type": "http.request", "body": request}

        began = time.process_time()
        for request in exchanges:  # noqa: B007 (`receive` reads it)
            scope = {"type": "http", "method": "POST", "path": "/", "headers": []}
            await served(scope, receive, send)
        return time.process_time() - began

    app = app_for(exchanges)
    checked = CheckMiddleware(app, lambda report: counts.append(report.event_count))
    added = await serve_all(checked) - await serve_all(app)
    assert counts == [*map(len, exchanges.values())]
    return added / len(exchanges)


def pytest_turn(path: Path) -> float:
    """For each turn of a new thread with an app that answers at once."""
    import pytest

    figure = []

    class Timer:
        @pytest.fixture
        def timed(self) -> Any:
            return lambda take, items: figure.append(cpu_of(take, items) / len(items))

        @pytest.fixture
        def answers(self) -> list[list[bytes]]:
            return [run for run in exchanges_in(path).values() if b"RUN_FINISHED" in run[-1]]

    test = Path(__file__).with_name("turns.py")
    options = "-p", "no:terminal", "-p", "no:cacheprovider", "--rootdir", str(test.parent), "-c"
    assert pytest.main([str(test), *options, os.devnull], [Timer()]) == 0
    return figure[0]


async def read_request(reader: asyncio.StreamReader) -> bytes:
    head = await reader.readuntil(b"\r\n\r\n")
    return await reader.readexactly(int(re.search(rb"(?i)content-length: (\d+)", head)[1]))


async def through_proxy(path: Path) -> float:
    """The proxy's own, for each exchange. Each has to arrive byte for byte."""
    import httpx2

    exchanges = exchanges_in(path)

    async def answer(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        writer.write(HEAD + b"".join(exchanges[await read_request(reader)]))
        writer.close()

    def cpu_so_far() -> float:
        user, system = Path(f"/proc/{proxy.pid}/stat").read_text().split()[13:15]
        return (int(user) + int(system)) / os.sysconf("SC_CLK_TCK")

    async with await asyncio.start_server(answer, "127.0.0.1", 0) as server:
        upstream = f"http://127.0.0.1:{server.sockets[0].getsockname()[1]}/"
        command = [sys.executable, "-m", "agui_check", "proxy", upstream, "--port", "0", "--json"]
        with subprocess.Popen(
            command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True
        ) as proxy:
            url = re.search(r"http://\S+", proxy.stderr.readline())[0]
            log = asyncio.create_task(asyncio.to_thread(proxy.stderr.read))
            try:
                async with httpx2.AsyncClient(trust_env=False) as client:
                    began = None
                    for request, frames in exchanges.items():
                        response = await client.post(url, content=request)
                        assert response.content == b"".join(frames)
                        began = began or cpu_so_far()  # the first pays for imports
                    took = cpu_so_far() - began
            finally:
                proxy.send_signal(signal.SIGINT)
            report = json.loads(proxy.stdout.read())
            await log
    assert report["eventCount"] == sum(map(len, exchanges.values()))
    return took / (len(exchanges) - 1)


if __name__ == "__main__":
    result = globals()[sys.argv[1]](Path(sys.argv[2]))
    print(asyncio.run(result) if asyncio.iscoroutine(result) else result)
