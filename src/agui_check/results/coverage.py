"""Which rules a check could not evaluate, and which features it saw."""

from collections.abc import Iterable
from functools import lru_cache

from agui_check.config.options import FEATURES, INFERABLE_FEATURES, Options
from agui_check.results.report import Skipped
from agui_check.rules import RULES
from agui_check.rules.rule import Need
from agui_check.rules.state import PATCH_FAILED

NEEDS_REQUEST = "needs the request (--input)"
_REASONS: dict[Need, str] = {
    "request": NEEDS_REQUEST,
    "headers": "needs a response's headers",
    "timing": "needs a live response",
    "ending": "needs a live response",
    "sse": "the source is not SSE",
    "protobuf": "the source is not protobuf",
    "feature": "needs --features shared-state",
    "thread": "needs the thread's previous exchange",
    "probe": "needs `agui-check probe`",
    "adapter": "needs `agui-check client`",
    "model": "needs `agui-check probe` with the scripted model",
}
_NONE_EXERCISED = {
    feature: "not-exercised" if feature in INFERABLE_FEATURES else "not-inferable"
    for feature in FEATURES
}


def skipped_rules(
    evidence: Iterable[str | None], options: Options, *, unknown_state: bool = False
) -> list[Skipped]:
    return [*_skipped(frozenset(evidence), tuple(options.rules.items()), unknown_state)]


@lru_cache(maxsize=64)
def _skipped(
    evidence: frozenset[str | None], levels: tuple[tuple[str, str], ...], unknown_state: bool
) -> list[Skipped]:
    off = {rule_id for rule_id, level in levels if level == "off"}
    skipped = []
    for rule in RULES.values():
        if rule.id in off:
            skipped.append(Skipped(rule.id, "turned off"))
        elif rule.needs and rule.needs not in evidence:
            skipped.append(Skipped(rule.id, _REASONS[rule.needs]))
        elif rule is PATCH_FAILED and unknown_state:
            skipped.append(
                Skipped(rule.id, "some deltas patch a state that is not known (--input)")
            )
    return skipped


def without_framing(skipped: list[Skipped]) -> list[Skipped]:
    """For events that were taken out of other text, which may well have been SSE."""
    reason = "the framing is lost inside other text"
    return [Skipped(s.rule, reason) if s.reason == _REASONS["sse"] else s for s in skipped]


def feature_matrix(exercised: Iterable[str]) -> dict[str, str]:
    matrix = _NONE_EXERCISED.copy()
    for feature in exercised:
        matrix[feature] = "exercised"
    return matrix
