"""The visual report, in a real browser, on a wide screen and a narrow one."""

import random
import re
import sys
from pathlib import Path

import pytest
from app import create_app
from playwright.sync_api import expect
from support.hostile import HOSTILE, hostile_stream
from support.streams import in_run, sse

from agui_check import Checker, check_client, probe
from agui_check.config.options import Options
from agui_check.report import html
from agui_check.results.report import Failure, Outcome
from agui_check.rules.examples import event, finished, message, text, tool
from agui_check.scripted_model.server import serve_model

EXAMPLES = Path(__file__).parent.parent / "examples"
BROKEN = (EXAMPLES / "recordings/broken.sse").read_bytes()
ORDINARY = "10\xa0km\tby 👩\u200d👩\u200d👧 می\u200cشود"
# Rows of a list may end in an ellipsis, since each opens whole.
CUT_OFF = """[...document.querySelectorAll("body *:not(script, .row, .row *)")]
    .filter((each) => each.checkVisibility())
    .filter((each) => each.getBoundingClientRect().right > innerWidth
        || (each.clientWidth && each.scrollWidth > each.clientWidth + 1))
    .map((each) => each.outerHTML.slice(0, 99))"""


def report_of(body, name="run.sse", request=None):
    checker = Checker(request, target=name, views=True)
    checker.feed_bytes(body)
    report = checker.finish()
    report.path = name
    return report


def page_of(body, request=None):
    return html.render(Outcome([report_of(body, request=request)], [], False))


@pytest.fixture(scope="module", params=[1280, 390])
def tab(browser, request):
    context = browser.new_context(
        viewport={"width": request.param, "height": 800},
        permissions=["clipboard-read", "clipboard-write"],
    )
    yield context.new_page()
    context.close()


@pytest.fixture
def show(tab, tmp_path):
    """Opens a page. It must use no network, log nothing, and end with nothing cut off."""
    troubles = []
    listeners = {
        "request": lambda sent: sent.url.startswith("file:") or troubles.append(sent.url),
        "console": lambda line: troubles.append(line.text),
        "pageerror": lambda error: troubles.append(error),
    }
    for name, listener in listeners.items():
        tab.on(name, listener)

    def open_page(page):
        (tmp_path / "r.html").write_text(page, "utf-8")
        tab.goto((tmp_path / "r.html").as_uri())
        tab.wait_for_selector("main[aria-busy=false]")
        assert tab.evaluate(CUT_OFF) == []
        return tab

    yield open_page
    assert tab.evaluate(CUT_OFF) == []
    for name, listener in listeners.items():
        tab.remove_listener(name, listener)
    assert troubles == []


def card(page, title):
    return page.locator(f".card[aria-label='{title}']")


def test_shows_the_run(show):
    page = show(page_of(BROKEN))
    assert page.text_content("h1") == "Failed 3 errors, 1 warning, 0 info"
    assert page.locator(".span .label").all_text_contents() == [
        *("run r1", "step plan", "message m1", "call weather", "result weather"),
        *("subagent packer", "message m3packer"),
    ]
    expect(page.locator(".span.unended")).to_have_text("message m3packernever ended")
    expect(page.locator(".call")).to_have_text("weathercall_7{'city': 'Oslo'}result4 degrees, rain")
    expect(page.locator(".turn.nested")).to_have_text("assistantpackerm3Take a coat.")
    page.click("summary:text-is('State')")
    expect(card(page, "Conversation")).to_contain_text('"stops": []')
    assert "`" not in card(page, "Findings").inner_text()
    assert "{}" in page.locator(".rule p code").all_inner_texts()
    grounds = set()
    for scheme in "dark", "light":
        page.emulate_media(color_scheme=scheme)
        grounds.add(page.evaluate("getComputedStyle(document.body).backgroundColor"))
    assert grounds == {"rgb(14, 17, 22)", "rgb(245, 246, 248)"}


def test_keys_lead_to_a_finding_and_through_events_and_back_returns(show):
    page = show(page_of(BROKEN))
    for key in "Tab", "Tab", "Tab", "Enter":
        page.keyboard.press(key)
    expect(page.locator(".pane mark")).to_have_text('"parentMessageId": null,')
    expect(page.locator(".pane mark")).to_be_in_viewport()
    for key, index in ("ArrowDown", 8), ("End", 17), ("ArrowUp", 16), ("Home", 0):
        page.keyboard.press(key)
        expect(page.locator(".pane h3").last).to_contain_text("13" if index == 17 else f"{index},")
        expect(page.locator("[aria-selected=true] .index")).to_have_text(str(index))
        expect(page.locator("[aria-selected=true]")).to_be_in_viewport()
    page.go_back()
    expect(page.locator("a:focus")).to_contain_text("parentMessageId is null")
    expect(page.locator("a:focus")).to_be_in_viewport()
    page.get_by_label("Spans").focus()
    for key in "ArrowDown", "ArrowDown", "Enter":
        page.keyboard.press(key)
    expect(page.locator(".pane")).to_contain_text("STEP_STARTED")


def test_search_and_ids(show):
    chunks = text("CHUNK", "m1", delta="Good "), event("TEXT_MESSAGE_CHUNK", delta="mørning")
    page = show(page_of(in_run(*chunks, *message("m10"))))
    found = page.locator("[role=option] .index")
    for query, indexes in ("message_end", "5"), ("MØRN", "2"), ("good mørning", "12"), ("?", ""):
        page.fill("input[type=search]", query)
        expect(found).to_have_text([*indexes])
    page.click(".turn a:text-is('m1')")
    expect(page.get_by_role("status")).to_have_text("2 of 7 events")
    expect(found).to_have_text(["1", "2"])


def test_a_large_event_a_missing_field_and_the_request_open_whole(show):
    messages = [{"id": f"u{n}", "role": "user", "content": "word " * 40} for n in range(200)]
    snapshot = event("MESSAGES_SNAPSHOT", messages=[*messages, {"id": "last", "role": "user"}])
    request = {"threadId": "t", "runId": "r", "messages": [], "tools": 7}
    page = show(page_of(in_run(snapshot), request))
    page.click("a.message:has-text('content')")
    expect(page.locator(".pane mark")).to_have_text('"content": missing')
    expect(page.locator(".pane mark")).to_be_in_viewport()
    page.go_back()
    page.click("a.message:has-text('tools')")
    expect(page.locator(".pane mark")).to_contain_text('"tools": 7')


def test_numbers_are_shown_as_they_were_written(show):
    written = ["12345678901234567890123", "1.0", "1e999"]
    frame = f'data: {{"type":"RAW","event":[{",".join(written)}]}}\n\n'
    page = show(page_of(in_run(frame.encode())))
    row = page.locator("#event-1")
    expect(row).to_contain_text(",".join(written))
    row.click()
    expect(page.locator(".pane .number")).to_have_text(written)


def test_a_fault_in_the_requests_history_leads_to_the_request(show):
    call = {"id": "c", "type": "function", "function": {"name": "f", "arguments": "{}"}}
    history = [
        {"id": "t", "role": "tool", "toolCallId": "c", "content": "early"},
        {"id": "a", "role": "assistant", "toolCalls": [call]},
    ]
    page = show(page_of(in_run(), {"threadId": "t", "runId": "r", "messages": history}))
    finding = page.locator(".rule li", has_text="the request, /messages/")
    finding.locator("a.message").first.click()
    expect(page.locator(".pane h3")).to_have_text("The request")
    expect(page.locator(".pane mark")).to_have_count(1)


def test_the_conversation_as_its_user_saw_it(show):
    pause = {"type": "interrupt", "interrupts": [{"id": "i", "reason": "ask", "message": "Sure?"}]}
    said = text("CHUNK", "m", delta="long " * 1000 + ORDINARY)
    call = tool("CHUNK", "c", toolCallName="erase", parentMessageId="m", delta="{}")
    result = event("TOOL_CALL_RESULT", messageId="t", toolCallId="c", content="erased")
    body = (
        in_run(said, call, end=finished(outcome=pause))
        + in_run(text("CHUNK", "n", delta="Next"), result, end=event("RUN_ERROR", message="Down"))
        + in_run(text("CHUNK", "o", delta="Again"))
    )
    page = show(page_of(body))
    first, *rest = page.locator(".turn").all_text_contents()
    assert first.endswith(ORDINARY + "erasec{}resulterased")
    assert rest == [
        "interruptevent 3ask: Sure?",
        "assistantnNext",
        "errorevent 7Down",
        "assistantoAgain",
    ]
    expect(page.locator(".span.kind-interrupt")).to_contain_text("Sure?")
    page.click(".span.kind-error")
    expect(page.locator(".pane")).to_contain_text('"message": "Down"')


def test_a_real_capture(show, corpus):
    page = show(page_of((corpus / "frameworks/ag-ui-langgraph-0.0.47/tool.sse").read_bytes()))
    assert page.locator(".turn > .who > b").all_inner_texts() == ["user", "assistant", "assistant"]
    expect(page.locator(".call .result")).to_have_count(1)
    page.click(".call a.id")
    expect(page.locator("[role=option] b").first).to_have_text("TOOL_CALL_START")
    expect(page.locator(".pane")).to_contain_text('"rawEvent"')


def test_stream_content_stays_text(show):
    page = show(page_of(hostile_stream() + in_run(event("RUN_FINISHED", outcome=[[None]]))))
    conversation = card(page, "Conversation").text_content()
    assert all(sample in conversation for sample in HOSTILE[:4])
    assert "\\x1b[31m\\x00\\x9b\\x0d\\u202e\\u2028" in conversation
    assert "\\ud83d" in conversation
    seen = page.evaluate("""async () => {
        const unseen = /[\\0-\\x08\\x0b-\\x1f\\x7f-\\x9f\\u202e\\u2028\\p{Cs}]/u, seen = [];
        for (const event of page.eventsCard.stream.events) {
            page.eventsCard.show({event: event.index});
            seen.push(unseen.test(main.textContent) || main.querySelector("img, [onfocus]"));
        }
        return seen;
    }""")
    assert (len(seen) > 50, any(seen), page.evaluate("typeof pwned")) == (True, False, "undefined")


@pytest.fixture(scope="module")
def long_page():
    def messages(prefix):
        return b"".join(
            sse(text("START", id), sse(text("CONTENT", id, delta="<")) * 98, text("END", id))
            for id in (f"{prefix}{n}" for n in range(1100))
        )

    return page_of(in_run(messages("m"), text("END", "stray"), messages("n")))


def test_a_long_stream(show, long_page):
    page = show(long_page)
    assert page.locator("main *").count() < 2000
    page.fill("input[type=search]", "m999")
    expect(page.get_by_role("status")).to_have_text("100 of 220,003 events")
    page.get_by_role("listbox").press("End")
    expect(page.locator(".pane h3")).to_contain_text("Event 100000,")
    page.click("a.message:has-text('stray')")
    expect(page.locator(".pane .code").first).to_contain_text('"messageId": "stray"')
    page.keyboard.press("End")
    expect(page.locator(".pane")).to_contain_text("RUN_FINISHED")
    page.get_by_role("listbox").evaluate("list => list.scrollTop = list.scrollHeight - 500")
    expect(page.locator(".row.gap").last).to_have_text("109,980 events left out")
    expect(page.locator(".span.unended")).to_have_count(0)


@pytest.fixture(scope="module")
def folder_page():
    reports = [report_of(in_run(*message()), f"good/{n}.sse") for n in range(70)]
    reports += [report_of(in_run(*(text("START", f"m{n}") for n in range(300))), "noisy.sse")]
    reports += [report_of(in_run(text("START", "alone")), "a/" * 60 + "last.sse")]
    return html.render(Outcome(reports, [Failure("<b>gone.sse", "cannot be read")], True))


def test_each_file_leads_to_its_own_findings(show, folder_page):
    page = show(folder_page)
    assert page.text_content("h1") == "Not checked 2 of 73 files failed, 70 passed, 1 not checked"
    assert page.locator(".verdicts .pill").all_inner_texts() == ["failed"] * 2 + ["passed"] * 70
    page.click("a:has-text('last.sse')")
    expect(page.locator(".rule.error a.message")).to_have_text("message 'alone' was never ended")
    expect(page.locator(".span.unended")).to_have_count(1)
    assert page.evaluate(CUT_OFF) == []
    page.go_back()
    expect(page.locator("a:focus")).to_contain_text("last.sse")


def test_a_failure_too_large_for_the_page_keeps_its_surroundings(show, monkeypatch):
    monkeypatch.setattr("agui_check.results.view._SHELF_BYTES", 20_000)
    noise = [event("RAW", event=random.Random(n).randbytes(500).hex()) for n in range(100)]
    page = show(page_of(in_run(*noise, text("END", "stray"))))
    expect(card(page, "Conversation")).to_contain_text("Left out for size.")
    expect(page.locator(".row.gap")).to_have_text("91 events left out")
    expect(page.locator(".pane .code")).to_contain_text('"messageId": "stray"')


def test_the_verdict_needs_no_script(browser, folder_page):
    page = browser.new_page(java_script_enabled=False)
    page.set_content(folder_page)
    assert "2 of 73 files failed" in page.inner_text("h1")
    assert "<b>gone.sse: cannot be read" in page.inner_text("header")
    page.close()


@pytest.fixture(scope="module")
def probed():
    only = ["plain", "minimal-input", "model-text-then-call", "model-call-then-text"]
    with serve_model() as model:
        app = create_app(["AGUI801", "AGUI822"], model_url=model.url)
        return probe(app, model=model, only=only, options=Options(views=True))


def test_a_scenario_of_a_probe_leads_to_its_evidence(show, probed):
    page = show(html.render(Outcome([probed], [], False)))
    assert page.text_content("h1") == "Failed 3 of 4 scenarios failed, 1 passed"
    assert page.locator(".remark").first.bounding_box()["width"] > 300
    page.click("a.name:text-is('model-call-then-text')")
    expect(page.locator(".rule")).to_have_count(1)
    expect(page.locator(".rule")).to_contain_text("AGUI822")
    expect(card(page, "The model")).to_contain_text(re.compile(r"Was told.*user.*Said.*\[call "))
    expect(page.locator(".call")).to_contain_text("agui_check_")
    assert page.evaluate(CUT_OFF) == []
    page.go_back()
    page.click("a.message:has-text('HTTP 422')")
    page.click("button:text-is('Copy')")
    expect(card(page, "Reproduce").get_by_role("button")).to_have_text("Copied")
    (curl,) = (each.curl for each in probed.scenarios if each.name == "minimal-input")
    assert page.evaluate("navigator.clipboard.readText()") == curl


@pytest.fixture(scope="module")
def client_page():
    client = Path(__file__).parent / "support/small_client.py"
    command = [sys.executable, "-SE", client, "null", "last-delta"]
    report = check_client(command, only=["plain", "deltas"], views=True)
    return html.render(Outcome([report], [], False))


def test_a_client_run(show, client_page):
    page = show(client_page)
    assert "2 of 2 scenarios failed" in page.inner_text("h1")
    page.click("a.message:has-text('parentRunId')")
    expect(page.locator(".pane mark")).to_contain_text('"parentRunId": null')
    page.go_back()
    page.click("a.name:text-is('deltas')")
    expect(card(page, "Reproduce")).to_contain_text("agui-check client --only deltas")
    expect(page.locator(".turn")).to_have_count(2)
    page.click(".tab:has-text('Exchange 2')")
    expect(page.locator(".turn")).to_have_count(4)
