"""Timings that need a program around the checker: interfaces.py NAME FILE prints one figure."""

import asyncio
import json
import re
import signal
import subprocess
import sys
import time
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

HEAD = b"HTTP/1.1 200 OK\r\nContent-Type: text/event-stream\r\nConnection: close\r\n\r\n"


def cpu_of(feed: Callable[[Any], object], items: Iterable[Any]) -> float:
    began = time.process_time()
    for item in items:
        feed(item)
    return time.process_time() - began


def feeder() -> Callable[[Any], object]:
    """The `feed` of whichever tool this interpreter has."""
    if "peer" in sys.prefix:
        from ag_ui_validate import create_validator

        return create_validator().feed
    from agui_check import Checker

    return Checker().feed


def feed_strings(path: Path) -> float:
    return cpu_of(feeder(), [line.decode() for line in path.read_bytes().splitlines()])


def feed_dicts(path: Path) -> float:
    return cpu_of(feeder(), [*map(json.loads, path.read_bytes().splitlines())])


def small_pieces(path: Path) -> float:
    from agui_check import Checker

    body = path.read_bytes()
    return cpu_of(Checker().feed_bytes, [body[at : at + 1024] for at in range(0, len(body), 1024)])


def frames_of(path: Path) -> list[bytes]:
    return [frame + b"\n\n" for frame in path.read_bytes().split(b"\n\n")[:-1]]


def middleware(path: Path) -> float:
    """Microseconds that it adds to each event, with each run as one request."""
    from agui_check import CheckMiddleware

    frames = frames_of(path)
    starts = [n for n, frame in enumerate(frames) if b"RUN_STARTED" in frame]
    reports = []

    async def app(scope: Any, receive: Any, send: Any) -> None:
        await receive()
        headers = [(b"content-type", b"text/event-stream")]
        await send({"type": "http.response.start", "status": 200, "headers": headers})
        for frame in scope["frames"]:
            await send({"type": "http.response.body", "body": frame, "more_body": True})
        await send({"type": "http.response.body"})

    async def serve_all(served: Any) -> float:
        async def receive() -> Any:
            return {"type": "http.request", "body": sent}

        async def send(_: Any) -> None:
            pass

        began = time.process_time()
        for first, end in zip(starts, [*starts[1:], None], strict=True):
            sent = frames[first][6:].replace(b'"type":"RUN_STARTED"', b'"messages":[]')
            scope = {"type": "http", "method": "POST", "path": "/", "headers": []}
            await served(scope | {"frames": frames[first:end]}, receive, send)
        return time.process_time() - began

    added = asyncio.run(serve_all(CheckMiddleware(app, reports.append))) - asyncio.run(
        serve_all(app)
    )
    assert sum(report.event_count for report in reports) == len(frames)
    return added / len(frames) * 1e6


async def read_request(reader: asyncio.StreamReader) -> bytes:
    head = await reader.readuntil(b"\r\n\r\n")
    return await reader.readexactly(int(re.search(rb"(?i)content-length: (\d+)", head)[1]))


async def serve_file(path: Path) -> None:
    """Print a URL, and answer each request there with the file until stdin ends."""
    body = path.read_bytes()

    async def answer(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        await read_request(reader)
        writer.write(HEAD)
        for at in range(0, len(body), 65536):
            writer.write(body[at : at + 65536])
            await writer.drain()
        writer.close()

    async with await asyncio.start_server(answer, "127.0.0.1", 0) as server:
        print(f"http://127.0.0.1:{server.sockets[0].getsockname()[1]}/", flush=True)
        await asyncio.to_thread(sys.stdin.read)


async def through_proxy(path: Path, streams: int = 200) -> float:
    """Seconds until all have arrived. None starts before all are open, and each has its own ids."""
    import httpx2

    frames = frames_of(path)
    thread_id = json.loads(frames[0][6:])["threadId"].encode()
    waiting, all_open = [], asyncio.Event()

    def frames_for(request: bytes) -> list[bytes]:
        return [
            frame.replace(thread_id, json.loads(request)["threadId"].encode()) for frame in frames
        ]

    async def answer(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        waiting.append(request := await read_request(reader))
        if len(waiting) == streams:
            all_open.set()
        await all_open.wait()
        for piece in HEAD, *frames_for(request):
            writer.write(piece)
            await asyncio.sleep(0.001)
        writer.close()

    async def fetch(number: int) -> None:
        run_id = json.loads(frames[0][6:])["runId"]
        request = json.dumps({"threadId": f"t{number}", "runId": run_id, "messages": []}).encode()
        assert (await client.post(url, content=request)).content == b"".join(frames_for(request))

    async with await asyncio.start_server(answer, "127.0.0.1", 0, backlog=streams) as server:
        upstream = f"http://127.0.0.1:{server.sockets[0].getsockname()[1]}/"
        command = [sys.executable, "-m", "agui_check", "proxy", upstream, "--port", "0", "--json"]
        with subprocess.Popen(
            command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True
        ) as proxy:
            url = re.search(r"http://\S+", proxy.stderr.readline())[0]
            try:
                async with httpx2.AsyncClient(
                    limits=httpx2.Limits(max_connections=None), timeout=60
                ) as client:
                    began = time.monotonic()
                    await asyncio.gather(*map(fetch, range(streams)))
                    took = time.monotonic() - began
            finally:
                proxy.send_signal(signal.SIGINT)
            report = json.loads(proxy.stdout.read())
    assert (report["ok"], report["eventCount"]) == (True, streams * len(frames))
    return took


if __name__ == "__main__":
    result = globals()[sys.argv[1]](Path(sys.argv[2]))
    print(asyncio.run(result) if asyncio.iscoroutine(result) else result)
