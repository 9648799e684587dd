"""The rule catalog: what each rule is. The checks that raise them live in the other packages."""

from agui_check.rules import (
    chunk,
    client,
    conversation,
    hygiene,
    lifecycle,
    payload,
    probe,
    reasoning,
    request,
    state,
    subagent,
    text,
    toolcall,
    transport,
)
from agui_check.rules.rule import Rule

_FAMILIES = (
    lifecycle,
    text,
    toolcall,
    state,
    reasoning,
    transport,
    payload,
    probe,
    subagent,
    chunk,
    conversation,
    request,
    client,
    hygiene,
)

RULES: dict[str, Rule] = dict(
    sorted(
        (rule.id, rule)
        for family in _FAMILIES
        for rule in vars(family).values()
        if isinstance(rule, Rule)
    )
)
