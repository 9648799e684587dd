"""The spec coverage page, against the rule catalog and its own data."""

import coverage_page

from agui_check.client_suite.scenarios import PLANS
from agui_check.rules import RULES

REQUIREMENTS = coverage_page.load().requirements


def test_every_rule_named_exists() -> None:
    assert {rule for entry in REQUIREMENTS for rule in entry.rules} - RULES.keys() == set()


def test_every_requirement_has_rules_or_a_reason() -> None:
    assert [entry for entry in REQUIREMENTS if not (entry.rules or entry.reason)] == []


def test_every_duty_has_scenarios_or_a_reason_and_every_scenario_a_duty() -> None:
    duties = coverage_page.load().duties
    assert [duty for duty in duties if not (duty.scenarios or duty.reason)] == []
    assert {name for duty in duties for name in duty.scenarios} == PLANS.keys()
    assert {rule for duty in duties for rule in duty.rules} <= RULES.keys()


def test_page_is_current() -> None:
    written = coverage_page.DATA.with_suffix(".md").read_text(encoding="utf-8")
    assert written == coverage_page.page(), "docs/coverage.md is stale: run `make docs`"
