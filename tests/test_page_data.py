"""What the visual report holds, read without a browser."""

import json
import random
import re
import zlib
from urllib.request import Request, urlopen

import pytest
from support.pages import blocks_of
from support.servers import cli, proxying, serving
from support.streams import in_run, sse

from agui_check import Checker
from agui_check.base.secrets import Secrets
from agui_check.base.untrusted import printable, quote
from agui_check.report import html
from agui_check.results import view
from agui_check.results.report import Outcome
from agui_check.rules.examples import FAILED, event, message, request, text, tool

KEY = "sk-Live+0123456789abcdefXYZ"


def report_of(body, sent=None, **settings):
    checker = Checker(sent, views=True, **settings)
    checker.feed_bytes(body)
    return checker.finish()


def held_in(pack):
    columns, held, _ = zlib.decompress(pack).split(b"\n", 2)
    return json.loads(columns) | json.loads(held)


def in_pieces(whole, size=5):
    return [whole[at : at + size] for at in range(0, len(whole), size)]


def arguments(*deltas):
    steps = (tool("ARGS", "c", delta=delta) for delta in deltas)
    return tool("START", "c", toolCallName="login"), *steps, tool("END", "c")


ECHO = event("CUSTOM", name="app.echo", value=f"it is {KEY}")
OTHER = text("CHUNK", "other", delta="and ")
LEAKS = {
    "from a header": ([ECHO], None, [("X-Api-Key", KEY)]),
    "from the request": ([ECHO], {"forwardedProps": {"apiKey": KEY}}, []),
    "in the request's state": ([], {"state": {"password": KEY}}, []),
    "labelled much later": (
        [ECHO, *[event("RAW", event={})] * 4000, event("STATE_SNAPSHOT", snapshot={"token": KEY})],
        None,
        [],
    ),
    "with an escape": ([sse(ECHO).replace(b"+", b"\\u002B")], None, [("X-Api-Key", KEY)]),
    "in a broken event": ([b"data: {oops %s\n\n" % KEY.encode()], None, [("X-Api-Key", KEY)]),
    "in pieces": ([*arguments(*in_pieces(json.dumps({"password": KEY}))), ECHO], None, []),
    "in pieces among others": (
        [
            step
            for part in in_pieces(f"é {KEY}")
            for step in (text("CHUNK", "m", delta=part), OTHER)
        ],
        None,
        [("X-Api-Key", KEY)],
    ),
}


@pytest.mark.parametrize("case", LEAKS)
def test_no_secret_reaches_the_page(case):
    steps, sent, headers = LEAKS[case]
    report = report_of(in_run(*steps), sent, secrets=Secrets("", headers))
    blocks = blocks_of(html.render(Outcome([report], [], False)))
    stream = blocks["stream-0"]
    deltas = "".join(re.findall(r'"delta": ?"((?:[^"\\]|\\.)*)"', stream)).replace("and ", "")
    assert "RUN_FINISHED" in stream
    assert "**" in stream
    assert "6789abcdef" not in stream + deltas + blocks["contents"]


HEADER, PASSWORD, BEARER = "hd-Zq81x7Lm0Pw", "correct9horse", "eyJhbG.cGF5bG9.c2ln77"
HEADERS = {"X-Api-Key": HEADER, "Authorization": f"Bearer {BEARER}"}


def echo_secrets(reply):
    """It has the password in every answer, as a server with a session would."""
    said = f"echo {HEADER} {PASSWORD} {BEARER}"
    reply.start_run()
    reply.write(
        event("STATE_SNAPSHOT", snapshot={"seen": said}),
        *(text("CHUNK", "m", delta=piece) for piece in in_pieces(said)),
        text("END", said),
        FAILED | {"message": said},
    )
    reply.end()


@pytest.mark.parametrize("way", ["check", "probe", "proxy", "har"])
def test_no_echoed_secret_reaches_the_page_of_a_command(tmp_path, way):
    body = json.dumps(request(forwardedProps={"password": PASSWORD}))
    (tmp_path / "input.json").write_text(body)
    output = "--html-file", tmp_path / "r.html"
    given = [
        "--input",
        tmp_path / "input.json",
        *(f"--header={n}: {v}" for n, v in HEADERS.items()),
    ]
    with serving(echo_secrets) as server:

        def post(url):
            headers = HEADERS | {"Content-Type": "application/json"}
            with urlopen(Request(url, body.encode(), headers)) as response:
                return response.read().decode()

        if way == "check":
            cli(server.url, *given, *output)
        elif way == "probe":
            cli("probe", server.url, *given, *output)
        elif way == "proxy":
            with proxying(server.url, *output) as proxy:
                post(proxy.url)
        else:
            sent = {
                "method": "POST",
                "url": server.url,
                "headers": [{"name": name, "value": value} for name, value in HEADERS.items()],
                "postData": {"mimeType": "application/json", "text": body},
            }
            content = {"mimeType": "text/event-stream", "text": post(server.url)}
            entry = {"request": sent, "response": {"status": 200, "content": content}}
            (tmp_path / "a.har").write_text(json.dumps({"log": {"entries": [entry]}}))
            cli(tmp_path / "a.har", *output)
    page = (tmp_path / "r.html").read_text("utf-8")
    held = "".join(blocks_of(page).values())
    deltas = "".join(re.findall(r'"delta": ?"(.*?)"', held))
    assert "echo **" in held
    assert "echo **" in deltas
    assert [secret for secret in (HEADER, PASSWORD, BEARER) if secret in page + held + deltas] == []


@pytest.mark.parametrize("where", ["header", "body"])
def test_a_secret_of_an_earlier_exchange_of_the_thread_stays_out(tmp_path, where):
    def entry(*steps, key=None, **fields):
        sent = {
            "method": "POST",
            "url": "http://127.0.0.1/",
            "headers": [{"name": "X-Api-Key", "value": key}] if key else [],
            "postData": {"mimeType": "application/json", "text": json.dumps(request(**fields))},
        }
        content = {"mimeType": "text/event-stream", "text": in_run(*steps).decode()}
        return {"request": sent, "response": {"status": 200, "content": content}}

    first = entry(key=KEY) if where == "header" else entry(forwardedProps={"password": KEY})
    entries = [first, entry(key="renewed-1"), entry(ECHO, text("END", KEY), key="renewed-2")]
    (tmp_path / "a.har").write_text(json.dumps({"log": {"entries": entries}}))
    done = cli(tmp_path / "a.har", "--html-file", tmp_path / "r.html")
    held = "".join(blocks_of((tmp_path / "r.html").read_text("utf-8")).values())
    assert "it is **" in held
    assert "6789abcdef" not in held + done.out


def test_a_stream_of_nothing_but_secrets_is_blanked():
    keys = [f"tok-{n:08}-aZ" for n in range(3000)]
    report = report_of(in_run(*(event("RAW", event={"token": key}) for key in keys)))
    assert b"tok-0" not in zlib.decompress(report.views[0].packs[0])


def test_with_no_request_the_question_comes_first():
    listed = [
        {"id": "q", "role": "user", "content": "Why?"},
        {"id": "m", "role": "assistant", "content": "Because."},
    ]
    thought = event("REASONING_MESSAGE_CHUNK", messageId="r", delta="Hm")
    body = in_run(
        thought, *message("m"), event("MESSAGES_SNAPSHOT", messages=listed), *message("z")
    )

    def order(sent):
        return [m["id"] for m in held_in(report_of(body, sent).views[0].packs[0])["messages"]]

    assert order(None) == ["q", "r", "m", "z"]
    assert order({"messages": []}) == ["r", "m", "q", "z"]  # as that client really has them


def test_one_endless_message_is_shown_as_far_as_it_is_kept():
    body = in_run(
        text("START", "m"), sse(text("CONTENT", "m", delta="a")) * 120_000, text("END", "m")
    )
    held = held_in(report_of(body).views[0].packs[0])
    assert 100_000 <= held["followed"] < 102_000
    assert held["messages"][0]["content"] == "a" * (held["followed"] - 2)
    assert held["indexes"][-1] == 120_003


def test_failures_keep_their_detail_first(monkeypatch):
    noise = [event("RAW", event=random.Random(n).randbytes(500).hex()) for n in range(100)]
    good = [report_of(in_run(*noise)).views[0] for _ in range(4)]
    bad = [report_of(in_run(*noise, text("START", "m"))).views[0] for _ in range(4)]
    whole = len(bad[0].packs[0])
    monkeypatch.setattr(view, "_SHELF_BYTES", 2 * whole)
    shelf = view.Shelf()
    shelf.add(good + bad)
    assert [len(each.packs) for each in good + bad] == [0, 0, 0, 0, 2, 1, 1, 1]
    assert (shelf.left_out, len(shelf.views)) == (4, 4)
    assert held_in(bad[-1].packs[0])["indexes"] == [*range(91, 103)]


def test_workers_gather_the_same_page(tmp_path):
    for n in range(3):
        (tmp_path / f"{n}.sse").write_bytes(in_run(*message(), text("START", f"open{n}")))
    pages = []
    for jobs in 1, 2:
        cli(*sorted(tmp_path.glob("*.sse")), "--jobs", jobs, "--html-file", tmp_path / "r.html")
        pages.append(blocks_of((tmp_path / "r.html").read_text("utf-8")))
    assert pages[0] == pages[1]
    assert "open2" in pages[0]["stream-2"]


@pytest.mark.parametrize(
    "ordinary",
    [
        "10\xa0km\u202f!",
        "a\tb",
        "👩\u200d👩\u200d👧",
        "می\u200cشود",
        "🏴\U000e0067\U000e0062\U000e0073\U000e007f",
    ],
)
def test_ordinary_text_stays_text_in_messages(ordinary):
    assert printable(ordinary + "\x1b") == ordinary + "\\x1b"
    assert quote(ordinary + "'\"\\\n") == f"'{ordinary}\\'\"\\\\\\n'"


@pytest.mark.parametrize(
    "unseen", ["\x9b", "\r", "\u202e", "\u2066", "\u2028", "\ud83d", "\u200d", "\U000e0041"]
)
def test_what_could_hide_or_reorder_text_is_an_escape(unseen):
    assert printable(f"a{unseen}b") == ascii(f"a{unseen}b")[1:-1]
    assert quote(f"a{unseen}b") == ascii(f"a{unseen}b")
