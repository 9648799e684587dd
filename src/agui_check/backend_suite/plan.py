"""A scenario as data: steps of what the user does and what the model replies."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from typing import Literal

from agui_check.backend_suite import actions
from agui_check.backend_suite.runner import ScenarioRunner
from agui_check.driver.turn import Turn
from agui_check.protocol.response import SSE_TYPE
from agui_check.rules import probe
from agui_check.rules.rule import Rule, Severity
from agui_check.scripted_model.replies import Reply

Check = Callable[[ScenarioRunner, Turn], None]


async def deliver(runner: ScenarioRunner, step: "Step") -> Turn:
    off = [rule.id for rule in step.provokes]
    return await runner.send(
        step.user(runner),
        off=off,
        judged=step.judged,
        shares_state=step.shares_state,
        accept=step.accept,
    )


@dataclass(frozen=True)
class Step:
    what: str  # the request, as a finding names it
    user: actions.Action = actions.greet
    model: tuple[Reply, ...] = ()
    checks: tuple[Check, ...] = ()
    # These raise NotExercisedError: the first on any response, the second if it is no refusal.
    unless: tuple[Check, ...] = ()
    needs: tuple[Check, ...] = ()
    refusal: Rule | None = probe.VALID_REQUEST_REFUSED  # what a failure that lasts is
    cause: str = ""
    severity: Severity | None = None
    # The scenario without the one thing that this step is about. If it fails too, it is to blame.
    control: tuple["Step", ...] = ()
    # Why a failure may be owed to something that the probe made up, if it may.
    doubt: Callable[[ScenarioRunner], str | None] = lambda _: None
    provokes: tuple[Rule, ...] = ()  # faults that are the step's own doing
    judged: bool = True  # the response's own findings count
    shares_state: bool = False  # `--feature shared-state` applies
    accept: str = SSE_TYPE
    new_thread: bool = False
    delivery: Callable[[ScenarioRunner, "Step"], Awaitable[Turn]] = deliver
    requests: int = 1  # when nothing fails


@dataclass(frozen=True)
class Plan:
    name: str
    summary: str
    steps: tuple[Step, ...]
    needs_model: bool = False
    needs_runtime: bool = False
    needs_approval: bool = False
    tool: Literal["runs", "pauses"] | None = None  # it is played with each such called tool
    tool_is_optional: bool = False
    invites_retry: bool = False  # so the backend may spend seconds backing off
    is_named: bool = False  # the user has asked for it

    @property
    def requests(self) -> int:
        return sum(step.requests for step in self.steps)

    @property
    def needs_tool(self) -> bool:
        return bool(self.tool) and not self.tool_is_optional
