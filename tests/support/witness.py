"""The official client, `@ag-ui/client`, as a subprocess that judges streams."""

import base64
import json
import subprocess
from dataclasses import dataclass
from pathlib import Path

FOLDER = Path(__file__).parent.parent / "witness"


@dataclass
class Verdict:
    error: str | None
    warnings: list
    held: dict | None = None  # if results were asked for, and the client completed

    @property
    def effect(self):
        return "aborts" if self.error else "warns" if self.warnings else "silent"


class Witness:
    folder = FOLDER

    def __enter__(self):
        self._node = subprocess.Popen(
            ["node", "replay.mjs"], cwd=self.folder, stdin=subprocess.PIPE, stdout=subprocess.PIPE
        )
        return self

    def __exit__(self, *_):
        self._node.communicate(timeout=10)

    def replay(self, body, request=None, content_type=None, reset=False, results=False):
        job = {
            "body": base64.b64encode(body).decode(),
            "request": request,
            "contentType": content_type or "text/event-stream",
            "reset": reset,
            "results": results,
        }
        return Verdict(**self._ask(job))

    def encode_protobuf(self, events):
        return base64.b64decode(self._ask({"encode": events}))

    def _ask(self, job):
        self._node.stdin.write(json.dumps(job).encode() + b"\n")
        self._node.stdin.flush()
        return json.loads(self._node.stdout.readline())
