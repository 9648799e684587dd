"""What a person reads. After a change that is meant, UPDATE_SNAPSHOTS=1 rewrites the files."""

import os
import re
from pathlib import Path

import pytest
from app import create_app
from support.servers import cli
from support.streams import in_run

from agui_check.net.server import serve
from agui_check.rules.examples import FAILED, call, event, message, text

SNAPSHOTS = Path(__file__).parent / "snapshots"
FILES = {
    "broken.sse": in_run(
        *(text("END", f"m{n}") for n in range(5)),
        *call("{'q': 1}"),
        *(event("CUSTOM", name=name, value=1) for name in "ab"),
    ),
    "good.sse": in_run(*message(), version=None, end=FAILED),
    "notes.txt": b"Not a recording",
}


def assert_unchanged(name, output):
    # How many rules there are is no part of the layout.
    output = re.sub(r"\d+ (rules|of which)", r"N \1", output)
    if os.environ.get("UPDATE_SNAPSHOTS"):
        (SNAPSHOTS / f"{name}.txt").write_text(output, "utf-8")
    assert output == (SNAPSHOTS / f"{name}.txt").read_text("utf-8")


@pytest.mark.parametrize(
    ("name", "words"),
    [
        ("broken", ["runs/broken.sse"]),
        ("good", ["runs/good.sse"]),
        ("verbose", ["runs/good.sse", "--verbose"]),
        ("group", ["runs/broken.sse", "--group"]),
        ("folder", ["runs", "missing.sse", "--off", "AGUI102"]),
        ("passing", ["runs/good.sse", "runs/broken.sse", "--group", "--fail-on", "none"]),
    ],
)
def test_files(tmp_path, name, words):
    (tmp_path / "runs").mkdir()
    for file, content in FILES.items():
        (tmp_path / "runs" / file).write_bytes(content)
    assert_unchanged(name, cli(*words, cwd=tmp_path).out)


def test_a_suite():
    chosen = "plain,minimal-input,unknown-resume,second-turn,accept"
    with serve(create_app(["AGUI801", "AGUI808"]), 0) as url:
        output = cli("probe", url, "--only", chosen).out
    output = re.sub(r"[\da-f-]{36}", "ID", output.replace(url, "URL"))
    assert_unchanged("suite", output)


def test_the_other_files_of_a_folder_do_not_bury_its_verdict(tmp_path):
    (tmp_path / "run.sse").write_bytes(FILES["good.sse"])
    for n in range(30):
        (tmp_path / f"{n}.other.json").write_text("{}")
    out = cli(tmp_path).out
    assert (out.count(".other.json"), "and 25 more, which --verbose names" in out) == (5, True)
    assert cli(tmp_path, "--verbose").out.count(".other.json") == 30
