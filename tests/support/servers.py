"""Loopback servers and the command, for tests."""

import contextlib
import json
import os
import re
import signal
import socket
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from types import SimpleNamespace

from agui_check.rules.examples import finished, message, started
from support.streams import sse

COMMAND = [sys.executable, "-m", "agui_check"]


def cli(*args, stdin=None, env=None, cwd=None):
    done = subprocess.run(
        [*COMMAND, *map(str, args)],
        input=stdin,
        capture_output=True,
        timeout=60,
        env=os.environ | (env or {}),
        cwd=cwd,
    )
    done.out, done.err = done.stdout.decode(errors="replace"), done.stderr.decode(errors="replace")
    assert "Traceback" not in done.err
    assert "internal error" not in done.err
    return done


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


class Reply(BaseHTTPRequestHandler):
    """A response that a test writes by hand."""

    protocol_version = "HTTP/1.1"

    def do_POST(self):
        self.body = self.rfile.read(int(self.headers.get("content-length", 0)))
        self.close_connection = True
        self.server.seen.append(self)
        with contextlib.suppress(ConnectionError):
            self.server.answer(self)

    do_GET = do_OPTIONS = do_POST  # noqa: N815

    def log_message(self, *_):
        pass

    @property
    def ids(self):
        sent = json.loads(self.body)
        return {"threadId": sent["threadId"], "runId": sent["runId"]}

    def begin(self, status=200, content_type="text/event-stream", **headers):
        self.send_response(status)
        fixed = {
            "Content-Type": content_type,
            "Transfer-Encoding": "chunked",
            "Connection": "close",
        }
        for name, value in (fixed | headers).items():
            self.send_header(name, value)
        self.end_headers()

    def write(self, *steps):
        data = sse(*steps)
        self.wfile.write(b"%x\r\n%s\r\n" % (len(data), data))

    def start_run(self):
        self.begin()
        self.write(started(protocolVersion="1.0", **self.ids))

    def end(self):
        self.wfile.write(b"0\r\n\r\n")


def greet(reply):
    reply.start_run()
    reply.write(*message(), finished(**reply.ids))
    reply.end()


@contextlib.contextmanager
def serving(answer):
    server = ThreadingHTTPServer(("127.0.0.1", 0), Reply)
    server.answer, server.seen, server.done = answer, [], threading.Event()
    server.url = f"http://127.0.0.1:{server.server_port}/"
    threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
    try:
        yield server
    finally:
        server.done.set()
        server.shutdown()
        server.server_close()


@contextlib.contextmanager
def listening(*options):
    """A command that serves until Ctrl-C."""
    command = [*COMMAND, *map(str, options), "--port", "0"]
    with subprocess.Popen(
        command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True
    ) as process:
        proxy = SimpleNamespace(
            url=re.search(r"http://\S+", process.stderr.readline())[0], process=process
        )
        try:
            yield proxy
        finally:
            process.send_signal(signal.SIGINT)
            proxy.out, proxy.err = process.communicate(timeout=20)
            proxy.status = process.returncode
    assert "Traceback" not in proxy.err


def proxying(url, *options):
    return listening("proxy", url, *options)
