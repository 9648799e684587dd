"""The settings of a check, validated once for every interface."""

import os
from collections.abc import Collection, Iterable, Mapping
from typing import Annotated, Any, Literal

import msgspec
from msgspec import Meta, Struct

from agui_check.base.errors import OptionError
from agui_check.base.untrusted import quote
from agui_check.rules import RULES
from agui_check.rules.editions import EDITIONS, Edition
from agui_check.rules.release import LAST_UNVERSIONED, release_named
from agui_check.rules.rule import Level, Rule

INFERABLE_FEATURES = (
    "agentic-chat",
    "backend-tool-rendering",
    "human-in-the-loop",
    "shared-state",
    "predictive-state-updates",
)
FEATURES = (*INFERABLE_FEATURES, "agentic-generative-ui", "tool-based-generative-ui")
LEVELS = ("error", "warning", "info", "off")
THRESHOLDS = ("error", "warning", "none")


class Options(Struct, frozen=True, kw_only=True):
    spec: Edition | None = None
    client: str | None = None  # the release of @ag-ui/client that reads the streams
    rules: dict[str, Level] = {}
    features: frozenset[str] = frozenset()
    fail_on: Literal["error", "warning", "none"] = "error"
    max_warnings: Annotated[int, Meta(ge=0)] | None = None
    max_findings: Annotated[int, Meta(ge=0)] = 1000
    keepalive: Annotated[float, Meta(gt=0)] = 30.0
    baseline: dict[str, frozenset[str]] = {}  # its entries, each with any scenarios it is kept to
    broad_baseline: frozenset[str] = frozenset()  # its entries of version 1
    baseline_folder: str = ""  # which it names files from; empty if there is no baseline
    exercised: frozenset[str] = frozenset()  # the scenarios that the baseline has seen exercised
    accept_all: bool = False  # accept every kind, in order to write a baseline
    views: bool = False  # gather what the visual report shows
    file: str | None = None  # what is being checked, for the entries that hold in one place only
    scenario: str | None = None

    @property
    def has_unversioned_client(self) -> bool:
        """Whether `client` is a release whose requests declare no protocolVersion."""
        return self.client is not None and release_named(self.client) <= LAST_UNVERSIONED


_DEFAULTS = Options()


def rule_named(rule_id: str) -> Rule:
    rule = RULES.get(rule_id.strip().upper())
    if rule is None:
        raise OptionError(f"unknown rule {quote(rule_id)}; `agui-check rules` lists them")
    return rule


def require_choice(what: str, value: object, choices: Collection[str]) -> None:
    if value not in choices:
        raise OptionError(f"unknown {what} {quote(value)}; choose from {', '.join(choices)}")


def configure(
    options: Options | None = None,
    *,
    rules: Mapping[str, str] | None = None,
    off: Iterable[str] = (),
    **settings: Any,
) -> Options:
    """`options`, or the defaults, changed by settings as a user spells them."""
    base = options or _DEFAULTS
    if not (rules or off or settings):
        return base
    levels: dict[str, str] = dict(base.rules)
    try:
        silenced = dict.fromkeys([off] if isinstance(off, str) else off, "off")
        given = msgspec.convert({**(rules or {}), **silenced}, dict[str, str])
    except (TypeError, msgspec.ValidationError):
        raise OptionError("`rules` maps rule ids to severities, and `off` lists rule ids") from None
    for rule_id, level in given.items():
        require_choice("severity", level, LEVELS)
        levels[rule_named(rule_id).id] = level
    if isinstance(settings.get("baseline"), str | os.PathLike):
        from agui_check.config.baseline import read

        path = os.fspath(settings["baseline"])
        settings |= read(path).settings(path)
    for name in settings:
        require_choice("option", name, Options.__struct_fields__)
    if isinstance(settings.get("spec"), str):
        require_choice("spec edition", settings["spec"], EDITIONS)
    try:
        merged = msgspec.structs.asdict(base) | settings | {"rules": levels}
        configured = msgspec.convert(merged, Options)
    except msgspec.ValidationError as error:
        raise OptionError(f"bad option: {error}") from None
    if configured.client is not None:
        release_named(configured.client)
    for feature in configured.features:
        require_choice("feature", feature, FEATURES)
    return configured
