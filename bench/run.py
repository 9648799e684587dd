"""The benchmark: run.py [WORD...] prints the rows whose names hold any of the words."""

import os
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cache, partial
from pathlib import Path

BENCH = Path(__file__).parent
INPUTS = BENCH.parent / "build" / "bench"
OURS = Path(sys.prefix) / "bin"
PEER = BENCH.parent / ".venv-peer" / "bin"
COMMANDS = {OURS: OURS / "agui-check", PEER: PEER / "ag-ui-validate"}
ROUNDS = 3

Cost = tuple[float, float | None]  # CPU seconds, and peak megabytes


def path_of(name: str) -> Path:
    if not (INPUTS / name).exists():
        INPUTS.mkdir(parents=True, exist_ok=True)
        subprocess.run([sys.executable, BENCH / "shapes.py", INPUTS, name], check=True)
    return INPUTS / name


def on_one_core() -> None:
    os.sched_setaffinity(0, [max(os.sched_getaffinity(0))])


def measure(command: list[object], stdin: object = subprocess.DEVNULL) -> Cost:
    with tempfile.TemporaryDirectory() as scratch:
        process = subprocess.Popen(
            [*map(str, command)],
            stdin=stdin,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            cwd=scratch,
            preexec_fn=on_one_core,
        )
        _, status, usage = os.wait4(process.pid, 0)
    process.returncode = os.waitstatus_to_exitcode(status)
    if process.returncode not in (0, 1):
        raise SystemExit(f"{command} exited with {process.returncode}")
    return usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024


def file(name: str, tool: Path, options: str = "--json") -> Cost:
    return measure([COMMANDS[tool], path_of(name), *options.split()])


def pipe(name: str, tool: Path) -> Cost:
    with subprocess.Popen(["cat", path_of(name)], stdout=subprocess.PIPE) as cat:
        return measure([COMMANDS[tool], "-", "--json"], cat.stdout)


@contextmanager
def serving(name: str) -> Iterator[str]:
    command = [sys.executable, BENCH / "interfaces.py", "serve_file", path_of(name)]
    with subprocess.Popen(
        command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True
    ) as server:
        yield server.stdout.readline().strip()
        server.communicate()


def url(name: str, tool: Path) -> Cost:
    with serving(name) as address:
        return measure([COMMANDS[tool], address, "--json", "--timeout", 600])


def interface(which: str, name: str, tool: Path) -> Cost:
    return float(
        subprocess.check_output([tool / "python", BENCH / "interfaces.py", which, path_of(name)])
    ), None


def shrink(tool: Path) -> Cost:
    return measure([COMMANDS[tool], "shrink", path_of("tools@0,2.faulty.sse"), "--rule", "AGUI203"])


Case = Callable[[Path], Cost]
WORKLOADS = "chat", "tools", "team", "state"
BESIDE_PEER: dict[str, Case] = {
    **{
        f"{name}, SSE": partial(file, f"{name}.sse")
        for name in (*WORKLOADS, "graph", "sloppy", "small")
    },
    **{f"{name}, JSON Lines": partial(file, f"{name}.jsonl") for name in WORKLOADS},
    "chat from stdin": partial(pipe, "chat.sse"),
    "chat from a loopback URL": partial(url, "chat.sse"),
    "`feed`, dicts": partial(interface, "feed_dicts", "chat@0,2.jsonl"),
    "`feed`, JSON strings": partial(interface, "feed_strings", "chat@0,2.jsonl"),
    "like adapter captures": partial(file, "adapter.sse"),
    "like graph captures": partial(file, "nodes.sse"),
    "a snapshot after each of 700 turns": partial(file, "long-thread.sse"),
    "10,000 subagents and open calls": partial(file, "crowd.sse"),
}
BESIDE_CHAT: dict[str, Case] = {
    "no `protocolVersion`": partial(file, "chat.unversioned.sse"),
    "CRLF": partial(file, "chat.crlf.sse"),
    "`event:`, `id:` and keepalives": partial(file, "chat.fields.sse"),
    "spaces after separators": partial(file, "chat.spaced.sse"),
    "snake_case keys": partial(file, "chat.snake.sse"),
    "gzip": partial(file, "chat.sse.gz"),
    "HAR": partial(file, "chat.har"),
    "protobuf": partial(file, "chat.pb"),
    "text report": partial(file, "chat.sse", options=""),
    "SARIF report": partial(file, "chat.sse", options="--sarif"),
    "JUnit report": partial(file, "chat.sse", options="--junit"),
    "GitHub report": partial(file, "chat.sse", options="--github"),
    "HTML report": partial(file, "chat.sse", options="--html-file r.html"),
    "a tenth as long": partial(file, "chat@0,1.sse"),
    "ten times as long": partial(file, "chat@10.sse"),
}
ALONE: dict[str, tuple[Case, str]] = {
    "10 MB state, 20,000 patches": (partial(file, "big-state.sse"), "s"),
    "9 MB event in 1 KB pieces": (partial(interface, "small_pieces", "big-event.sse"), "s"),
    "`shrink`, 100,000 events": (shrink, "s"),
    "middleware, added to each event": (partial(interface, "middleware", "chat@0,2.sse"), "µs"),
    "proxy, 200 streams at once": (partial(interface, "through_proxy", "small.sse"), "s wall"),
}


@cache
def best(case: Case, tool: Path) -> Cost:
    costs = [case(tool) for _ in range(ROUNDS)]
    if costs[0][0] < 0.1:  # start-up is short and noisy
        costs += [case(tool) for _ in range(5 * ROUNDS)]
    return min(costs, key=lambda cost: cost[0])


def cell(cost: Cost, unit: str = "s") -> str:
    return f"{cost[0]:.3g} {unit}" + (f", {cost[1]:.0f} MB" if cost[1] else "")


def main() -> None:
    print("| Case | agui-check | ag-ui-validate | Ratio |\n|---|--:|--:|--:|")
    for name in BESIDE_PEER | BESIDE_CHAT | ALONE:
        if sys.argv[1:] and not any(word in name for word in sys.argv[1:]):
            continue
        if name in BESIDE_PEER:
            ours, theirs = (best(BESIDE_PEER[name], tool) for tool in (OURS, PEER))
            row = name, cell(ours), cell(theirs), f"{theirs[0] / ours[0]:.1f}x faster"
        elif name in BESIDE_CHAT:
            ours, plain = best(BESIDE_CHAT[name], OURS), best(BESIDE_PEER["chat, SSE"], OURS)
            row = f"chat, {name}", cell(ours), "", f"{ours[0] / plain[0]:.2f} of chat"
        else:
            case, unit = ALONE[name]
            row = name, cell(best(case, OURS), unit), "", ""
        print(f"| {' | '.join(row)} |", flush=True)


if __name__ == "__main__":
    main()
