"""JUnit XML: a suite for each target, and a case for each finding or scenario."""

from collections.abc import Iterable
from xml.etree.ElementTree import Element, SubElement, indent, tostring

from agui_check.report.text import TextRenderer
from agui_check.report.words import position
from agui_check.results.report import Finding, Outcome, Report

_COUNTED = {"tests": "testcase", "failures": "failure", "errors": "error", "skipped": "skipped"}


def render(outcome: Outcome) -> str:
    root = Element("testsuites", name="agui-check")
    for report in outcome.reports:
        suite = SubElement(root, "testsuite", name=report.target)
        (_add_scenarios if report.scenarios else _add_findings)(suite, report)
        if report.problem:
            SubElement(_case(suite, "conformance"), "error", message=report.problem)
        if notes := [*report.remarks, *outcome.notes]:
            SubElement(suite, "system-out").text = "\n".join(notes)
    for failure in outcome.failures:
        suite = SubElement(root, "testsuite", name=failure.target)
        SubElement(_case(suite, "conformance"), "error", message=failure.message)
    if outcome.unchecked:
        suite = SubElement(root, "testsuite", name="not checked")
        for part in outcome.unchecked:
            SubElement(_case(suite, part.target), "skipped", message=part.message)
    for element in root, *root:
        for attribute, tag in _COUNTED.items():
            element.set(attribute, str(sum(1 for _ in element.iter(tag))))
    indent(root)
    return f'<?xml version="1.0" encoding="UTF-8"?>\n{tostring(root, "unicode")}\n'


def _case(suite: Element, name: str) -> Element:
    return SubElement(suite, "testcase", name=name, classname=suite.attrib["name"])


def _details(report: Report, findings: Iterable[Finding]) -> str:
    return TextRenderer(verbose=True).findings(report.target, findings)


def _add_findings(suite: Element, report: Report) -> None:
    # The most severe findings are the ones that fail, if any do.
    failing = report.summary.worst if report.verdict == "failed" else None
    for found in report.diagnostics:
        case = _case(suite, f"{found.rule} ({position(found)})")
        if found.severity == failing:
            result = SubElement(case, "failure", message=found.message, type=found.rule)
        else:
            result = SubElement(case, "skipped", message=f"{found.severity}: {found.message}")
        result.text = _details(report, [found])
    if suite.find("testcase/failure") is None and not report.problem:
        case = _case(suite, "conformance")
        if not report.ok:
            SubElement(case, "failure", message="the findings that fail are past --max-findings")


def _add_scenarios(suite: Element, report: Report) -> None:
    for scenario in report.scenarios or ():
        case = _case(suite, scenario.name)
        details = _details(
            report, (d for d in report.diagnostics if scenario.name in (d.scenario, *d.also_in))
        )
        if scenario.status == "failed":
            SubElement(case, "failure", message=scenario.reason or "").text = details + (
                scenario.reproduction or ""
            )
        elif scenario.status == "not-exercised":
            SubElement(case, "skipped", message=scenario.reason or "")
        elif details:
            SubElement(case, "system-out").text = details
