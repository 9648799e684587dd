"""Print the benchmark's table, or the rows whose names hold any of the words."""

import argparse
import os
import socket
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cache, partial
from pathlib import Path
from typing import Any, NamedTuple

BENCH = Path(__file__).absolute().parent
ROOT = BENCH.parent
INPUTS = ROOT / "build" / "bench"
APP = ROOT / "examples" / "reference_app"
CLIENT = ROOT / "examples" / "clients" / "official" / "adapter.js"


class Tool(NamedTuple):
    python: Path
    command: tuple[object, ...]
    exit_codes: tuple[int, ...]  # those of a check that was carried out
    source: str = ""


class Cost(NamedTuple):
    seconds: float
    megabytes: float = 0
    is_wall: bool = False


class FailedError(Exception):
    pass


PEER_BIN = ROOT / ".venv-peer" / "bin"
PEER = Tool(PEER_BIN / "python", (PEER_BIN / "ag-ui-validate",), (0, 1))


def environment(source: object) -> dict[str, str]:
    """Nothing that would point a backend at a real model, or a request at a proxy."""
    return {"PATH": os.environ["PATH"], "PYTHONPATH": str(source)}


def path_of(name: str) -> Path:
    if not (INPUTS / name).exists():
        INPUTS.mkdir(parents=True, exist_ok=True)
        command = [sys.executable, BENCH / "shapes.py", INPUTS, name]
        subprocess.run(command, check=True, env=environment(ROOT / "src"))
    return INPUTS / name


def on_one_core() -> None:
    os.sched_setaffinity(0, [max(os.sched_getaffinity(0))])


def measure(tool: Tool, *arguments: object, is_wall: bool = False) -> Cost:
    with tempfile.TemporaryDirectory() as scratch:
        began = time.monotonic()
        process = subprocess.Popen(
            [*map(str, (*tool.command, *arguments))],
            stdin=subprocess.DEVNULL,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            cwd=scratch,
            env=environment(tool.source),
            preexec_fn=None if is_wall else on_one_core,
        )
        _, status, usage = os.wait4(process.pid, 0)
    process.returncode = os.waitstatus_to_exitcode(status)
    if process.returncode not in tool.exit_codes:
        raise FailedError(f"exit code {process.returncode}")
    if is_wall:
        return Cost(time.monotonic() - began, is_wall=True)
    return Cost(usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024)


def file(name: str, tool: Tool, options: str = "--json") -> Cost:
    return measure(tool, path_of(name), *options.split())


def faulty_file(name: str, tool: Tool) -> Cost:
    return file(name, tool._replace(exit_codes=(0, 1)))


def shrink(tool: Tool) -> Cost:
    return measure(tool, "shrink", path_of("tools@0,2.faulty.sse"), "--rule", "AGUI203")


def interface(which: str, name: str, tool: Tool) -> Cost:
    command = [tool.python, BENCH / "interfaces.py", which, path_of(name)]
    ran = subprocess.run(
        command, stdout=subprocess.PIPE, env=environment(tool.source), preexec_fn=on_one_core
    )
    if ran.returncode:
        raise FailedError(f"exit code {ran.returncode}")
    return Cost(float(ran.stdout))


def backend() -> tuple[int, list[Any]]:
    """A free port, and the command that serves the reference app there."""
    with socket.create_server(("127.0.0.1", 0)) as listener:
        port = listener.getsockname()[1]
    options = "--host", "127.0.0.1", "--port", str(port), "--app-dir", APP, "--no-access-log"
    return port, [sys.executable, "-m", "uvicorn", "app:app", *options]


@contextmanager
def running_backend() -> Iterator[str]:
    port, command = backend()
    with subprocess.Popen(command, stderr=subprocess.PIPE, env=environment("")) as server:
        try:
            if not any(b"running on" in line for line in server.stderr):
                raise FailedError("the backend does not start")
            yield f"http://127.0.0.1:{port}/"
        finally:
            server.terminate()


def live(*words: str, tool: Tool, is_wall: bool = False) -> Cost:
    with running_backend() as url:
        return measure(tool, *words, url, "--json", is_wall=is_wall)


def launching_probe(tool: Tool) -> Cost:
    port, command = backend()
    return measure(tool, "probe", f"http://127.0.0.1:{port}/", "--", *command, is_wall=True)


def client_suite(tool: Tool) -> Cost:
    return measure(tool, "client", "--", "node", CLIENT, is_wall=True)


Case = Callable[..., Cost]
BESIDE_PEER: dict[str, Case] = {
    "`check(bytes)` of one short run": partial(interface, "each_run", "runs@0,25.exchanges"),
    "a log of 20,000 short runs": partial(file, "runs.sse"),
    "a log of 1,500 graph runs": partial(file, "graph-runs.sse"),
    **{name: partial(file, f"{name}.sse") for name in ("chat", "tools", "team", "state", "graph")},
    "sloppy": partial(faulty_file, "sloppy.sse"),
    "small": partial(file, "small.sse"),
    "a snapshot after each of 700 turns": partial(file, "long-thread.sse"),
    "20,000 short runs as JSON Lines": partial(file, "runs.jsonl"),
    "`feed` of 200,000 dicts": partial(interface, "feed_dicts", "chat@0,2.jsonl"),
}
# Each with the input whose plain SSE it is compared with.
BESIDE_SSE: dict[str, tuple[Case, str]] = {
    "20,000 short runs, gzip": (partial(file, "runs.sse.gz"), "runs.sse"),
    "20,000 short runs, protobuf": (partial(file, "runs.pb"), "runs.sse"),
    "chat, protobuf": (partial(file, "chat.pb"), "chat.sse"),
    "20,000 short runs behind a logger's prefix": (partial(file, "runs.log"), "runs.sse"),
    "20,000 short runs wrapped in JSON records": (partial(file, "runs.records.log"), "runs.sse"),
    "chat with an HTML report": (partial(file, "chat.sse", options="--html-file r"), "chat.sse"),
}
ALONE: dict[str, Case] = {
    "a folder of 5,000 short runs": partial(file, "runs@0,25.folder"),
    "a JSON document of 5,000 short runs": partial(file, "runs@0,25.json"),
    "a browser's HAR of 5,000 short runs and as many images": partial(file, "runs@0,25.har"),
    "a browser's HAR of 20 short runs and a 60 MB script": partial(file, "runs@0,001.bundle.har"),
    "10 MB of state, 20,000 patches": partial(file, "big-state.sse"),
    "`shrink` of 100,000 events": shrink,
    "the middleware, for each exchange": partial(interface, "middleware", "runs@0,25.exchanges"),
    "the proxy, for each exchange": partial(interface, "through_proxy", "runs@0,05.exchanges"),
    "a pytest turn": partial(interface, "pytest_turn", "runs@0,05.exchanges"),
    "one run from a URL": live,
    "the probe of a running backend": partial(live, "probe", is_wall=True),
    "the probe that starts a backend on the scripted model": launching_probe,
    "the client suite on `@ag-ui/client`": client_suite,
}


@cache
def best(case: Case, tool: Tool, rounds: int) -> Cost:
    first = case(tool=tool)
    if first.megabytes and first.seconds < 0.1:  # start-up is short and noisy
        rounds *= 6
    elif first.seconds > 4:
        rounds = min(rounds, 2)
    return min([first, *(case(tool=tool) for _ in range(rounds - 1))])


def cell(cost: Cost) -> str:
    units = (1e6, "µs"), (1e3, "ms"), (1, "s")
    factor, unit = next((unit for unit in units if cost.seconds * unit[0] < 999), units[-1])
    extra = " wall" if cost.is_wall else f", {cost.megabytes:.0f} MB" if cost.megabytes else ""
    return f"{cost.seconds * factor:.3g} {unit}{extra}"


def cells(name: str, ours: Tool, rounds: int, *, with_peer: bool) -> tuple[str, str, str]:
    if name in BESIDE_SSE:
        case, plain = BESIDE_SSE[name]
        cost, as_sse = best(case, ours, rounds), best(partial(file, plain), ours, rounds)
        return cell(cost), "", f"{cost.seconds / as_sse.seconds:.1f} of SSE"
    cost = best((BESIDE_PEER | ALONE)[name], ours, rounds)
    if name in ALONE or not with_peer:
        return cell(cost), "", ""
    theirs = best(BESIDE_PEER[name], PEER, rounds)
    return cell(cost), cell(theirs), f"{theirs.seconds / cost.seconds:.1f}x"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("words", nargs="*")
    parser.add_argument("--source", default="", help="time the agui_check package in this folder")
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--no-peer", action="store_true")
    args = parser.parse_intermixed_args()
    python = Path(sys.executable)
    source = args.source and os.path.abspath(args.source)
    ours = Tool(python, (python, "-m", "agui_check"), (0,), source)
    print("| Case | agui-check | ag-ui-validate | Ratio |\n|---|--:|--:|--:|")
    for name in (*BESIDE_PEER, *BESIDE_SSE, *ALONE):
        if not args.words or any(word in name for word in args.words):
            try:
                row = cells(name, ours, args.rounds, with_peer=not args.no_peer)
            except FailedError as error:
                if not source:  # only another tree may lack what a row needs
                    raise SystemExit(f"{name}: {error}") from None
                row = str(error), "", ""
            print(f"| {' | '.join((name, *row))} |", flush=True)


if __name__ == "__main__":
    main()
