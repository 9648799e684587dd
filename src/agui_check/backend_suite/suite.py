"""Running the scenarios, and `probe` for the library."""

import json
import shlex
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import ExitStack
from dataclasses import replace
from typing import Any

from agui_check.backend_suite import approvals, inputs, runtime, scripted, threads, tools
from agui_check.backend_suite.conductor import is_for_want_of_payload, lacking
from agui_check.backend_suite.curl_line import curl_line, shown_body
from agui_check.backend_suite.fidelity import NEVER_CALLED
from agui_check.backend_suite.plan import Plan
from agui_check.backend_suite.runner import REQUEST_RULES, ScenarioRunner, Setting
from agui_check.backend_suite.schedule import Schedule
from agui_check.backend_suite.transcript import shown_call
from agui_check.base.blocking import run_blocking
from agui_check.base.errors import CheckError, OptionError
from agui_check.base.jsontext import Json
from agui_check.base.limits import TIMEOUT_SECONDS
from agui_check.base.untrusted import clip, quote
from agui_check.base.wording import plural
from agui_check.config.options import Options, configure
from agui_check.driver.requests import DEFAULT_PROMPT, new_request
from agui_check.driver.thread import base_request
from agui_check.net.endpoint import Endpoint, GivenHeaders, connect
from agui_check.results.coverage import skipped_rules
from agui_check.results.merging import Merger
from agui_check.results.report import Report, Scenario, Skipped
from agui_check.results.scenarios import Conducted, as_names, choose, why_none_exercised
from agui_check.rules import RULES, hygiene, lifecycle, payload, transport
from agui_check.schema.explain import explain_request
from agui_check.scripted_model.arguments import arguments_for
from agui_check.scripted_model.replies import Call
from agui_check.scripted_model.server import ScriptedModel, serve_model

ALL_PLANS = {
    plan.name: plan
    for plan in (
        inputs.PLAIN,
        *inputs.PLANS,
        *threads.PLANS,
        approvals.INTERRUPT,
        *scripted.PLANS,
        *threads.SCRIPTED_PLANS,
        *approvals.PLANS,
        *runtime.PLANS,
        threads.DISCONNECT,
    )
}
PLANS = {name: plan for name, plan in ALL_PLANS.items() if not plan.needs_runtime}
# Habits of a backend, which every response would show again.
_SAID_ONCE = {
    rule.id
    for rule in (
        lifecycle.NO_VERSION,
        transport.BUFFERED,
        hygiene.NO_TIMESTAMPS,
        hygiene.CUSTOM_NOT_NAMESPACED,
        hygiene.RESERVED_METADATA,
        hygiene.TIMESTAMP_UNIT,
    )
}


def select(only: Iterable[str] = (), skip: Iterable[str] = ()) -> list[Plan]:
    only, skip = as_names(only), as_names(skip)
    is_named = bool(only) or PLANS.keys() <= {*skip}
    return [
        replace(plan, is_named=bool(only) or (is_named and plan.needs_runtime))
        for plan in map(ALL_PLANS.__getitem__, choose(ALL_PLANS, only, skip))
    ]


class Suite:
    def __init__(
        self,
        endpoint: Endpoint,
        options: Options,
        *,
        request: object = None,
        prompt: str | None = None,
        approve: bool = False,
        approve_with: Any = None,
        model: ScriptedModel | None = None,
        call_tools: Mapping[str, Json | None] | None = None,
        require_model: bool = False,
        rerun: tuple[Sequence[str], Sequence[str]] | None = None,
    ) -> None:
        """`rerun` has the words of the command line before and after a `--only NAME`."""
        if call_tools and not model:
            raise OptionError("only the scripted model can be told to call a tool")
        try:
            json.dumps(approve_with, allow_nan=False)
        except (TypeError, ValueError, RecursionError):
            raise OptionError("approve_with takes a value that JSON can hold") from None
        base: dict[str, Any] = new_request() | {"messages": []} | base_request(endpoint, request)
        base.pop("resume", None)
        for draft in explain_request(base)[1]:
            if draft.rule in (payload.SCHEMA_VIOLATION, payload.NULL_FOR_ABSENT):
                raise CheckError(endpoint.show(f"cannot probe with {draft.message}"))
        history, said = base["messages"], None
        if history and history[-1].get("role") == "user":
            said = history.pop()["content"]
        own, approve = prompt or said, approve or approve_with is not None
        self._setting = Setting(
            endpoint, options, base, own or DEFAULT_PROMPT, bool(own), approve, model, approve_with
        )
        self._call_tools, self._require_model, self._rerun = call_tools or {}, require_model, rerun
        self._offered: dict[str, Json] = {}  # the schema of each of the backend's own tools

    async def run(
        self, plans: list[Plan], on_start: Callable[[Plan], None] | None = None
    ) -> Report:
        """The plain scenario always runs, since it says whether the others can mean anything."""
        setting = self._setting
        merger, conducted = Merger(setting.options), []
        chosen = {plan.name: plan for plan in plans}

        def take(plan: Plan, runner: ScenarioRunner, result: Conducted) -> None:
            if plan.steps is inputs.PLAIN.steps and not setting.halted:
                self._meet_the_model(runner)
            if plan.name in chosen or setting.halted:
                conducted.append((runner, result))
                for report in runner.reports:
                    merger.add(report)
                    setting.said_once |= _SAID_ONCE.intersection(report.counts)

        with Schedule(setting, take) as schedule:
            for plan in ({inputs.PLAIN.name: inputs.PLAIN} | chosen).values():
                if on_start:
                    on_start(plan)
                is_expected = plan.is_named or plan.name in setting.options.exercised
                if not plan.needs_runtime or setting.endpoint.runtime or is_expected:
                    await schedule.begin(plan)
            await schedule.finish()
        merged = merger.report(setting.endpoint.show(setting.endpoint.name), self._notes())
        merged.scenarios = [self._conclude(*each, merged) for each in conducted]
        if problem := self._problem(merged, plans):
            merged.withhold_verdict(setting.endpoint.show(problem))
        merged.skipped = self._skipped()
        merged.run_errors = []  # most were provoked; a scenario's reason has any that matter
        return merged

    def _meet_the_model(self, plain: ScenarioRunner) -> None:
        """The plain run shows whether the model is ours, and which tools it is offered."""
        setting = self._setting
        if not setting.model_was_called and (self._require_model or self._call_tools):
            setting.halted = f"{NEVER_CALLED} in a plain run, so a real provider may be answering"
            setting.is_unchecked = True
            return
        frontend = {tool["name"] for tool in (*setting.base.get("tools", ()), *tools.TOOLS)}
        offered = (tool for call in plain.calls for tool in call.prompt.tools)
        self._offered = {tool.name: tool.schema for tool in offered if tool.name not in frontend}
        for name, given in self._call_tools.items():
            if name not in self._offered:
                problem = (
                    f"cannot call {quote(name)}: the model was offered {_listed(self._offered)}"
                )
                raise CheckError(setting.endpoint.show(problem))
            arguments = arguments_for(self._offered[name]) if given is None else given
            setting.calls.append(Call(name, arguments))

    def _conclude(self, runner: ScenarioRunner, result: Conducted, whole: Report) -> Scenario:
        setting = self._setting
        scenario, culprit = result.conclude(setting.options, whole)
        scenario.model = [shown_call(call, each.secrets) for each, call in runner.transcript]
        if not culprit:
            return scenario
        if exchange := runner.exchange_of(culprit):
            scenario.request = shown_body(exchange)
            needs_model = any(RULES[rule_id].needs == "model" for rule_id in culprit.counts)
            if exchange in runner.standalone and not needs_model:
                scenario.curl = curl_line(setting.endpoint, exchange)
        # A backend that talks to the scripted model has none once the probe is over.
        if self._rerun and (setting.model or not scenario.curl):
            before, after = self._rerun
            names = ",".join(name for name in ALL_PLANS if name in runner.involved)
            words = *before, "--only", names, *after
            scenario.command = setting.endpoint.show(shlex.join(words))
        return scenario

    def _problem(self, report: Report, plans: list[Plan]) -> str | None:
        """Why the probe has not checked what it was asked to."""
        setting, scenarios = self._setting, report.scenarios or []
        if setting.halted:  # a plain run that breaks a rule is a verdict by itself
            return setting.halted if setting.is_unchecked or report.ok else None
        if setting.model and not setting.model_was_called:
            return f"{NEVER_CALLED}; set its base URL to {setting.model.url}"
        if none := why_none_exercised(scenarios):
            return none
        guessed = {s.name: s.reason for s in scenarios if is_for_want_of_payload(s.reason)}
        for plan in plans:
            if plan.is_named and (lack := lacking(plan, setting) or guessed.get(plan.name)):
                return f"{plan.name} was asked for, but {lack}"
        return None

    def _notes(self) -> list[str]:
        setting = self._setting
        notes = [f"sent {plural(setting.requests_sent, 'request')}"]
        if uncalled := [name for name in self._offered if name not in self._call_tools]:
            note = f"the model was offered {_listed(uncalled)}; --call-tool NAME lets it call one"
            notes.append(setting.endpoint.show(note))
        if found := setting.endpoint.runtime:
            notes.append(setting.endpoint.show(f"probed {found}"))
        if setting.halted and not setting.is_unchecked:
            notes.append(f"the probe stopped early: {setting.halted}")
        return notes

    def _skipped(self) -> list[Skipped]:
        evidence = {"request", "headers", "timing", "ending", "sse", "protobuf", "thread", "probe"}
        if self._setting.model_was_called:
            evidence.add("model")
        ours = [Skipped(rule_id, "the requests are the probe's own") for rule_id in REQUEST_RULES]
        if "shared-state" in self._setting.options.features:
            evidence.add("feature")
        others = skipped_rules(evidence, self._setting.options)
        return [entry for entry in others if entry.rule not in REQUEST_RULES] + ours


def _listed(names: Iterable[str]) -> str:
    return clip(", ".join(names), 1000) or "no tool of the backend"


def probe(target: Any, request: object = None, **settings: Any) -> Report:
    """Run the conformance suite against a URL or an ASGI app. See `aprobe`."""
    return run_blocking(aprobe(target, request, **settings))


async def aprobe(
    target: Any,
    request: object = None,
    *,
    path: str = "/",
    headers: GivenHeaders = (),
    timeout: float = TIMEOUT_SECONDS,
    agent: str | None = None,
    only: Iterable[str] = (),
    skip: Iterable[str] = (),
    prompt: str | None = None,
    approve: bool = False,
    approve_with: Any = None,
    call_tools: Mapping[str, Json | None] | None = None,
    model_port: int | None = None,
    model: ScriptedModel | None = None,
    **settings: Any,
) -> Report:
    """Raises CheckError if not even a plain run succeeds."""
    options, plans = configure(**settings), select(only, skip)
    with ExitStack() as stack:
        if model_port is not None:
            model = stack.enter_context(serve_model(model_port))
        async with connect(
            target, path=path, headers=headers, timeout=timeout, agent=agent
        ) as endpoint:
            suite = Suite(
                endpoint,
                options,
                request=request,
                prompt=prompt,
                approve=approve,
                approve_with=approve_with,
                model=model,
                call_tools=call_tools,
            )
            return await suite.run(plans)
