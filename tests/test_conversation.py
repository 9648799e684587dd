"""The conversation's rules, over one turn and several."""

import pytest
from support.streams import in_run

from agui_check import Checker
from agui_check.rules.examples import (
    FAILED,
    event,
    finished,
    interrupted,
    pending,
    request,
    result,
    text,
    tool,
)

LONG = "The next ferry leaves at nine."
IMAGE = {"type": "image", "source": {"type": "url", "value": "https://example.com/pier.png"}}
RETIRED = {"type": "binary", "mimeType": "image/png", "url": IMAGE["source"]["value"]}
RESUME = [{"interruptId": "i1", "status": "resolved"}]


def user(id="u1", content="When?"):
    return {"id": id, "role": "user", "content": content}


def reply(id="a2", content=LONG, **fields):
    return {"id": id, "role": "assistant", "content": content, **fields}


def caller(id="a1", call_id="c1", arguments='{"q":1}'):
    function = {"name": "search", "arguments": arguments}
    calls = [{"id": call_id, "type": "function", "function": function}]
    return {"id": id, "role": "assistant", "toolCalls": calls}


def answer(id="x1", call_id="c1", **fields):
    return {"id": id, "role": "tool", "toolCallId": call_id, "content": "3 hits", **fields}


def snapshot(*messages):
    return event("MESSAGES_SNAPSHOT", messages=list(messages))


def state(**members):
    return event("STATE_SNAPSHOT", snapshot=members)


def says(id, *deltas, **fields):
    contents = (text("CONTENT", id, delta=delta) for delta in deltas)
    return text("START", id, **fields), *contents, text("END", id)


def calls(call_id="c1", parent="a1"):
    start = tool("START", call_id, parentMessageId=parent)
    return start, tool("ARGS", call_id, delta='{"q":1}'), tool("END", call_id)


def turn(messages, *steps, end=None, **fields):
    return request(*messages, **fields), in_run(*steps, end=end)


def thread(*turns, rules=("AGUI75", "AGUI857", "AGUI109")):
    """For each turn, its findings as "752" for a warning or an error and "752i" for info."""
    found, memory = [], None
    for asked, body in turns:
        checker = Checker(asked, previous=memory)
        checker.feed_bytes(body)
        own = [f for f in checker.finish().diagnostics if f.rule.startswith(rules)]
        found.append(" ".join(f.rule[4:] + "i" * (f.severity == "info") for f in own))
        memory = checker.memory()
    return found


HISTORIES = {
    "paired": ([user(), caller(), answer(), reply(), user("u2")], ""),
    "orphan": ([user(), answer(), reply()], "751"),
    "early": ([user(), answer(), caller(), user("u2")], "751"),
    "wrong id": ([user(), caller(), answer(call_id="c9"), user("u2")], "751"),
    "moves on": ([user(), caller(), user("u2")], "752"),
    "pending": ([user(), caller(), reply()], ""),
    "apart": ([user(), caller(), reply(), answer()], "753"),
    "parallel": ([user(), caller(), caller("a2", "c2"), answer(), answer("x2", "c2")], ""),
    "subagent": ([user(), caller(), reply(subagentRunId="s1"), answer()], ""),
    "reasoning": ([user(), caller(), reply(role="reasoning"), answer()], ""),
    "reused call id": ([user(), caller(), answer(), caller("a2"), answer("x2")], ""),
    "instruction between": ([user(), caller(), reply(role="system"), answer()], "753"),
    "told to try again": (
        [user(), reply(), reply("d", "Again", role="developer"), reply("a3")],
        "",
    ),
    "subagent moves on": ([user(), caller() | {"subagentRunId": "s1"}, user("u2")], "752i"),
    "reply twice": ([user(), reply(), reply("a3")], "755"),
    "call twice": ([user(), caller(), caller("a2"), answer()], "755"),
    "result twice": ([user(), caller(), answer(), answer("x2")], "755"),
    "asked twice": ([user("u1", LONG), reply(), user("u2", LONG), reply("a3")], ""),
}


@pytest.mark.parametrize("name", HISTORIES)
def test_a_history_is_judged_where_it_first_appears(name):
    history, expected = HISTORIES[name]
    again = turn(history, snapshot(*history))
    assert thread(again, again) == [expected, ""]
    assert thread(turn([], snapshot(*history)), again) == [expected, ""]


def test_a_client_may_send_only_what_is_new():
    earlier = user("u0"), reply("a0"), user()
    assert thread(turn([answer()]), turn([user()], snapshot(*earlier))) == ["", ""]


@pytest.mark.parametrize(
    ("end", "expected"),
    [
        (finished(), "752"),
        (FAILED, ""),
        (pending("c1"), ""),
        (interrupted({"toolCallId": "c1"}), ""),
        (finished(outcome={"type": "cancelled"}), ""),
    ],
)
def test_only_a_run_that_succeeded_owes_its_results(end, expected):
    later = turn([user(), caller(), user("u2")])
    assert thread(turn([user()], *calls(), end=end), later, later) == ["", expected, ""]


def test_a_lost_result_is_the_fault_of_who_lost_it():
    steps = *calls(), result("x1"), *says("a2", LONG)
    without = user(), caller(), reply()
    later = turn([*without, user("u2")])
    assert thread(turn([user()], *steps), later, later) == ["", "752", ""]
    assert thread(turn([user()], *steps, snapshot(*without)), later) == ["752", ""]
    restored = snapshot(user(), caller(), answer(), reply())
    assert thread(turn([user()], *steps, snapshot(*without), restored)) == [""]


def test_a_snapshot_loses_the_answer_to_a_pending_call():
    first = turn([user()], *calls(), end=pending("c1"))
    second = turn([user(), caller(), answer()], snapshot(user(), caller(), reply()))
    assert thread(first, second) == ["", "752"]


@pytest.mark.parametrize(
    ("held", "restated", "expected"),
    [
        (user(), user(content=[{"type": "text", "text": "When?"}]), ""),
        (user(), user(content="[Text('When?')]"), "754"),
        (user(content=[IMAGE]), user(content=""), "754"),
        (user(), reply("u1", "When?"), "754"),
        (reply(), reply(content="At nine."), "754i"),
        (reply(), reply(content=""), "754"),
        (caller(), caller(arguments='{ "q": 1 }'), ""),
        (caller(), caller(arguments='{"q":2}'), "754i"),
        (caller(), caller(arguments="{'q': 1}"), "754"),
        (caller(), reply("a1"), "754"),
    ],
)
def test_damage(held, restated, expected):
    assert thread(turn([held], snapshot(restated), snapshot(restated))) == [expected]


@pytest.mark.parametrize(
    ("held", "restated", "is_lost"),
    [([IMAGE], [RETIRED], False), ([IMAGE, RETIRED], [IMAGE], False), ([RETIRED], [], True)],
)
def test_a_retired_part_is_the_media_that_the_client_makes_of_it(held, restated, is_lost):
    [found] = thread(turn([user(content=held)], snapshot(user(content=restated))))
    assert ("754" in found) == is_lost


def test_a_snapshot_loses_an_error():
    asked = [user(), caller(), answer(error="refused")]
    assert thread(turn(asked, snapshot(user(), caller(), answer()))) == ["754"]


def test_a_summary_is_no_damage():
    asked = [user(), caller(), answer(), reply(), user("u2")]
    assert thread(turn(asked, snapshot(reply("summary", "So far"), user("u2")))) == [""]


@pytest.mark.parametrize(
    ("deltas", "expected"),
    [
        (["The next ferry ", "leaves at nine.", LONG], "755"),
        (["The next ferry ", "leaves at nine.", LONG, " Hurry."], "755"),
        (["The next ferry ", "leaves at nine."] * 2, "755"),
        (["The", "The next", "The next ferry"], "755"),
        (["The", "The", " next", " next", " ferry", " ferry"], "755"),
        (["Do", "ne.", "Done."], "755i"),
        (["Row, row, ", "row your boat\n"] * 2, "755i"),
        (["=" * 20] * 2, ""),
        (["ha"] * 40, ""),
    ],
)
def test_deltas_that_repeat(deltas, expected):
    assert thread(turn([user()], *says("a1", *deltas))) == [expected]


def test_a_message_comes_again():
    first, second = says("a1", LONG), says("a2", LONG)
    later = turn([user(), reply("a1"), reply(), user("u2")])
    assert thread(turn([user()], *first, *second), later) == ["755", ""]
    step = [event(f"STEP_{stage}", stepName="review") for stage in ("STARTED", "FINISHED")]
    assert thread(turn([user()], *first, step[0], *second, step[1])) == ["755i"]
    assert thread(turn([user()], *says("copy", "When?", role="user"))) == ["755"]
    assert thread(turn([user()], snapshot(user(), user("copy")))) == ["755"]
    assert thread(turn([user()], snapshot(user("renamed")))) == [""]


def test_an_approved_call_returns_as_a_new_one():
    paused = turn([user()], *calls(), end=interrupted({"toolCallId": "c1"}))
    anew = turn([user(), caller()], *calls("c2", "a2"), result("x1", "c2"), resume=RESUME)
    later = turn([user(), caller(), caller("a2", "c2"), answer(call_id="c2"), user("u2")])
    assert thread(paused, anew, later) == ["", "755", ""]
    unasked = turn([user(), caller()], *calls("c2", "a2"), result("x1", "c2"))
    assert thread(turn([user()], *calls()), unasked) == ["", "755"]
    assert thread(turn([user()], *calls(), end=FAILED), unasked) == ["", ""]
    assert thread(paused, turn([user(), caller()], result("x1"), resume=RESUME)) == ["", ""]


@pytest.mark.parametrize(
    ("steps", "expected"),
    [
        ([state(stops=[1, 2])], "756"),
        ([state(stops=[1]), state(stops=[1, 2])], "756"),
        ([state(stops=[1, 2]), state(stops=[1])], ""),
        ([state(stops=[1, 3])], ""),
    ],
)
def test_the_users_edit(steps, expected):
    first = turn([user()], state(stops=[1, 2]))
    assert thread(first, turn([user()], *steps, state={"stops": [1]})) == ["", expected]


def test_a_state_that_never_changes_is_no_edit():
    same = turn([user()], state(stops=[1, 2]), state={"stops": []})
    assert thread(same, same) == ["", ""]


def test_encrypted_values_from_a_snapshot():
    thought = reply("k1", "hm", role="reasoning", encryptedValue="e30")
    first = turn([user()], snapshot(user(), thought, reply()))
    for history, expected in (
        ([user(), thought, reply()], ""),
        ([user(), reply("k1", "hm", role="reasoning"), reply()], "857"),
        ([user(), reply()], "857"),
        ([user()], ""),
    ):
        assert thread(first, turn(history)) == ["", expected]


def test_a_dropped_call_may_be_streamed_again():
    asked, steps = [user(), caller(), answer()], (*calls(), result("x1"))
    assert thread(turn(asked, snapshot(user()), *steps), rules=("AGUI1", "AGUI21")) == [""]
    assert "109" in thread(turn(asked, *steps))[0]


@pytest.mark.parametrize(
    ("sent", "returned", "expected"),
    [
        (caller(), caller(arguments='{ "q": 1 }'), ""),
        (caller(), caller(arguments="{'q': 1}"), "754"),
        (caller(), caller(arguments='"{\\"q\\":1}"'), "754"),
        (caller(), caller(arguments="{}"), "754i"),
        (reply(), user("a2", LONG), "754"),
        (reply(), user("a2", "Another message"), ""),
        (reply(), reply(content="At nine."), ""),
        (reply(), reply(content=""), "754i"),
        (user(content=[IMAGE]), user(content="(picture)"), "754i"),
    ],
)
def test_a_request_damages_the_last_turn(sent, returned, expected):
    later = turn([returned])
    assert thread(turn([], snapshot(sent)), later, later) == ["", expected, ""]


def test_a_request_damages_what_was_streamed():
    first = turn([user()], *calls(), result("x1"), *says("a2", LONG))
    for history, expected in (
        ([caller(), answer(), reply()], ""),
        ([reply()], ""),
        ([caller(arguments="[object Object]"), answer(), reply()], "754"),
        ([caller(), answer(), reply(), user("v1"), reply("copy")], "755i"),
    ):
        assert thread(first, turn([user(), *history, user("u2", "Why?")])) == ["", expected]


def test_a_request_loses_an_error_unless_the_tool_ran_again():
    first = turn([user(), caller(), answer(error="refused")])
    assert thread(first, turn([user(), caller(), answer()])) == ["", "754"]
    assert thread(first, turn([user(), caller(), answer(content="4 hits")])) == ["", ""]


def test_a_client_is_not_blamed_for_the_snapshots_damage():
    broken = user(), caller(arguments="{'q': 1}"), answer()
    first = turn([user()], *calls(), result("x1"), snapshot(*broken))
    assert thread(first, turn([*broken, user("u2")])) == ["754", ""]


def test_a_backend_may_prune_the_call_of_a_failed_run():
    asked = [user(), caller() | {"content": "Looking"}, user("u2")]
    pruned = turn(asked, snapshot(user(), reply("a1", "Looking"), user("u2")))
    assert thread(turn([user()], *calls(), end=FAILED), pruned) == ["", "754i"]


def test_a_yes_from_the_part_of_the_history_that_the_client_left_out():
    hello, yes = user("u0", "Hello"), user("u2", "yes")
    assert thread(turn([hello, yes], snapshot(hello, user("u1", "yes"), reply(), yes))) == [""]


def test_a_subagent_may_be_handed_the_question():
    assert thread(turn([user()], *says("p", "When?", role="user", subagentRunId="s1"))) == [""]


def test_a_message_may_grow_between_snapshots():
    assert thread(turn([], snapshot(reply(content="The next")), snapshot(reply()))) == [""]


RESTORE = event("STATE_DELTA", delta=[{"op": "remove", "path": "/v/1"}])


@pytest.mark.parametrize(
    ("left", "edit", "steps", "expected"),
    [
        ([], ["job"], [state(v=[])], "756"),
        ([], ["job"], [state(v=["job"]), state(v=[])], "756i"),
        (False, True, [*says("a1", "Done"), state(v=False)], "756i"),
        ([1, 2], [1], [*calls(), result("x1"), state(v=[1, 2])], "756i"),
        ([1, 2], [1], [state(v=[1, 2]), RESTORE], ""),
        ([1.05], [15], [state(v=[1.05])], "756"),
        ([1.0], [1], [state(v=[1.0])], ""),
    ],
)
def test_an_agent_may_arrive_at_the_old_state(left, edit, steps, expected):
    first = turn([user()], state(v=left))
    assert thread(first, turn([user()], *steps, state={"v": edit})) == ["", expected]


@pytest.mark.parametrize(("stops", "expected"), [([1, 2], "756"), ([1], ""), ([1, 3], "")])
def test_a_nested_edit_beside_the_agents_work(stops, expected):
    first = turn([user()], state(trip={"stops": [1, 2], "title": "Old"}))
    edited = {"trip": {"stops": [1], "title": "Old"}}
    second = turn([user()], state(trip={"stops": stops, "title": "New"}), state=edited)
    assert thread(first, second) == ["", expected]


def test_a_client_is_not_blamed_for_arguments_that_were_streamed_again():
    doubled = turn([user(), caller(arguments='{"q":1}{"q":1}')])
    assert thread(turn([user(), caller()], *calls()), doubled, rules=("AGUI754",)) == ["", ""]
