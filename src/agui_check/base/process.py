"""A user's command, run so that nothing of it is left behind."""

import os
import re
import signal
import subprocess
import sys
import time
from collections.abc import Mapping, Sequence
from contextlib import suppress
from tempfile import TemporaryFile

from agui_check.base.errors import CheckError
from agui_check.base.jsontext import dumps
from agui_check.base.secrets import Secrets
from agui_check.base.untrusted import clip, quote

_GRACE_SECONDS, _CHILDRENS_GRACE_SECONDS = 3.0, 0.3
_LAST_BYTES, _LAST_LINES = 16 * 1024, 25
_COLOR = r"\x1b\[[\d;]*m"


class Process:
    """It leads a process group, which leaving the context stops whole."""

    def __init__(self, command: Sequence[str], environment: Mapping[str, str]) -> None:
        # Never a pipe, which would stall the command once it is full.
        self._output = TemporaryFile("a+b")  # noqa: SIM115
        try:
            self._process = subprocess.Popen(
                command,
                stdin=subprocess.DEVNULL,
                stdout=self._output,
                stderr=subprocess.STDOUT,
                env={"PYTHONUNBUFFERED": "1", **os.environ, **environment},
                start_new_session=True,
            )
        except OSError as error:
            self._output.close()
            raise CheckError(f"cannot run {quote(command[0])}: {error.strerror}") from None

    def __enter__(self) -> "Process":
        return self

    def __exit__(self, *_: object) -> None:
        try:
            self._signal(force=False)
            with suppress(subprocess.TimeoutExpired):
                self._process.wait(_GRACE_SECONDS)
            self._wait_for_members()
        finally:  # also after a second Ctrl-C
            self._signal(force=True)
            self._process.wait()
            self._wait_for_members()  # a killed child holds its port for a moment
            self._output.close()

    @property
    def status(self) -> int | None:
        """Its exit code, once it has one."""
        return self._process.poll()

    @property
    def has_members(self) -> bool:
        """Whether it, or anything that it started, is still there."""
        if self.status is None or sys.platform == "win32":
            return self.status is None
        try:
            os.killpg(self._process.pid, 0)
        except OSError:
            return False
        return True

    def output(self, most: int) -> str:
        """The last `most` bytes of its stdout and stderr."""
        self._output.seek(max(os.fstat(self._output.fileno()).st_size - most, 0))
        return self._output.read(most).decode(errors="replace")

    def last_lines(self, secrets: Secrets) -> list[str]:
        """The end of its output, safe to print."""
        secrets = secrets.copy()
        secrets.learn_body(dumps(dict(os.environ)))
        lines = re.sub(_COLOR, "", self.output(_LAST_BYTES)).rstrip().splitlines()
        return [secrets.show(clip(line.expandtabs(), 500)) for line in lines[-_LAST_LINES:]]

    def _wait_for_members(self) -> None:
        deadline = time.monotonic() + _CHILDRENS_GRACE_SECONDS
        while self.has_members and time.monotonic() < deadline:
            time.sleep(0.01)

    def _signal(self, *, force: bool) -> None:
        if sys.platform == "win32":
            subprocess.run(
                ["taskkill", "/T", "/F", "/PID", str(self._process.pid)], capture_output=True
            )
        else:
            with suppress(OSError):
                os.killpg(self._process.pid, signal.SIGKILL if force else signal.SIGTERM)
