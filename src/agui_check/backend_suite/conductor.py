"""Playing a plan's steps, and finding out what a failure is owed to."""

from contextlib import suppress

from agui_check.backend_suite import fidelity, prompts
from agui_check.backend_suite.plan import Plan, Step, deliver
from agui_check.backend_suite.runner import (
    UNAVAILABLE,
    CutShortError,
    NotExercisedError,
    ScenarioRunner,
    Setting,
    approves,
    failure_of,
)
from agui_check.base.ids import new_id
from agui_check.driver.turn import Turn
from agui_check.protocol import copilotkit
from agui_check.results.report import NEEDS_APPROVAL, NEEDS_MODEL, NEEDS_PAYLOAD, NEEDS_TOOL
from agui_check.results.scenarios import Conducted
from agui_check.rules.probe import RUN_IS_LOST
from agui_check.rules.rule import Rule
from agui_check.scripted_model.replies import Call

_EVERY_STEP = prompts.check, fidelity.check_key_is_kept
_FAILED_ON_THE_REPLY = (
    "see the backend's log: it took the request, and failed after the model's reply"
)
_NO_SUCH_TOOL = {
    "runs": "no tool of --call-tool runs without approval",
    "pauses": "no tool of --call-tool pauses with an interrupt",
}


class _PassingFaultError(Exception):
    """A request failed, and succeeded when it was repeated."""


def lacking(plan: Plan, setting: Setting) -> str | None:
    """The option that the plan needs, and the probe was not given."""
    wants = (
        (plan.needs_model and not setting.model, NEEDS_MODEL),
        (plan.needs_tool and not setting.calls, NEEDS_TOOL),
        (plan.needs_approval and not setting.approve, NEEDS_APPROVAL),
    )
    return next((reason for is_lacking, reason in wants if is_lacking), None)


def is_for_want_of_payload(reason: str | None) -> bool:
    return bool(reason and reason.startswith(NEEDS_PAYLOAD))


class Conductor:
    def __init__(self, plan: Plan, setting: Setting) -> None:
        self.runner = ScenarioRunner(plan.name, setting)
        self._plan, self._setting = plan, setting
        self._is_second_try = False

    async def conduct(self) -> Conducted:
        runner, setting, name = self.runner, self._setting, self._plan.name
        reason = lacking(self._plan, setting) or setting.halted
        if not reason and self._plan.needs_runtime and not setting.endpoint.runtime:
            reason = f"needs the base URL of a {copilotkit.NAME}"
        reason = reason or await self._play_with_each_tool()
        reason = reason and setting.endpoint.show(reason)
        if runner.is_in_doubt and not setting.halted:
            with suppress(NotExercisedError):
                await runner.require_backend()
        conducted = Conducted(name, runner.reports, reason)
        if not setting.halted:
            conducted.require_exercise(setting.options, setting.edition)
        return conducted

    async def _play_with_each_tool(self) -> str | None:
        """Returns why the scenario was exercised with none."""
        plan, setting = self._plan, self._setting
        reasons: list[str | None] = []

        def may_fit(call: Call) -> bool:
            return setting.tool_kinds.get(call.name, plan.tool) == plan.tool

        for call in filter(may_fit, setting.calls) if plan.tool else ():
            reason = setting.halted or await self._attempt(call)
            reasons += [reason] if may_fit(call) else []
        if guessed := next(filter(is_for_want_of_payload, reasons), None):
            return guessed
        if None in reasons:
            return None
        if plan.tool and plan.needs_tool:
            return setting.halted or next(iter(reasons), _NO_SUCH_TOOL[plan.tool])
        reason = setting.halted or await self._attempt(None)
        return reason and (setting.halted or next(iter(reasons), reason))

    async def _attempt(self, tool: Call | None) -> str | None:
        """After a failure that did not last, it starts over, and a second one then counts."""
        self.runner.tool = tool
        for self._is_second_try in False, True:
            try:
                await self._play(self._plan.steps)
            except _PassingFaultError:
                continue
            except NotExercisedError as error:
                return str(error)
            except CutShortError:
                pass
            break
        return None

    async def _play(self, steps: tuple[Step, ...]) -> None:
        runner = self.runner
        for step in steps:
            if step is steps[0] or step.new_thread:
                runner.thread, runner.turns = runner.new_thread(), []
            turn = await self._take(step)
            for condition in step.unless:
                condition(runner, turn)
            is_provoked = runner.played and runner.played.reply.failure
            if step.refusal and not is_provoked and failure_of(turn):
                await self._blame(step, step.refusal, turn)
                raise CutShortError
            shared = _EVERY_STEP if step.judged or step.refusal else ()
            checks = () if runner.is_control else (*shared, *step.checks)
            for check in *step.needs, *checks:
                check(runner, turn)

    async def _take(self, step: Step) -> Turn:
        runner = self.runner
        runner.replies = runner.script(*step.model)
        turn = await step.delivery(runner, step)
        runner.calls = [*runner.model.calls] if runner.model else []
        if self._setting.options.views:
            runner.transcript += ((turn.exchange, call) for call in runner.calls)
        is_single = step.delivery is deliver or len(self._plan.steps) == step.requests == 1
        if is_single and not runner.turns and not (runner.model and runner.replies):
            runner.standalone.append(turn.exchange)
        runner.turns.append(turn)
        return turn

    async def _blame(self, step: Step, rule: Rule, turn: Turn) -> None:
        """Report the failure if it lasts, while a plain request and the step's control succeed."""
        runner, severity = self.runner, step.severity
        is_opening, doubt, was_replied = len(runner.turns) == 1, step.doubt(runner), runner.played
        await self._require_lasting(step, turn, is_opening=is_opening)
        await runner.require_backend()
        if turn.exchange.status in UNAVAILABLE:  # it may have recovered just now
            await self._require_lasting(step, turn, is_opening=is_opening)
        await self._control(step)
        if turn.exchange.status == 429 and rule.level(self._setting.edition) == "error":
            severity = "warning"  # a limit that may well be meant
        message = f"{step.what} {failure_of(turn)}"
        if doubt:
            raise NotExercisedError(f"{doubt}: {message}")
        fix, client = (_FAILED_ON_THE_REPLY, RUN_IS_LOST) if was_replied else (None, None)
        runner.find(rule, message, turn, step.cause, severity, help=fix, client=client)

    async def _control(self, step: Step) -> None:
        runner = self.runner
        was_control, runner.is_control = runner.is_control, True
        try:
            await self._play(step.control)
        except NotExercisedError:
            # A control that failed clears the step; one that could not be played says nothing.
            if self._setting.halted or failure_of(runner.turns[-1]):
                raise
        finally:
            runner.is_control = was_control

    async def _require_lasting(self, step: Step, turn: Turn, *, is_opening: bool) -> None:
        assert turn.request
        if approves(turn.request) or self._is_second_try:
            return
        runner = self.runner
        runner.script(*step.model)
        ids = {"runId": new_id()} | ({"threadId": new_id()} if is_opening else {})
        again = await runner.send(
            turn.request | ids, runner.new_thread(), judged=False, accept=step.accept
        )
        if not failure_of(again):
            raise _PassingFaultError
