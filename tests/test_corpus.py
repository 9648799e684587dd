"""Streams from outside the project, with model-labelled expectations."""

import json

import pytest

from agui_check import CheckError, check

FOLDERS = "upstream protobuf frameworks reports typescript saved public traffic"


@pytest.mark.parametrize("folder", FOLDERS.split())
def test_agrees_with_every_label(corpus, folder):
    cases = [
        json.loads(line) for line in (corpus / folder / "cases.jsonl").read_bytes().splitlines()
    ]
    assert cases
    for case in cases:
        path = corpus / folder / case["file"]
        request = (corpus / folder / case["input"]).read_bytes() if "input" in case else None
        arguments = case.get("args", [])
        settings = dict(zip([flag[2:] for flag in arguments[::2]], arguments[1::2], strict=True))
        if case.get("exit") == 2:
            with pytest.raises(CheckError):
                check(path, request, **settings)
            continue
        report = check(path, request, **settings)
        serious = {found.rule for found in report.diagnostics if found.severity != "info"}
        unwanted = serious if case.get("not") == "any" else set(case.get("not", []))
        assert set(case["rules"]) <= set(report.counts), case["file"]
        assert set(case.get("serious", [])) <= serious, case["file"]
        assert not serious & unwanted, case["file"]
        if "exit" in case:
            assert report.ok == (case["exit"] == 0), case["file"]
