"""Each rule against its own examples."""

import re
from pathlib import Path

import pytest
from support.streams import ROUTINE, body_of, check_example

from agui_check.rules import RULES
from agui_check.rules.editions import EDITIONS

STREAM_RULES = [rule for rule in RULES.values() if rule.layer not in ("probe", "client")]
# Findings that rightly stand beside the one that an example is about.
COMPANIONS = {
    "AGUI020": {"AGUI402"},
    "AGUI508": {"AGUI003"},
    "AGUI209": {"AGUI205"},
    "AGUI217": {"AGUI854"},
}

each_rule = pytest.mark.parametrize("rule", STREAM_RULES, ids=lambda rule: rule.id)
each_edition = pytest.mark.parametrize("edition", EDITIONS)


def report_on(rule, example, edition, cuts=()):
    return check_example(example, edition, cuts, off=set(ROUTINE) - {rule.id})[0]


@each_rule
@each_edition
def test_bad_example_gives_one_finding(rule, edition):
    report = report_on(rule, rule.bad, edition)
    level = rule.level(edition)
    own = [found.severity for found in report.diagnostics if found.rule == rule.id]
    assert own == ([] if level == "off" else [level])
    aborts_anyway = rule.client.effect == "aborts" and level in ("warning", "info")
    others = set(report.counts) - {rule.id} - COMPANIONS.get(rule.id, set())
    assert others == ({"AGUI020"} if aborts_anyway and edition == "0.x" else set())


@each_rule
@each_edition
def test_good_example_is_clean(rule, edition):
    assert report_on(rule, rule.good, edition).diagnostics == []


@each_rule
def test_cutting_the_bytes_anywhere_changes_nothing(rule):
    for example in rule.bad, rule.good:
        whole = report_on(rule, example, "1.0")
        size = len(body_of(example, "1.0"))
        offsets = range(1, size, 1 if example.repeat == 1 else size // 3)
        assert report_on(rule, example, "1.0", offsets) == whole
        for offset in offsets:
            assert report_on(rule, example, "1.0", [offset]) == whole


def test_open_questions_are_capped_at_info():
    page = (Path(__file__).parent.parent / "docs/spec-questions.md").read_text()
    held = set(re.findall(r"AGUI\d+", " ".join(re.findall(r"^Held at info: .*", page, re.M))))
    assert len(held) > 5
    assert {RULES[rule_id].level("1.0") for rule_id in held} == {"info"}
    assert set(re.findall(r"AGUI\d+", page)) <= set(RULES)


# Users have these in their CI settings, so the ids and the 0.x severities never change.
ESTABLISHED = {
    ("error", "error"): "001 002 003 004 005 006 007 101 102 103 106 201 202 203 205 302 303 401 "
    "501 502 503 504 508 601 602 603 604",
    ("warning", "error"): "008 402 505 605 606",
    ("error", "info"): "104",
    ("warning", "off"): "105",
    ("error", "warning"): "204 207",
    ("warning", "info"): "206",
    ("info", "info"): "208 301 506 507 901 902 903",
    ("info", "off"): "304",
    ("warning", "warning"): "305",
}


def test_the_established_rules_keep_their_severities():
    agreed = {f"AGUI{n}": levels for levels, ids in ESTABLISHED.items() for n in ids.split()}
    assert len(agreed) == 46
    assert {id: (RULES[id].level("0.x"), RULES[id].level("1.0")) for id in agreed} == agreed
