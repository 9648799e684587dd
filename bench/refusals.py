"""How fast each limit refuses, and with how much memory, under a cap of 1 GB."""

import gzip
import json
import os
import resource
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterable
from itertools import chain, repeat

COMMAND = [sys.executable, "-m", "agui_check", "-"]
START = b'data: {"type":"RUN_STARTED","threadId":"t","runId":"r"}\n\n'
RAW = b'data: {"type":"RAW","event":'


def endless(piece: bytes, after: bytes = b"") -> Iterable[bytes]:
    return chain([after], repeat(piece * (65536 // len(piece))))


def doubling() -> Iterable[bytes]:
    yield START + b'data: {"type":"STATE_SNAPSHOT","snapshot":{"a":{}}}\n\n'
    for number in range(64):
        patch = [{"op": "copy", "from": "", "path": f"/{number}"}]
        yield b"data: %s\n\n" % json.dumps({"type": "STATE_DELTA", "delta": patch}).encode()


CASES: dict[str, Iterable[bytes]] = {
    "an event of 65 MiB": chain([START, RAW, b'"'], repeat(b"x" * 2**20, 65), [b'"}\n\n']),
    "a line that never ends": endless(b"x", START + RAW + b'"'),
    "an event of endless `data:` lines": endless(b"data: 1,\n", START + RAW + b"[\n"),
    "a JSON array whose entry never ends": endless(b'"x",', b'[{"type":"RAW","event":['),
    "endless blank lines": endless(b"\n", START),
    "endless keepalives": endless(b": keepalive\n\n", START),
    "endless zero bytes": endless(b"\0"),
    "nesting 1,000,000 deep": [START, RAW, b"[" * 10**6, b"]" * 10**6, b"}\n\n"],
    "state that doubles by `copy`": doubling(),
    "gzip of events without end": chain(
        [gzip.compress(START)], repeat(gzip.compress((RAW + b"1}\n\n") * 10**5))
    ),
    "gzip of one line without end": repeat(gzip.compress(b"x" * 2**22)),
    "a HAR of white space without end": endless(b" ", b'{"log":'),
}


def cap() -> None:
    resource.setrlimit(resource.RLIMIT_AS, (10**9, 10**9))


def refusal(pieces: Iterable[bytes]) -> tuple[float, float, str]:
    with tempfile.TemporaryFile() as errors:
        began = time.monotonic()
        process = subprocess.Popen(
            COMMAND,
            bufsize=0,
            stdin=subprocess.PIPE,
            stdout=subprocess.DEVNULL,
            stderr=errors,
            preexec_fn=cap,
        )
        try:
            process.stdin.writelines(pieces)
        except BrokenPipeError:
            pass
        finally:
            process.stdin.close()
        _, status, usage = os.wait4(process.pid, 0)
        process.returncode = os.waitstatus_to_exitcode(status)
        errors.seek(0)
        (message,) = errors.read().decode().splitlines()
    assert process.returncode == 2, message
    return time.monotonic() - began, usage.ru_maxrss / 1024, message.partition("stdin: ")[2]


if __name__ == "__main__":
    print("| Input | Refused after | Peak memory | Message |\n|---|--:|--:|---|")
    for name, pieces in CASES.items():
        seconds, megabytes, message = refusal(pieces)
        print(f"| {name} | {seconds:.2f} s | {megabytes:.0f} MB | {message} |", flush=True)
