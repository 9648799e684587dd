import asyncio
import json
import re
import subprocess
import sys

import pytest
from app import create_app
from support.frameworks import EXAMPLES, TESTED_APPS, scripted_environment
from support.servers import free_port, greet, serving

from agui_check.backend_suite.suite import PLANS
from agui_check.rules.examples import call, event, interrupted, message, result

NOTE = {"name": "note", "description": "Show a note"}


def test_a_thread_carries_history_and_state(agui):
    thread = agui(create_app(), {"tools": [NOTE], "state": {"mine": 1}})
    first = thread.say("use note")
    assert (first.outcome, first.state) == ("success", {"mine": 1, "seen": 1})
    second = thread.answer(first.pending_calls[0], "shown")
    assert [m["role"] for m in second.messages] == ["user", "assistant", "tool", "assistant"]
    assert (second.text, second.state, second.pending_calls) == (
        "Hello!",
        {"mine": 1, "seen": 3},
        [],
    )
    assert thread.say("ask for approval").interrupts[0]["message"] == "Go ahead?"
    assert thread.resume({"approved": True}).outcome == "success"


def test_the_tests_own_mistakes_are_caught(agui):
    thread = agui(create_app(), {"tools": [NOTE]})
    thread.say("use note")
    with pytest.raises(AssertionError, match="AGUI853"):
        thread.say("never mind")
    with pytest.raises(AssertionError, match="no interrupt"):
        thread.cancel()


def test_a_turn_shows_what_happened_and_one_interrupt_can_be_answered(agui):
    helper = {"subagentRunId": "s1"}
    steps = [
        event("SUBAGENT_STARTED", name="finder", **helper),
        *message(**helper),
        event("SUBAGENT_FINISHED", result=3, **helper),
        *call(),
        result(),
    ]

    def answer(reply):
        if b"resume" in reply.body:
            return greet(reply)
        reply.start_run()
        reply.write(*steps, interrupted({}, {"id": "i2"}) | reply.ids)
        return reply.end()

    with serving(answer) as server:
        thread = agui(server.url, off=["AGUI109"])
        turn = thread.say("Hi")
        with pytest.raises(AssertionError, match="none of the open interrupts"):
            thread.resume(True, "i3")
        thread.resume(True, turn.interrupts[1])
    assert turn.events[1:-1] == steps
    assert [each["content"] for each in turn.tool_results] == ["3 hits"]
    (finder,) = turn.subagents
    assert (finder["name"], finder["outcome"], finder["result"]) == ("finder", "success", 3)
    assert [each["content"] for each in finder["messages"]] == ["Hello"]
    assert json.loads(server.seen[-1].body)["resume"] == [
        {"interruptId": "i1", "status": "cancelled"},
        {"interruptId": "i2", "status": "resolved", "payload": True},
    ]


def test_works_in_async_code(agui):
    async def both():
        async with agui.connect(create_app()) as thread:
            return (await thread.say("Hi")).text, agui(create_app()).say("Hi").text

    assert asyncio.run(both()) == ("Hello!", "Hello!")


FAULTY = """
import pytest

async def app(scope, receive, send):
    await send({"type": "http.response.start", "status": 200, "headers": []})
    await send({"type": "http.response.body", "body": b'data: {"type":"RAW","event":1}'})

def test_turn(agui):
    agui(app).say("Hi")

def test_unreachable(agui):
    agui("http://127.0.0.1:%d/").say("Hi")
"""


def test_a_failure_prints_findings_and_not_our_stack(pytester):
    pytester.makepyfile(FAULTY % free_port())
    result = pytester.runpytest_subprocess()
    result.assert_outcomes(failed=2)
    output = result.stdout.str()
    assert "error[AGUI001]" in output
    assert "connection refused" in output
    assert not re.search(r"(agui_check|anyio|httpx2)/\S+\.py", output)


SUITE = """
from app import create_app

def test_conformance(agui, agui_scenario, agui_model):
    app = create_app(["AGUI801"], agui_model.url)
    agui.probe(app, agui_scenario, model=agui_model if "unicode" not in agui_scenario else None)
"""


def test_the_probe_is_one_item_for_each_scenario(pytester):
    pytester.makepyfile(SUITE)
    result = pytester.runpytest_subprocess("-o", f"pythonpath={EXAMPLES / 'reference_app'}")
    result.assert_outcomes(passed=len(PLANS) - 9, failed=1, skipped=10)
    assert "test_conformance[minimal-input]" in result.stdout.str()


UNPLAYED = """
from app import create_app
from agui_check import Call, Reply

def test_misspelt(agui, agui_model):
    tools = [{"name": "paint", "description": ""}]
    thread = agui(create_app(model_url=agui_model.url), {"tools": tools})
    agui_model.script(Reply(calls=[Call("piant")]))
    thread.say("Paint it")

def test_replaced(agui_model):
    agui_model.script("Hi")
    agui_model.script()

def test_played(agui, agui_model):
    agui_model.script("Hi")
    assert agui(create_app(model_url=agui_model.url)).say("Hello").text == "Hi"
"""


def test_a_script_that_is_never_played_fails_the_test(pytester):
    pytester.makepyfile(UNPLAYED)
    result = pytester.runpytest_subprocess("-o", f"pythonpath={EXAMPLES / 'reference_app'}")
    result.assert_outcomes(passed=1, failed=2)
    assert (
        "it calls 'piant', but the backend offered the model 'delete_file', 'get_weather', 'paint'"
        in result.stdout.str()
    )


def test_loading_the_plugin_loads_nothing_else():
    code = "import sys, agui_check.pytest_plugin; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    ours = [name for name in loaded if name.startswith(("agui_check", "msgspec"))]
    assert ours == ["agui_check", "agui_check.pytest_plugin"]


APPROVAL = """

def test_approval(agui, agui_model, app):
    agui_model.script(Reply(calls=[Call("delete_file", {"path": "a.txt"})]), "Deleted.")
    thread = agui(app)
    assert thread.say("Delete a.txt").outcome == "interrupt"
    assert thread.resume({"approved": True}).text == "Deleted."
"""


@pytest.mark.frameworks
@pytest.mark.parametrize("app", TESTED_APPS)
def test_the_readme_example_runs_on_real_frameworks(app, framework_python, tmp_path):
    example = re.search(
        r"```python\n(.*?)```", (EXAMPLES.parent / "README.md").read_text("utf-8"), re.S
    )[1]
    (tmp_path / "test_app.py").write_text(example + APPROVAL)
    (tmp_path / "app.py").write_bytes((EXAMPLES / app / "app.py").read_bytes())
    command = [framework_python(app), "-m", "pytest"]
    environment = scripted_environment(tmp_path, free_port())
    done = subprocess.run(
        command, cwd=tmp_path, env=environment, capture_output=True, text=True, timeout=120
    )
    assert "2 passed" in done.stdout, done.stdout
