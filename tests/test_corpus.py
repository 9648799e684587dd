"""Streams from outside the project, with model-labelled expectations."""

import json

import pytest

from agui_check import check


@pytest.mark.parametrize("folder", ["upstream", "protobuf", "frameworks", "reports"])
def test_agrees_with_every_label(corpus, folder):
    cases = [
        json.loads(line) for line in (corpus / folder / "cases.jsonl").read_bytes().splitlines()
    ]
    assert cases
    for case in cases:
        request = (corpus / folder / case["input"]).read_bytes() if "input" in case else None
        arguments = case.get("args", [])
        settings = dict(zip([flag[2:] for flag in arguments[::2]], arguments[1::2], strict=True))
        report = check(corpus / folder / case["file"], request, **settings)
        assert set(case["rules"]) <= set(report.counts), case["file"]
        if "exit" in case:
            assert report.ok == (case["exit"] == 0), case["file"]
