import os
import subprocess
import sys

import msgspec
import pytest
from support.streams import in_run

from agui_check import check
from agui_check.protocol.machines import RunMachines

# Workers that are spawned import the main module again, so they get the bug too.
WITH_A_BUG = """
from agui_check.cli import main
from agui_check.protocol.machines import RunMachines

def planted_bug(*args):
    raise KeyError("oops")

RunMachines.finish = planted_bug
if __name__ == "__main__":
    main()
"""


@pytest.mark.parametrize("setting", ["", "1"])
@pytest.mark.parametrize("args", [["a.sse"], ["a.sse", "b.sse", "--jobs", "2"]])
def test_an_internal_error_shows_its_traceback_on_request(tmp_path, args, setting):
    (tmp_path / "buggy.py").write_text(WITH_A_BUG)
    for name in "a.sse", "b.sse":
        (tmp_path / name).write_bytes(in_run())
    done = subprocess.run(
        [sys.executable, "buggy.py", *args],
        capture_output=True,
        text=True,
        cwd=tmp_path,
        env=os.environ | {"AGUI_CHECK_TRACEBACK": setting},
        timeout=60,
    )
    assert done.returncode == 2
    assert "(AGUI_CHECK_TRACEBACK=1 shows where): KeyError('oops')" in done.stdout + done.stderr
    assert ("in planted_bug" in done.stderr) == bool(setting)


def test_a_decode_error_inside_a_handler_is_not_taken_for_the_streams(monkeypatch):
    monkeypatch.setattr(RunMachines, "finish", lambda *args: msgspec.json.decode(b"{"))
    with pytest.raises(msgspec.DecodeError):
        check(in_run())
