"""The visual report, in a real browser."""

from pathlib import Path

import pytest
from support.hostile import HOSTILE, hostile_stream
from support.servers import cli
from support.streams import in_run, sse

from agui_check.rules.examples import event, message, text

BROKEN = Path(__file__).parent.parent / "examples/recordings/broken.sse"


@pytest.fixture
def open_report(browser, tmp_path):
    page = browser.new_page()
    troubles = []
    page.on(
        "request", lambda request: request.url.startswith("file:") or troubles.append(request.url)
    )
    page.on("console", lambda line: troubles.append(line.text))
    page.on("pageerror", troubles.append)

    def open_for(body):
        cli("-", "--html-file", tmp_path / "r.html", stdin=body)
        page.goto((tmp_path / "r.html").as_uri())
        return page

    yield open_for
    page.close()
    assert troubles == []


def test_shows_the_run(open_report):
    page = open_report(BROKEN.read_bytes())
    assert page.inner_text("h1") == "Failed 3 errors, 1 warning, 0 info"
    assert page.locator(".lane .name").all_inner_texts() == ["main agent", "packer (s1)"]
    assert page.locator(".bar.unclosed").all_inner_texts() == ["never ended: message m3"]
    assert page.locator(".bar").count() == 6
    assert "Let me look." in page.get_by_label("Conversation").inner_text()
    assert '"stops": []' in page.get_by_label("Final state").inner_text()


def test_a_finding_leads_to_its_events_by_keyboard(open_report):
    page = open_report(BROKEN.read_bytes())
    for _ in range(3):
        page.keyboard.press("Tab")
    assert page.inner_text(":focus") == "message 'm3' was never ended"
    page.keyboard.press("Enter")
    assert "RUN_FINISHED" in page.inner_text(".current:focus")
    assert "TEXT_MESSAGE_START" in page.inner_text(".related")
    assert page.locator("#shown dt").all_inner_texts() == ["event 13, started here", "event 17"]
    page.keyboard.press("Escape")
    assert (page.is_hidden("#inspector"), "never ended" in page.inner_text(":focus")) == (
        True,
        True,
    )


def test_light_and_dark(open_report):
    page = open_report(in_run())
    colors = []
    for scheme in "light", "dark":
        page.emulate_media(color_scheme=scheme)
        colors.append(page.evaluate("getComputedStyle(document.body).backgroundColor"))
    assert colors == ["rgb(255, 255, 255)", "rgb(14, 17, 22)"]


def test_stream_content_stays_text(open_report):
    page = open_report(hostile_stream())
    page.evaluate("document.querySelectorAll('[data-event]').forEach(button => button.click())")
    assert page.evaluate("[typeof pwned, document.images.length, document.scripts.length]") == [
        "undefined",
        0,
        1,
    ]
    assert all(sample in page.inner_text("body") for sample in HOSTILE[:4])


def test_a_million_events_keep_the_surroundings_of_findings(open_report, tmp_path):
    half = b"".join(
        sse(
            text("START", f"m{n}"),
            sse(text("CONTENT", f"m{n}", delta="<")) * 998,
            text("END", f"m{n}"),
        )
        for n in range(500)
    )
    page = open_report(
        in_run(
            half,
            text("START", "lost"),
            half.replace(b'"m', b'"n').replace(b'"nessageId', b'"messageId'),
        )
    )
    assert (tmp_path / "r.html").stat().st_size < 5_000_000
    page.click("text=message 'lost' was never ended")
    assert page.inner_text(".related span") == "500001"
    assert page.locator(".bar.unclosed").count() == 1
    assert "events left out" in page.inner_text("body")


def test_the_page_stays_small_whatever_the_findings_hold(tmp_path):
    filler = '"<&' * 600
    steps = [
        step
        for n in range(60)
        for step in (*message(f"m{n}", name=filler), event("RAW", event=filler, x=1))
    ]
    for n in range(70):
        (tmp_path / f"{n}.sse").write_bytes(in_run(*steps))
    cli(tmp_path, "--html-file", tmp_path / "r.html")
    assert (tmp_path / "r.html").stat().st_size < 5_000_000
    assert "more streams left out" in (tmp_path / "r.html").read_text("utf-8")
