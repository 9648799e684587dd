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


class Schedule(ExitStack):
    """`on_end` is told of the scenarios in the order in which they began."""

    def __init__(
        self, setting: Setting, on_end: Callable[[Plan, ScenarioRunner, Conducted], None]
    ) -> None:
        super().__init__()
        self._setting, self._on_end = setting, on_end
        self._under_way: dict[asyncio.Task[Conducted], tuple[Plan, ScenarioRunner]] = {}

    async def begin(self, plan: Plan) -> None:
        """Returns when the next scenario may begin."""
        setting, model = self._setting, self._setting.model
        overlaps = plan.invites_retry and setting.runs_may_overlap
        if model and overlaps:
            owners = setting.markers.scenarios_in
            model = self.enter_context(model.branch(lambda p: owners(p.text) == {plan.name}))
        else:
            await self.finish()
        conductor = Conductor(plan, setting, model, [*self._under_way])
        task = asyncio.create_task(conductor.conduct())
        self.callback(task.cancel)
        self._under_way[task] = plan, conductor.runner
        if overlaps:
            await asyncio.wait([task], timeout=setting.plain_seconds + _SECONDS_OF_PATIENCE)
        else:
            await self.finish()

    async def finish(self) -> None:
        for task, (plan, runner) in self._under_way.items():
            self._on_end(plan, runner, await task)
        self._under_way.clear()
