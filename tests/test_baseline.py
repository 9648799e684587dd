import json
from pathlib import Path

import pytest
from support.servers import cli
from support.streams import in_run

from agui_check import check
from agui_check.rules.examples import event, message, text

STORED = Path(__file__).parent / "stored" / "baseline-v1.json"


def faults(name, position=0):
    listed = [{"id": f"{name}{n}", "role": "user", "content": ""} for n in range(position + 1)]
    listed[-1]["name"] = None
    return [
        event("MESSAGES_SNAPSHOT", messages=listed),
        event("STATE_SNAPSHOT", snapshot={}),
        event("STATE_DELTA", delta=[{"op": "remove", "path": f"/rows/{name}"}]),
        text("START", name, rawEvent=None),
    ]


def run(folder, steps, *options):
    return cli("-", "--baseline", "b.json", *options, stdin=in_run(*steps), cwd=folder)


def test_the_life_of_a_baseline(tmp_path):
    assert "--update-baseline writes it" in run(tmp_path, []).err
    assert run(tmp_path, faults("4f9a-11"), "--update-baseline").returncode == 0
    assert (tmp_path / "b.json").read_text() == STORED.read_text()

    shifted = run(tmp_path, [*faults("c0ffee42", 3), *message("new")], "--json")
    assert (shifted.returncode, json.loads(shifted.out)["diagnostics"]) == (0, [])

    other_field = run(
        tmp_path, [*faults("a-1"), text("START", "x", subagentRunId=None), text("END", "x")]
    )
    assert (other_field.returncode, other_field.out.count("error[")) == (1, 1)

    mended = run(tmp_path, faults("a-1")[:3])
    assert (mended.returncode, mended.out.count("no longer occurs")) == (0, 2)


def test_an_update_keeps_remarks_and_sees_past_the_cap(tmp_path):
    (tmp_path / "b.json").write_text(
        STORED.read_text().replace("Events carry no timestamps", "we know")
    )
    steps = [event("RAW", event=1, a=1)] * 50 + [event("RAW", event=1, b=1)]
    assert (
        "3 added, 4 removed" in run(tmp_path, steps, "--update-baseline", "--max-findings", 1).out
    )
    assert json.loads((tmp_path / "b.json").read_text())["accepted"]["AGUI902"] == "we know"
    assert run(tmp_path, steps).returncode == 0


def test_an_incomplete_check_does_not_update(tmp_path):
    (tmp_path / "b.json").write_text(STORED.read_text())
    assert run(tmp_path, [], "missing.sse", "--update-baseline").returncode == 2
    assert (tmp_path / "b.json").read_text() == STORED.read_text()


def test_format_version_1_still_opens_and_a_newer_one_is_refused(tmp_path):
    assert check(in_run(*faults("a-1")), baseline=STORED).diagnostics == []
    (tmp_path / "b.json").write_text('{"version": 2}')
    assert "newer agui-check" in run(tmp_path, []).err


def test_an_accepted_abort_does_not_hide_another_and_order_does_not_matter(tmp_path):
    known, new = (
        [text("START"), text("END", subagentRunId="s")],
        [event("REASONING_START", messageId="z")],
    )

    def status(steps, *options):
        return cli(
            "-", "--baseline", "b.json", *options, stdin=in_run(*steps, version=None), cwd=tmp_path
        ).returncode

    assert (status(known, "--update-baseline"), status(known + new)) == (0, 1)
    assert (status(known + new, "--update-baseline"), status(new + known)) == (0, 0)


@pytest.mark.parametrize(
    ("first", "second", "same"),
    [
        ("a3f9c2e", "77b01de", True),
        ("row-1", "row-22", True),
        ("call_QwErTyUiOpAs", "call_9fK2x", True),
        ("address1", "oauth2Token", False),
    ],
)
def test_only_generated_keys_count_as_the_same(first, second, same):
    kinds = [
        {found.kind for found in check(in_run(*faults(key))).diagnostics} for key in (first, second)
    ]
    assert (kinds[0] == kinds[1]) is same
