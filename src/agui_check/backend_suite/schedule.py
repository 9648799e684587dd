"""When each scenario starts: one after the other, but a backend's back-offs may overlap."""

import asyncio
from collections.abc import Callable
from contextlib import ExitStack

from agui_check.backend_suite.conductor import Conductor
from agui_check.backend_suite.plan import Plan
from agui_check.backend_suite.runner import ScenarioRunner, Setting
from agui_check.results.scenarios import Conducted

# A run that has taken this much longer than a plain one is taken to be backing off.
_SECONDS_OF_PATIENCE = 0.3


class _Attempt:
    def __init__(self, plan: Plan, setting: Setting) -> None:
        conductor = Conductor(plan, setting)
        self.plan, self.runner = plan, conductor.runner
        self.task = asyncio.create_task(conductor.conduct())

    @property
    def went_well(self) -> bool:
        result = self.task.result()
        has_errors = any(report.summary.errors for report in result.reports)
        return bool(self.runner.played) and not (has_errors or result.why_not_exercised)


class Schedule(ExitStack):
    """`on_end` is told of the scenarios in the order in which they began."""

    def __init__(
        self, setting: Setting, on_end: Callable[[Plan, ScenarioRunner, Conducted], None]
    ) -> None:
        super().__init__()
        self._setting, self._on_end = setting, on_end
        self._under_way: list[_Attempt] = []
        self._branches = self.enter_context(ExitStack())

    async def begin(self, plan: Plan) -> None:
        """Returns when the next scenario may begin."""
        setting = self._setting
        overlaps = plan.invites_retry and setting.runs_may_overlap
        if not overlaps or all(each.task.done() for each in self._under_way):
            await self.finish()
        else:
            self._set_aside(self._under_way[-1].runner)
        self._under_way.append(attempt := self._start(plan))
        if overlaps:
            await asyncio.wait([attempt.task], timeout=setting.plain_seconds + _SECONDS_OF_PATIENCE)
        else:
            await self.finish()

    async def finish(self) -> None:
        attempts, self._under_way = self._under_way, []
        for attempt in attempts:
            await attempt.task
        self._branches.close()
        if len(attempts) > 1:
            self._setting.halted, self._setting.is_unchecked = None, False  # it may have been full
            attempts = [await self._confirmed(each, each is attempts[-1]) for each in attempts]
        for attempt in attempts:
            self._on_end(attempt.plan, attempt.runner, attempt.task.result())

    def _start(self, plan: Plan) -> _Attempt:
        attempt = _Attempt(plan, self._setting)
        self.callback(attempt.task.cancel)
        return attempt

    def _set_aside(self, runner: ScenarioRunner) -> None:
        assert runner.model
        owners = self._setting.markers.scenarios_in
        branch = runner.model.branch(lambda prompt: owners(prompt.text) == {runner.name})
        runner.model = self._branches.enter_context(branch)

    async def _confirmed(self, overlapped: _Attempt, is_last: bool) -> _Attempt:
        """What went wrong may be owed to the other runs, so it is tried again alone.

        If the backend is gone, the others were only waiting when the last one began.
        """
        if overlapped.went_well or (is_last and self._setting.halted):
            return overlapped
        overlapped.runner.withdraw()
        alone = self._start(overlapped.plan)
        await alone.task
        return alone
