"""Renders docs/coverage.md from docs/coverage.json."""

from collections import Counter
from itertools import groupby
from pathlib import Path
from typing import Literal

import msgspec

from agui_check.rules.rule import SPEC

DATA = Path(__file__).resolve().parent.parent / "docs" / "coverage.json"

_STATUSES = {
    "checked": "The rules report a breach.",
    "partly": "The rules report some breaches; the note gives the limit.",
    "unobservable": "No observer of the exchange can tell; the note says why.",
}

_INTRO = """\
<!-- Generated from docs/coverage.json by `make docs`. -->

# Spec coverage

The [AG-UI 1.0 spec]({spec}) puts {total} requirements on a producer or on a
request, counting one again where a second page repeats it. This page paraphrases each, and names
the rules that check it or the reason that none does. The list and its statuses are model-labelled.

| Status | Count | Meaning |
|---|---:|---|
{counts}

A row binds the producer unless it starts with "Request". [A consumer's
duties](#what-a-consumer-has-to-do) come last. Left out are statements with no MUST, SHOULD or
REQUIRED, though some rules rest on those. A rule's page gives its severity, which can be lower than
the level here, and what it needs: AGUI801 to AGUI833 come only from `agui-check probe`.

Pages with no requirement of their own: {empty}.
"""

_OF_CONSUMERS = """\
## What a consumer has to do

[`agui-check client`](client.md) checks {checked} of these {total} duties, and {partly} more in
part. Each is listed once, however many pages repeat it. The list is model-labelled.
"""


class Requirement(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    page: str
    anchor: str  # empty for the text above a page's first heading
    level: Literal["MUST", "MUST NOT", "REQUIRED", "SHOULD", "SHOULD NOT"]
    requirement: str
    rules: tuple[str, ...] = ()
    reason: str = ""  # why no rule checks it, or what the rules miss

    @property
    def status(self) -> str:
        if self.rules:
            return "partly" if self.reason else "checked"
        return "unobservable"


class Duty(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    group: str
    page: str
    level: Literal["MUST", "SHOULD", "stated"]
    duty: str
    scenarios: tuple[str, ...] = ()
    rules: tuple[str, ...] = ()  # beside those of the scenarios
    reason: str = ""  # why no scenario shows it, or what they miss


class Coverage(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    pages: dict[str, str]  # path to title; the spec's front page has the empty path
    requirements: list[Requirement]
    duties: list[Duty]


def load() -> Coverage:
    return msgspec.json.decode(DATA.read_bytes(), type=Coverage)


def page() -> str:
    coverage = load()
    by_page: dict[str, list[Requirement]] = {path: [] for path in coverage.pages}
    for entry in coverage.requirements:
        by_page[entry.page].append(entry)
    links = {path: f"[{title}]({_url(path)})" for path, title in coverage.pages.items()}
    counts = Counter(entry.status for entry in coverage.requirements)
    intro = _INTRO.format(
        spec=_url(""),
        total=len(coverage.requirements),
        counts="\n".join(f"| {name} | {counts[name]} | {why} |" for name, why in _STATUSES.items()),
        empty=", ".join(links[path] for path, entries in by_page.items() if not entries),
    )
    tables = [_table(links[path], entries) for path, entries in by_page.items() if entries]
    return "\n".join([intro, *tables, _duties(coverage.duties)])


def _duties(duties: list[Duty]) -> str:
    limits = [bool(duty.reason) for duty in duties if duty.scenarios or duty.rules]
    counts = {"checked": limits.count(False), "partly": limits.count(True), "total": len(duties)}
    lines = [_OF_CONSUMERS.format(**counts).rstrip()]
    for group, members in groupby(duties, lambda duty: duty.group):
        lines += [
            "",
            f"### {group}",
            "",
            "| Level | Duty | Checked by | Note |",
            "|---|---|---|---|",
        ]
        for duty in members:
            by = [f"`{name}`" for name in duty.scenarios]
            by += (f"[{rule}](rules/{rule}.md)" for rule in duty.rules)
            cells = f"[{duty.level}]({_url(duty.page)})", duty.duty, ", ".join(by), duty.reason
            lines.append(f"| {' | '.join(cells)} |")
    return "\n".join(lines) + "\n"


def _url(path: str, anchor: str = "") -> str:
    return (SPEC + path).rstrip("/") + (f"#{anchor}" if anchor else "")


def _table(heading: str, entries: list[Requirement]) -> str:
    lines = [
        f"## {heading}",
        "",
        "| Level | Requirement | Status | Rules | Note |",
        "|---|---|---|---|---|",
    ]
    for entry in entries:
        level = f"[{entry.level}]({_url(entry.page, entry.anchor)})"
        rules = ", ".join(f"[{rule}](rules/{rule}.md)" for rule in entry.rules)
        cells = level, entry.requirement, entry.status, rules, entry.reason
        lines.append(f"| {' | '.join(cells)} |")
    return "\n".join(lines) + "\n"
