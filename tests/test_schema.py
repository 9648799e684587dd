import json
import typing

import ag_ui.core as sdk
import msgspec
import pytest
from hypothesis import given
from hypothesis import strategies as st
from support.mutations import mutant
from support.streams import findings, in_run, rules_of, sse

from agui_check import check
from agui_check.rules.examples import event, finished, message, result, text
from agui_check.schema import decoder, events, messages, values
from agui_check.schema.explain import explain

CUSTOM = event("CUSTOM", name="a.b", value=None)


def models_in(annotation):
    if isinstance(annotation, type) and hasattr(annotation, "model_fields"):
        return [annotation]
    return [model for part in typing.get_args(annotation) for model in models_in(part)]


def structs_in(annotation):
    if annotation is not values.Peek and hasattr(annotation, "__struct_fields__"):
        return [annotation]
    return [struct for part in typing.get_args(annotation) for struct in structs_in(part)]


def compare(structs, models):
    """Assert that both describe the same objects, at every depth. Returns how many."""
    assert len(structs) == len(models)
    compared = len(structs)
    for struct in structs:
        tag_field, tag = struct.__struct_config__.tag_field, struct.__struct_config__.tag
        (model,) = [m for m in models if not tag or m.model_fields[tag_field].default == tag]
        theirs = {field.alias or name: field for name, field in model.model_fields.items()}
        ours = {field.encode_name: field for field in msgspec.structs.fields(struct)}
        assert set(ours) == set(theirs) - {tag_field}, model
        for name, field in ours.items():
            # The SDK fills in a field that has just one possible value.
            if (
                len(typing.get_args(field.type)) != 1
                or typing.get_origin(field.type) is not typing.Literal
            ):
                assert field.required == theirs[name].is_required(), (model, name)
            compared += compare(structs_in(field.type), models_in(theirs[name].annotation))
    return compared


def test_agrees_with_the_sdk_on_names_and_required_fields():
    standard = [events.EVENTS[name] for name in events.STANDARD_TYPES]
    assert len(standard) == 31
    assert compare(standard, models_in(sdk.Event)) > 100
    assert compare([messages.RunAgentInput], [sdk.RunAgentInput]) > 10


def test_every_fault_of_an_event_has_its_pointer():
    part = {"type": "image", "source": {"type": "data", "value": 1}, "alt": "x"}
    listed = [{"id": "m", "role": "user", "content": [part], "name": None}, {"role": "robot"}, 3]
    found = findings(in_run(event("MESSAGES_SNAPSHOT", messages=listed, timestamp=1.5)))
    assert {(d.rule[4:], d.pointer) for d in found} == {
        ("504", "/messages/0/content/0/source/value"),
        ("504", "/messages/0/content/0/source/mimeType"),
        ("510", "/messages/0/content/0/alt"),
        ("504", "/messages/0/name"),
        ("510", "/messages/1/role"),
        ("504", "/messages/2"),
        ("504", "/timestamp"),
    }


@pytest.mark.parametrize(
    ("payload", "rule", "hint"),
    [
        ('{"type":"TEXT_MESSAGE_CHUNK","messageId":"m","name":null}', "504", "exclude_none=True"),
        ('{"type":"STEP_STARTED","step_name":"s"}', "504", "by_alias=True"),
        ('{"type":"RAW","event":1,"raw_event":1}', "510", "`rawEvent`"),
        ('{"type":"StepStarted","stepName":"s"}', "503", "STEP_STARTED"),
        ('{"type":"TOOL_CALL_ARG"}', "503", "TOOL_CALL_ARGS"),
        ('{"name":"a.b"}', "504", "`event:` line"),
        ("[DONE]", "502", "[DONE]"),
        ("", "502", "empty"),
        ('{"type":"RAW","event":NaN}', "502", "NaN"),
        ("{'type': 'RAW', 'event': None}", "502", "Python repr"),
        ("type=<EventType.RAW: 'RAW'> event=1", "502", "Python repr"),
        (json.dumps('{"type":"RAW","event":1}'), "502", "encoded twice"),
        ('{"type":"RAW","event":1}{"type":"RAW","event":2}', "502", "2 JSON values"),
        ("[]", "502", "an array"),
    ],
)
def test_names_the_likely_cause(payload, rule, hint):
    (found,) = findings(in_run(f"data: {payload}\n\n", end=event("RUN_ERROR", message="x")))
    assert found.rule == f"AGUI{rule}"
    assert hint in found.message + found.help


@pytest.mark.parametrize(
    "members",
    [
        '"timestamp":1790000000000.0',
        '"timestamp":1.79e12',
        '"metadata":{"a":1e400}',
        '"metadata":{"a":%s}' % ("9" * 5000),
        '"rawEvent":{"a":"\\ud83d"}',
        '"rawEvent":' + "[" * 500 + "]" * 500,
        '"name":1,"name":"a.b"',
    ],
    ids=lambda members: members[:30],
)
def test_json_that_clients_read_is_legal(members):
    assert rules_of(in_run(f'data: {{"type":"CUSTOM","name":"a.b","value":1,{members}}}\n\n')) == []


def test_a_null_is_forgiven_only_where_the_client_forgives_it():
    usage = [{"provider": None}]
    assert rules_of(in_run(end=finished(usage=usage))) == ["AGUI509"]
    assert rules_of(in_run(end=event("RUN_ERROR", message="x", usage=usage))) == ["AGUI504"]


def test_bad_utf8_is_found_in_payloads_that_nobody_reads():
    assert rules_of(in_run(b'data: {"type":"RAW","event":{"a":"\xff"}}\n\n', *message())) == [
        "AGUI513"
    ]


def as_json(decoded):
    return json.loads(msgspec.json.encode(decoded))


@given(st.integers(0, 10**6))
def test_the_quick_and_the_general_path_agree(seed):
    for sent in mutant(seed):
        frame = json.dumps(sent).encode()
        (reading, *_) = explain(frame)
        try:
            quick = decoder.EventDecoder().decode(frame)
        except decoder.UNDECODABLE:
            assert reading.drafts
        else:
            assert (reading.drafts, as_json(reading.event)) == ([], as_json(quick))


QUIRKS = [
    lambda sent: sent,
    lambda sent: sent | {"rawEvent": None},
    lambda sent: sent | {"timestamp": None, "metadata": None, "subagentRunId": None},
    lambda sent: sent | {"timestamp": 1_790_000_000},
    lambda sent: sent | {"extra": [1], "raw_event": None},
    lambda sent: {key.replace("Id", "_id"): value for key, value in sent.items()},
    lambda sent: sent | {"rawEvent": {"a": 1}, "delta": 7},
]


@given(
    st.lists(st.sampled_from(QUIRKS), min_size=1, max_size=3),
    st.randoms(),
    st.sampled_from(["1.0", "1.1", None]),
)
def test_learning_a_recurring_fault_changes_no_finding(quirks, rng, version):
    steps = [step for n in range(25) for step in (*message(f"m{n}"), CUSTOM, result(f"r{n}"))]
    body = in_run(*(rng.choice(quirks)(step) for step in [*steps, text("END")]), version=version)
    learned = check(body + sse(CUSTOM), max_findings=20)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(decoder.EventDecoder, "learn", lambda *_: None)
        patch.setattr(decoder, "_pooled", {})
        assert learned == check(body + sse(CUSTOM), max_findings=20)


@pytest.mark.parametrize("client", [None, "0.0.40"])
@pytest.mark.parametrize("quirk", [{"timestamp": 1_790_000_000}, {"subagentRunId": None}, {"x": 1}])
def test_what_other_streams_taught_changes_no_finding(monkeypatch, quirk, client):
    monkeypatch.setattr(decoder, "_pooled", {})
    monkeypatch.setattr(decoder, "_pooled_sightings", {})
    body = in_run(*(step | quirk for step in message()))
    first, *later = (check(body, client=client) for _ in range(12))
    assert len(decoder._pooled) == 3
    assert later == [first] * 11
