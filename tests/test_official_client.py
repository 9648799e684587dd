"""What we say about the official client, proved by running it."""

import pytest
from support.conversations import conversation
from support.mutations import mutant
from support.streams import body_of, check_example, findings, in_run, sse

from agui_check import check
from agui_check.rules import RULES
from agui_check.rules.editions import EDITIONS
from agui_check.rules.examples import FAILED, call, event, finished, message, result, text, tool
from agui_check.schema.events import STANDARD_TYPES

RESPONSE_RULES = [rule for rule in RULES.values() if rule.layer in ("core", "transport")]


def replay(witness, example, edition):
    body = body_of(example, edition)
    return witness.replay(body, example.request, example.content_type, example.ending == "reset")


def effect_of(client_text):
    return (
        "aborts"
        if client_text.startswith("aborts")
        else "warns"
        if client_text.startswith("warns")
        else "silent"
    )


@pytest.mark.parametrize("rule", RESPONSE_RULES, ids=lambda rule: rule.id)
@pytest.mark.parametrize("edition", EDITIONS)
def test_client_does_what_the_rule_says(witness, rule, edition):
    assert replay(witness, rule.bad, edition).effect == rule.client.effect
    assert replay(witness, rule.good, edition).effect == "silent"
    for found in check_example(rule.bad, edition)[0].diagnostics:
        if found.rule == rule.id:
            assert effect_of(found.client) == rule.client.effect


ACTIVITY = {"messageId": "a1", "activityType": "scan"}
SCAN = event("ACTIVITY_SNAPSHOT", content={}, **ACTIVITY)
# Faults on which the client does something other than with the rule's own example.
SPECIAL_CASES = {
    "AGUI005": in_run(finished(), version=None, end=FAILED),
    "AGUI103": in_run(text("START"), end=text("CONTENT", delta="a")),
    "AGUI108": in_run(SCAN, *message("a1")),
    "AGUI205": in_run(*call(), tool("START"), tool("END"), result(), version=None),
    "AGUI303": in_run(event("STATE_DELTA", delta=[{"op": "append", "path": "/a"}])),
    "AGUI306": in_run(*message("a1"), event("ACTIVITY_DELTA", patch=[], **ACTIVITY)),
    "AGUI307": in_run(
        SCAN, event("ACTIVITY_DELTA", patch=[{"op": "replace", "path": "", "value": 1}], **ACTIVITY)
    ),
    "AGUI501": in_run('{"type":"CUSTOM","name":"a.b","value":1}\n\n'),
    "AGUI606": in_run(SCAN, SCAN | {"replace": False, "subagentRunId": "s1"}),
}


@pytest.mark.parametrize("rule_id", SPECIAL_CASES)
def test_client_does_what_the_finding_says(witness, rule_id):
    (found,) = [f for f in findings(SPECIAL_CASES[rule_id]) if f.rule == rule_id]
    assert effect_of(found.client) != RULES[rule_id].client.effect
    assert witness.replay(SPECIAL_CASES[rule_id]).effect == effect_of(found.client)


def test_generator_covers_every_event_type():
    assert {sent["type"] for seed in range(100) for sent in conversation(seed)} == STANDARD_TYPES


@pytest.mark.parametrize("versioned", [True, False])
def test_legal_conversations_pass(versioned):
    for seed in range(500):
        report = check(sse(*conversation(seed, versioned)))
        assert report.ok, f"seed {seed}\n{report}"


@pytest.mark.parametrize("versioned", [True, False])
def test_client_completes_legal_conversations(witness, versioned):
    for seed in range(150):
        assert witness.replay(sse(*conversation(seed, versioned))).effect == "silent", seed


def test_we_fail_every_mutant_that_the_client_aborts_on(witness):
    aborted = 0
    for seed in range(3000):
        body = sse(*mutant(seed))
        error = witness.replay(body).error
        report = check(body)
        aborted += bool(error)
        assert not (error and report.ok), f"seed {seed}: {error}"
    assert aborted > 1000


def test_protobuf_gets_the_same_findings_as_json(witness):
    def verdict(body):
        report = check(body)
        found = [(d.rule, d.severity, d.event_index, d.message) for d in report.diagnostics]
        return report.event_count, report.features, found

    for seed in range(300):
        events = conversation(seed, versioned=seed % 2)
        assert verdict(witness.encode_protobuf(events)) == verdict(sse(*events)), seed
