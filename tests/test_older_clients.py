"""`client`, and what a request without protocolVersion suggests."""

import json
from pathlib import Path

import older_clients_page
import pytest
from conftest import need
from support.conversations import conversation
from support.releases import RELEASES, RELEASES_FOLDER, Releases, bodies_of, named_by
from support.streams import findings, in_run, rules_of, sse

from agui_check import Checker, CheckError, check, check_endpoint, probe
from agui_check.config.project import find_project
from agui_check.rules.examples import (
    FRONTEND_TOOLS,
    call,
    event,
    finished,
    interrupted,
    message,
    pending,
    request,
    started,
)
from agui_check.rules.older_clients import ABORTS

CANCELLED = in_run(end=finished(outcome={"type": "cancelled"}))
THINKING = event("THINKING_START"), event("THINKING_END")
SLICE = ["0.0.40", "0.0.42", "0.0.53", "0.0.59", "1.0.0"]


def levels(body, sent=None, **settings):
    return [(found.rule, found.severity) for found in findings(body, sent, **settings)]


@pytest.mark.parametrize("row", ABORTS, ids=lambda row: row.name)
def test_each_row_fails_its_releases_alone(row, request):
    witness = request.getfixturevalue("witness") if row.wire == "protobuf" else None
    body = next(bodies_of(row, witness))
    assert check(body).ok
    reports = {release: check(body, client=release) for release in RELEASES}
    assert [release for release in RELEASES if not reports[release].ok] == named_by(row, RELEASES)
    assert any(found.kind.endswith(f" {row.name}") for found in reports[row.last].diagnostics)


def test_a_feature_is_told_once_with_its_releases_and_the_way_out():
    spans = [event(f"REASONING_{end}", messageId=id) for id in "abc" for end in ("START", "END")]
    (only,) = findings(in_run(*spans), client="0.0.42")
    assert (only.rule, only.severity, only.event_index) == ("AGUI023", "error", 1)
    assert "REASONING_*" in only.message
    assert "0.0.40 to 0.0.44" in only.client
    assert "THINKING_*" in only.help


def test_a_missing_space_is_found_wherever_the_bytes_are_cut():
    checker = Checker(client="0.0.42")
    for byte in in_run().replace(b"data: ", b"data:", 1):
        checker.feed_bytes(bytes([byte]))
    assert checker.finish().counts["AGUI023"].errors == 1


def test_a_binary_part_is_no_media_part():
    part = {"type": "binary", "mimeType": "image/png", "url": "https://example.com/a.png"}
    said = {"id": "u1", "role": "user", "content": [part]}
    body = in_run(event("MESSAGES_SNAPSHOT", messages=[said]), version=None)
    assert rules_of(body, client="0.0.42") == []
    assert rules_of(body, client="0.0.49") == ["AGUI511"]


def test_a_request_without_a_version_suggests_the_last_such_release():
    assert levels(CANCELLED, request()) == [("AGUI023", "warning")]
    assert levels(CANCELLED, request(protocolVersion="1.0")) == levels(CANCELLED) == []
    assert levels(CANCELLED, request(), client="1.0.5") == []
    assert levels(CANCELLED, request(), client="0.0.53") == []


def test_advice_that_would_harm_the_release_is_left_out():
    calling, offer = in_run(*call()), request(tools=FRONTEND_TOOLS)
    assert rules_of(calling) == rules_of(calling, offer, client="1.0.0") == ["AGUI212"]
    assert rules_of(calling, offer) == rules_of(calling, client="0.0.59") == []
    assert rules_of(calling, offer, rules={"AGUI212": "warning"}) == ["AGUI212"]
    thinking = in_run(*THINKING, version=None)
    assert rules_of(thinking, client="0.0.44") == []
    assert rules_of(thinking, client="0.0.45") == ["AGUI511"]


def test_an_error_stays_and_its_advice_is_reworded():
    (retired,) = findings(in_run(*THINKING), client="0.0.44")
    assert retired.severity == "error"
    assert "REASONING" not in retired.help
    paused = in_run(*call(), end=interrupted({"toolCallId": "c1"}))
    (found,) = findings(paused, request(tools=FRONTEND_TOOLS))
    assert (found.rule, found.help[:22]) == ("AGUI213", "finish with no outcome")
    assert not check(in_run(event("REASONING_END", messageId="s1")), client="0.0.50").ok


@pytest.mark.parametrize("version", ["^0.0.59", "~0.0.59", "=0.0.54", "v0.0.54", " 0.0.54"])
def test_spellings_of_one_release(version):
    assert not check(CANCELLED, client=version).ok


@pytest.mark.parametrize(
    "version", ["0.0.39", "0.0.60", "0.1", "", "latest", "~0.0.42", "^1.0.0", "0.0.42-alpha.1", 59]
)
def test_what_names_no_known_release_is_refused(version):
    with pytest.raises(CheckError, match="client"):
        check(CANCELLED, client=version)


def test_the_project_can_name_the_client(tmp_path):
    (tmp_path / "pyproject.toml").write_text('[tool.agui-check]\nclient = "^0.0.59"\n')
    assert not check(CANCELLED, options=find_project(str(tmp_path)).options).ok


def backend(*, adapts):
    async def app(scope, receive, send):
        if scope["type"] != "http":
            return
        sent = json.loads((await receive())["body"])
        ids = {key: sent[key] for key in ("threadId", "runId")}
        end = finished() if adapts and "protocolVersion" not in sent else pending()
        body = sse(started(protocolVersion="1.0", **ids), *message(ids["runId"]), end | ids)
        headers = [(b"content-type", b"text/event-stream")]
        await send({"type": "http.response.start", "status": 200, "headers": headers})
        await send({"type": "http.response.body", "body": body})

    return app


@pytest.mark.parametrize("adapts", [True, False])
def test_a_backend_is_asked_as_that_client_would_ask(adapts):
    app = backend(adapts=adapts)
    assert check_endpoint(app, client="0.0.59").ok == adapts
    assert probe(app, only=["minimal-input"], client="0.0.59").ok == adapts


def test_the_probes_own_request_suggests_no_client():
    assert "AGUI023" not in probe(backend(adapts=False), only=["minimal-input"]).counts


def test_the_page_is_current():
    written = (Path(__file__).parent.parent / "docs/older-clients.md").read_text("utf-8")
    assert written == older_clients_page.page(), "run `make docs`"


@pytest.mark.frameworks
def test_some_releases_abort_exactly_where_we_fail(witness):
    need((RELEASES_FOLDER / "node_modules").exists(), "needs `make test-frameworks`")
    with Releases() as releases:
        for row in ABORTS:
            assert releases.aborting(SLICE, next(bodies_of(row, witness))) == named_by(row, SLICE)
        for seed in range(40):
            assert releases.disagreements(SLICE, sse(*conversation(seed))) == {}, seed
