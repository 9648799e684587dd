"""State: snapshots, each patch operation, and patches that fail."""

from agui_check.client_suite import abilities
from agui_check.client_suite.checks import STATE, TEXT, lacks
from agui_check.client_suite.plan import REPLY, Plan, Point, op, patch, state
from agui_check.rules import client as rules
from agui_check.rules.examples import Event, run

_BASKET = state({"items": ["tea", "jam"], "owner": {"name": "Ada"}})
_HALF_APPLIES = patch(op("add", "/half-applied", 1), op("remove", "/owner/age"))


def _changing(name: str, summary: str, *events: Event) -> Plan:
    return Plan(name, summary, rules.WRONG_STATE, run(*events, *REPLY), (STATE, TEXT))


def _failing(name: str, summary: str, failing: Event) -> Plan:
    checks = lacks("half-applied", abilities.STATE), STATE
    return Plan(
        name, summary, rules.WRONG_STATE, run(_BASKET, failing, *REPLY), checks, may_abort=True
    )


PLANS = (
    _changing("state-snapshot", "A state snapshot", Point(_BASKET)),
    _changing(
        "state-replaced",
        "A second snapshot, which lacks keys of the first and has null and empty values",
        _BASKET,
        Point(state({"owner": {"id": None}, "a_b": [None, False, 0, 0.5, ""], "cD": {}})),
    ),
    _changing("state-list", "A state that is a list", Point(state(["tea", "jam"]))),
    _changing(
        "patch-add",
        "A patch that adds a member, and items in the middle and at the end of a list",
        _BASKET,
        patch(
            op("add", "/owner/age", 36), op("add", "/items/1", "oats"), op("add", "/items/-", None)
        ),
    ),
    _changing(
        "patch-without-snapshot", "A patch of the request's state", patch(op("add", "/page", 2))
    ),
    _changing(
        "patch-remove-replace",
        "A patch that removes a member and an item, and replaces another",
        _BASKET,
        patch(
            op("remove", "/owner/name"), op("remove", "/items/0"), op("replace", "/items/0", "figs")
        ),
    ),
    _changing(
        "patch-move-copy",
        "A patch that copies a value, changes the copy, and moves an item",
        _BASKET,
        patch(
            op("copy", "/payer", source="/owner"),
            op("add", "/payer/card", "visa"),
            op("move", "/items/1", source="/items/0"),
        ),
    ),
    _changing(
        "patch-pointers",
        "A patch of the whole state, then of keys with / and ~, after a test that holds",
        _BASKET,
        patch(
            op("replace", "", {"a/b": 1, "c~1d": 2}),
            op("test", "/a~1b", 1),
            op("add", "/a~1b", 3),
            op("add", "/c~01d", 4) | {"note": "operations are open"},
        ),
    ),
    _failing("patch-fails", "A patch whose second operation cannot apply", _HALF_APPLIES),
    _failing(
        "patch-test-fails",
        "A patch whose test does not hold",
        patch(op("test", "/owner/name", "Bob"), op("add", "/half-applied", 1)),
    ),
    Plan(
        "state-resynchronised",
        "A snapshot after a patch that failed",
        rules.WRONG_STATE,
        run(_BASKET, dict(_HALF_APPLIES), Point(state({"items": ["figs"]})), *REPLY),
        (STATE,),
        may_abort=True,
        builds_on=("state-replaced",),
    ),
)
