"""The rules themselves: as a list, as JSON, explained, and as the pages in docs/rules."""

import json
import textwrap
from itertools import groupby
from typing import Any

from agui_check.rules import RULES
from agui_check.rules.editions import EDITIONS
from agui_check.rules.examples import Example, Step
from agui_check.rules.rule import Rule

_GROUPS = {
    "lifecycle": "Runs and steps",
    "text": "Text messages",
    "toolcall": "Tool calls",
    "state": "State and activities",
    "reasoning": "Reasoning",
    "transport": "Wire and schema",
    "subagent": "Subagents",
    "chunk": "Chunks",
    "conversation": "The conversation",
    "probe": "Probe",
    "request": "Requests",
    "client": "Clients",
    "hygiene": "RAW, CUSTOM and conventions",
}
_GENERATED = "<!-- Generated from src/agui_check/rules by `make docs`. -->"


def as_records() -> list[dict[str, Any]]:
    return [
        {
            "id": rule.id,
            "title": rule.title,
            "layer": rule.layer,
            "category": rule.category,
            "severity": {edition: rule.level(edition) for edition in EDITIONS},
            "specUrl": rule.spec_url,
            "client": rule.client.text,
        }
        for rule in RULES.values()
    ]


def as_table() -> str:
    rows: list[tuple[str, ...]] = [("rule", *EDITIONS, "title")]
    rows += ((rule.id, *map(rule.level, EDITIONS), rule.title) for rule in RULES.values())
    return "".join("".join(f"{cell:<9}" for cell in cells) + f"{title}\n" for *cells, title in rows)


def explanation(rule: Rule) -> str:
    facts = "".join(f"{name + ':':<10}{text}\n" for name, text in _facts(rule).items())
    examples = "".join(
        f"\n{heading}:\n{textwrap.indent(_example(example), '    ')}\n"
        for heading, example in (("Bad", rule.bad), ("Good", rule.good))
    )
    return f"{rule.id}: {rule.title}\n\n{textwrap.fill(rule.why, 88)}\n\n{facts}{examples}"


def pages() -> dict[str, str]:
    """The files of docs/rules, by name."""
    return {"README.md": _index()} | {f"{rule.id}.md": _page(rule) for rule in RULES.values()}


def _facts(rule: Rule) -> dict[str, str]:
    return {
        "Severity": ", ".join(f"{rule.level(edition)} in {edition}" for edition in EDITIONS),
        "Layer": rule.layer,
        "Client": rule.client.text,
        "Fix": rule.fix,
        "Spec": rule.spec_url,
    }


def _compact(value: Any) -> str:
    return json.dumps(value, separators=(",", ":"))


def _step(step: Step) -> str:
    if isinstance(step, dict):
        return _compact(step)
    return f"# {step:g} s pass" if isinstance(step, float) else f"# on the wire: {step!r}"


def _example(example: Example) -> str:
    lines = textwrap.wrap(example.note, 84, initial_indent="# ", subsequent_indent="# ")
    if example.previous:
        lines += ["# the previous response:", _example(example.previous), "# then:"]
    if example.features:
        lines.append(f"# with --features {','.join(example.features)}")
    if example.request:
        lines.append(f"# request: {_compact(example.request)}")
    if example.content_type:
        lines.append(f"# Content-Type: {example.content_type}")
    lines += map(_step, example.steps)
    if example.ending != "closed":
        lines.append(f"# the connection ends: {example.ending}")
    return "\n".join(lines)


def _page(rule: Rule) -> str:
    facts = "".join(f"- **{name}:** {text}\n" for name, text in _facts(rule).items())
    return (
        f"{_GENERATED}\n\n# {rule.id}: {rule.title}\n\n{textwrap.fill(rule.why, 100)}\n\n{facts}\n"
        f"## Bad\n\n```\n{_example(rule.bad)}\n```\n\n"
        f"## Good\n\n```\n{_example(rule.good)}\n```\n\n"
        "[All rules](README.md)\n"
    )


def _index() -> str:
    lines = [
        _GENERATED,
        "\n# Rules\n",
        "Severities are given for each [edition](../usage.md#editions-and-severities); `off` means",
        "that the rule is silent there. Examples leave out `protocolVersion` and timestamps.",
        '"Client" is what `@ag-ui/client` does with the bad example, or under Clients the harm.',
    ]
    for category, rules in groupby(RULES.values(), lambda rule: rule.category):
        lines += [
            f"\n## {_GROUPS[category]}\n",
            f"| Rule | {' | '.join(EDITIONS)} | Layer | Title |",
            "|---" * (len(EDITIONS) + 3) + "|",
        ]
        for rule in rules:
            cells = f"[{rule.id}]({rule.id}.md)", *map(rule.level, EDITIONS), rule.layer, rule.title
            lines.append(f"| {' | '.join(cells)} |")
    return "\n".join(lines) + "\n"
