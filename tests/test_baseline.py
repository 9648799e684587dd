import json
from pathlib import Path

import pytest
from support.mutations import mutant
from support.servers import cli, greet, serving
from support.streams import in_run, sse

from agui_check import check, probe
from agui_check.rules.examples import FAILED, call, event, finished, message, started, text, tool

STORED = Path(__file__).parent / "stored" / "baseline-v1.json"
STORED_2 = STORED.with_name("baseline-v2.json")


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


def entries(folder, part="accepted"):
    return json.loads((folder / "b.json").read_text()).get(part, {})


def update(folder, *arguments):
    done = cli(*arguments, "--baseline", folder / "b.json", "--update-baseline", cwd=folder)
    assert done.returncode == 0, done.err
    return done.out


def review(folder, *arguments):
    return cli(*arguments, "--baseline", folder / "b.json", cwd=folder)


def save(path, body):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(body)
    return path


def bad_call(name):
    return in_run(*call("{", toolCallName=name))


def test_the_life_of_a_baseline(tmp_path):
    assert "--update-baseline writes it" in run(tmp_path, []).err
    assert run(tmp_path, faults("4f9a-11"), "--update-baseline").returncode == 0
    assert entries(tmp_path).keys() == json.loads(STORED.read_text())["accepted"].keys()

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
        "4 added, 1 removed" in run(tmp_path, steps, "--update-baseline", "--max-findings", 1).out
    )
    assert entries(tmp_path)["AGUI902"]["remark"] == "we know"
    assert run(tmp_path, steps).returncode == 0


def test_an_incomplete_check_does_not_update(tmp_path):
    (tmp_path / "b.json").write_text(STORED.read_text())
    assert run(tmp_path, [], "missing.sse", "--update-baseline").returncode == 2
    assert (tmp_path / "b.json").read_text() == STORED.read_text()


def test_format_version_1_still_opens_and_a_newer_one_is_refused(tmp_path):
    assert check(in_run(*faults("a-1")), baseline=STORED).diagnostics == []
    (tmp_path / "b.json").write_text('{"version": 3}')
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


def after_the_end(*strays):
    return sse(started(protocolVersion="1.0"), finished(), *strays)


def custom(name):
    return event("CUSTOM", name=name, value=1)


def step(stage, name):
    return in_run(event(f"STEP_{stage}", stepName=name))


def activity(name):
    return in_run(event("ACTIVITY_DELTA", messageId="a", activityType=name, patch=[]))


def subagent(name):
    return in_run(event("SUBAGENT_STARTED", subagentRunId="s", name=name))


def stamped(*stamps):
    return in_run(*(custom("a.b") | {"timestamp": stamp} for stamp in stamps))


def dropping(*roles):
    sent = [part for role in roles for part in message(role, role=role)]
    return in_run(*sent, event("MESSAGES_SNAPSHOT", messages=[]))


def reopened(**changes):
    return in_run(*message(), *message(**changes))


def open_call(name, version="1.0"):
    return in_run(tool("START", toolCallName=name), version=version)


NEW_FAULTS = [
    ("AGUI204", bad_call("search"), bad_call("pay")),
    ("AGUI203", open_call("search"), open_call("pay")),
    (
        "AGUI214",
        *(
            in_run(*call(toolCallName=n), *[tool("RESULT", messageId="r", content="")] * 2)
            for n in "ab"
        ),
    ),
    ("AGUI004", after_the_end(custom("a.b")), after_the_end(custom("a.b"), text("START"))),
    ("AGUI004", after_the_end(custom("a.b")), after_the_end(custom("a.b"), custom("a.c"))),
    ("AGUI005", sse(started(), finished(), FAILED), sse(started(), finished(), FAILED, finished())),
    ("AGUI006", step("FINISHED", "plan"), step("FINISHED", "act")),
    ("AGUI007", step("STARTED", "plan"), step("STARTED", "act")),
    ("AGUI008", in_run(end=finished(threadId="x")), in_run(end=finished(threadId="x", runId="y"))),
    ("AGUI107", reopened(role="user"), reopened(role="user", name="other")),
    ("AGUI306", activity("PLAN"), activity("SEARCH")),
    ("AGUI308", dropping("user"), dropping("user", "assistant")),
    ("AGUI604", subagent("writer"), subagent("critic")),
    ("AGUI906", stamped(1_700_000_000), stamped(1_700_000_000, 5)),
]


@pytest.mark.parametrize(("rule", "known", "new"), NEW_FAULTS, ids=[row[0] for row in NEW_FAULTS])
def test_an_entry_lets_a_new_fault_of_its_rule_through(rule, known, new):
    baseline = dict.fromkeys(check(known, accept_all=True).accepted, ())
    assert check(known, baseline=baseline).diagnostics == []
    assert rule in check(new, baseline=baseline).counts


@pytest.mark.parametrize(("rule", "known", "new"), NEW_FAULTS, ids=[row[0] for row in NEW_FAULTS])
def test_version_1_goes_on_accepting_the_whole_kind(tmp_path, rule, known, new):
    kinds = {found.kind: "" for found in check(known).diagnostics}
    path = save(tmp_path / "b.json", json.dumps({"version": 1, "accepted": kinds}).encode())
    assert rule not in check(new, baseline=path).counts


def test_what_an_update_accepts_leaves_nothing_to_report():
    for events in map(mutant, range(300)):
        baseline = dict.fromkeys(check(events, accept_all=True).accepted, ())
        assert check(events, baseline=baseline).diagnostics == []


@pytest.mark.parametrize(
    ("name", "spelling"),
    [("a\xa0b", r"a\xa0b"), ("a\tb", r"a\tb"), ("👩\u200d👧", r"👩\u200d👧")],
)
def test_an_entry_of_version_1_with_escaped_ordinary_text_still_matches(tmp_path, name, spelling):
    events = [started(protocolVersion="1.0"), custom(name), finished()]
    stored = {"version": 1, "accepted": {f"AGUI903 CUSTOM /name /{spelling}": ""}}
    path = save(tmp_path / "b.json", json.dumps(stored).encode())
    assert "AGUI903" in check(events).counts
    assert "AGUI903" not in check(events, baseline=path).counts


def test_an_entry_of_version_1_with_a_blanked_secret_still_matches(tmp_path):
    stored = {"version": 1, "accepted": {"AGUI903 CUSTOM /name /[redacted]": ""}}
    path = save(tmp_path / "b.json", json.dumps(stored).encode())

    def answer(reply):
        reply.start_run()
        reply.write(custom("Zq81mX77pLw0"), finished(**reply.ids))
        reply.end()

    with serving(answer) as server:
        arguments = server.url, "--header", "X-Api-Key: Zq81mX77pLw0"
        assert "AGUI903" in cli(*arguments).out
        assert "AGUI903" not in review(tmp_path, *arguments).out
        update(tmp_path, *arguments)
    assert "AGUI903 CUSTOM /name /*" in entries(tmp_path)
    assert "redacted" not in path.read_text()


@pytest.mark.parametrize(
    ("first", "second", "same"),
    [
        (
            "tools:0b9e6f3c-1d2a-4c5b-8e7f-a1b2c3d4e5f6",
            "tools:deadbeef-aaaa-bbbb-cccc-ddddeeeeffff",
            True,
        ),
        ("at 2026-01-02T10:11:12", "at 2027-03-04T05:06:07", True),
        ("call_9fK2xLq7Zt", "call_QwErTyUiOpAs", True),
        ("get_s3_object", "get_ec2_object", False),
        ("searchTheKnowledgeBaseQuickly", "searchTheKnowledgeBaseSlowly", False),
        ("step-1", "step-2", False),
        ("s3ListV2", "ec2StopV2", False),
        ("GetAllMyToDos", "SetAllMyJobs", False),
    ],
)
def test_a_subject_loses_only_its_generated_parts(first, second, same):
    one, other = (check(step("STARTED", name), accept_all=True) for name in (first, second))
    assert (one.accepted == other.accepted) is same


def test_one_empty_file_does_not_accept_another_from_any_working_folder(tmp_path):
    known = save(tmp_path / "rec" / "a" / "run.sse", b"")
    update(tmp_path, "rec")
    assert cli("run.sse", "--baseline", "../../b.json", cwd=known.parent).returncode == 0
    assert check(known, baseline=tmp_path / "b.json").ok
    assert not check(save(tmp_path / "rec" / "run.sse", b""), baseline=tmp_path / "b.json").ok


def test_an_entry_survives_a_new_temporary_folder(tmp_path):
    (project := tmp_path / "project").mkdir()
    update(project, save(tmp_path / "tmpk3_x9a1b" / "run.sse", b""))
    again = save(tmp_path / "deeper" / "tmp.Qw3rTy99" / "run.sse", b"")
    assert check(again, baseline=project / "b.json").ok


def test_an_update_keeps_to_the_files_and_rules_that_were_checked(tmp_path):
    files = {name: save(tmp_path / "rec" / f"{name}.sse", bad_call(name)) for name in "abc"}
    update(tmp_path, "rec")
    whole = (tmp_path / "b.json").read_text()
    for arguments in ["rec/a.sse"], ["rec", "--off", "AGUI204"]:
        assert "no longer" not in review(tmp_path, *arguments).out
        update(tmp_path, *arguments)
        assert (tmp_path / "b.json").read_text() == whole

    def tools():
        return [name[-2] for name in entries(tmp_path) if name.startswith("AGUI204")]

    files["a"].write_bytes(in_run(*message()))
    files["b"].unlink()
    update(tmp_path, "rec/a.sse")
    assert tools() == ["b", "c"]
    update(tmp_path, "rec")
    assert tools() == ["c"]


def test_an_entry_of_many_files_names_their_folder(tmp_path):
    files = [save(tmp_path / "rec" / f"{n}.sse", bad_call("pay")) for n in range(7)]
    for target in "rec", "rec/1.sse":
        update(tmp_path, target)
        assert {place for e in entries(tmp_path).values() for place in e["seen"]} == {"folder rec/"}
    for file in files:
        file.write_bytes(in_run(*message()))
    assert "no longer" not in review(tmp_path, "rec/1.sse").out
    assert "no longer occurs: AGUI204" in review(tmp_path, ".").out


def test_an_update_of_version_1_narrows_what_it_saw_and_keeps_the_rest(tmp_path):
    kinds = {found.kind: "ours" for found in check(bad_call("a")).diagnostics}
    stored = {"version": 1, "accepted": kinds | {"AGUI007 RUN_FINISHED": "elsewhere"}}
    path = save(tmp_path / "b.json", json.dumps(stored).encode())
    update(tmp_path, save(tmp_path / "a.sse", bad_call("a")))
    assert {entry["remark"] for entry in entries(tmp_path).values()} == {"ours"}
    assert entries(tmp_path, "broad") == {"AGUI007 RUN_FINISHED": "elsewhere"}
    assert "AGUI204" in check(bad_call("b"), baseline=path).counts
    assert check(step("STARTED", "any"), baseline=path).ok


def test_format_version_2_opens():
    for body in bad_call("search"), step("STARTED", "any"):
        assert check(body, baseline=STORED_2).diagnostics == []
    assert "AGUI204" in check(bad_call("pay"), baseline=STORED_2).counts


def backend(*, calls=True, sloppy=lambda request: bool(request.get("tools"))):
    """It calls the first tool that it is offered, and leaves a step open if it is `sloppy`."""

    def answer(reply):
        request = json.loads(reply.body)
        reply.start_run()
        if calls and request.get("tools") and request["messages"][-1]["role"] == "user":
            reply.write(*call("{}", toolCallName=request["tools"][0]["name"]))
        else:
            reply.write(*message(request["runId"]))
        if sloppy(request):
            reply.write(event("STEP_STARTED", stepName="plan"))
        reply.write(finished(**reply.ids))
        reply.end()

    return serving(answer)


BOTH = "--only", "plain,frontend-tool"


def test_a_probe_updates_only_the_scenarios_that_it_ran(tmp_path):
    update(tmp_path, save(tmp_path / "a.sse", bad_call("a")))
    with backend() as server:
        update(tmp_path, "probe", server.url, *BOTH, "--record", "p.har")
    whole = (tmp_path / "b.json").read_text()
    assert {"AGUI007", "AGUI204"} <= {name[:7] for name in entries(tmp_path)}
    assert entries(tmp_path, "exercised") == {"probe": ["frontend-tool", "plain"]}
    assert review(tmp_path, "p.har").returncode == 0
    with backend() as server:
        assert "no longer" not in review(tmp_path, "probe", server.url, "--only", "plain").out
        update(tmp_path, "probe", server.url, "--only", "plain")
    update(tmp_path, "a.sse")
    assert (tmp_path / "b.json").read_text() == whole
    with backend(sloppy=bool) as server:
        report = probe(server.url, only="plain", baseline=tmp_path / "b.json")
    assert "AGUI007" in report.counts


def test_a_lost_scenario_fails_until_an_update_gives_it_up(tmp_path):
    with backend() as server:
        update(tmp_path, "probe", server.url, *BOTH)
    with backend(calls=False, sloppy=lambda _: False) as server:
        lost = review(tmp_path, "probe", server.url, *BOTH)
        assert (lost.returncode, "no longer occurs" in lost.out) == (1, False)
        assert not probe(server.url, only="frontend-tool", baseline=tmp_path / "b.json").ok
        assert "these scenarios: frontend-tool" in update(tmp_path, "probe", server.url, *BOTH)
        assert review(tmp_path, "probe", server.url, *BOTH).returncode == 0


def test_a_scenario_that_is_never_exercised_does_not_keep_a_mended_habit(tmp_path):
    with serving(greet) as server:
        update(tmp_path, "probe", server.url, *BOTH)
    assert entries(tmp_path)["AGUI902"]["seen"] == ["scenario probe / plain"]


def test_an_update_without_a_model_keeps_what_needs_one(tmp_path):
    save(tmp_path / "b.json", STORED_2.read_bytes())
    with serving(greet) as server:
        update(tmp_path, "probe", server.url)
    assert {"model-http-500", "plain"} <= {*entries(tmp_path, "exercised")["probe"]}
    assert "AGUI821 model-http-500" in entries(tmp_path)
