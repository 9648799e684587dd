"""Running the scenarios side by side, and `check_client` for the library."""

import os
import shlex
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any

from msgspec.structs import replace

from agui_check.base.errors import CheckError, OptionError
from agui_check.base.secrets import Secrets
from agui_check.base.untrusted import clip
from agui_check.client_suite.judging import Judgement, habits, has, judge, why_unusable
from agui_check.client_suite.plan import Plan
from agui_check.client_suite.playing import excerpt_of
from agui_check.client_suite.scenarios import PLAIN, PLANS, foundations_of
from agui_check.client_suite.stage import Stage
from agui_check.client_suite.visit import Visit
from agui_check.config.baseline import read
from agui_check.config.options import Options, configure
from agui_check.exchange.exchange import Listener
from agui_check.mock.server import Received
from agui_check.net.server import serve
from agui_check.results.merging import Merger, labelled, report_of
from agui_check.results.report import Report, Scenario, ScenarioFinding, Summary
from agui_check.results.scenarios import Conducted, choose, why_none_exercised
from agui_check.rules.editions import LATEST

_PLAIN_SECONDS, _SPARE_SECONDS = 30.0, 10.0
_MOST_JOBS = 8
_SHOWN_OF_A_REQUEST = 10_000


class UnusableClientError(CheckError):
    """It cannot do the plain scenario."""

    def __init__(self, reason: str, last_lines: list[str]) -> None:
        super().__init__(f"the client cannot do the plain scenario: {reason}")
        self.last_lines = last_lines


def select(only: Iterable[str] = (), skip: Iterable[str] = ()) -> list[Plan]:
    return [PLANS[name] for name in choose(PLANS, only, skip)]


class Suite:
    def __init__(
        self,
        command: Sequence[str],
        options: Options,
        *,
        timeout: float | None = None,
        jobs: int | None = None,
        listener: Listener | None = None,
    ) -> None:
        if not command:
            raise OptionError("name the command that runs the client")
        self._command, self._timeout, self._listener = command, timeout, listener
        self._jobs = jobs or min((os.cpu_count() or 1) + 1, _MOST_JOBS)
        self._given_spec = options.spec
        # The streams are of this edition, whatever the client declares.
        self._options = configure(options, spec=options.spec or LATEST)
        self._secrets = Secrets()
        self._visits: dict[str, Visit] = {}

    @property
    def target(self) -> str:
        return self._secrets.show(shlex.join(self._command))

    def run(self, plans: list[Plan], on_done: Callable[[Plan], None] | None = None) -> Report:
        needed = _with_groundwork(plans)
        self._visit_all(needed, on_done or (lambda _: None))
        judgements: dict[str, Judgement] = {}
        culprits: dict[str, str] = {}  # for each scenario that failed, the one that began it
        for plan in needed:
            judgement = judgements[plan.name] = judge(plan, self._visits)
            if judgement.has_failed:
                earlier = (culprits[name] for name in foundations_of(plan) if name in culprits)
                culprit = next(earlier, plan.name)
                if judgement.explains_others or culprit != plan.name:
                    culprits[plan.name] = culprit
                if culprit != plan.name:
                    judgements[plan.name] = Judgement([], f"it builds on {culprit}, which fails")
        judgements[PLAIN.name].faults += habits(self._visits[PLAIN.name])
        shown = {plan.name for plan in plans}
        for name, visit in self._visits.items():
            if name not in shown or culprits.get(name, name) != name:
                self._disregard(visit)
        return self._report([self._conduct(plan, judgements[plan.name]) for plan in plans])

    def _visit_all(self, plans: list[Plan], on_done: Callable[[Plan], None]) -> None:
        stage, visits = Stage(self._command, self._options, self._listener), self._visits
        with serve(stage, 0) as url, ThreadPoolExecutor(self._jobs) as pool:
            try:
                # Never on this thread, where Ctrl-C could strike while a process starts.
                first = pool.submit(stage.visit, PLAIN, url, self._timeout or _PLAIN_SECONDS)
                plain = visits[PLAIN.name] = first.result()
                self._learn_secrets(plain)
                if reason := why_unusable(plain):
                    raise UnusableClientError(self._secrets.show(reason), plain.last_lines)
                timeout = self._timeout or _SPARE_SECONDS + 3 * plain.seconds
                running = {
                    plan.name: pool.submit(stage.visit, plan, url, timeout)
                    for plan in plans[1:]
                    if all(has(a, visits) for a in plan.needs if a.is_known_at_once)
                }
                for plan in plans:
                    if plan.name in running:
                        visits[plan.name] = running[plan.name].result()
                    on_done(plan)
            finally:
                stage.closing.set()
                pool.shutdown(cancel_futures=True)

    def _learn_secrets(self, plain: Visit) -> None:
        for received in plain.received:
            self._secrets.learn_request("", received.exchange.request_headers)
            self._secrets.learn_body(received.exchange.request_body)

    def _disregard(self, visit: Visit) -> None:
        for received in visit.received:
            assert received.exchange.probe
            received.exchange.probe.judged = False

    def _conduct(self, plan: Plan, judgement: Judgement) -> Conducted:
        options = configure(self._options, scenario=plan.name)
        received = self._visits.get(plan.name, Visit()).received
        reports = []
        for fault in judgement.faults:
            finding = ScenarioFinding(
                fault.rule.id,
                self._secrets.show(
                    fault.message if fault.is_habit else f"{plan.summary}: {fault.message}"
                ),
                f"{plan.name} {fault.cause}".strip(),
                options.spec or LATEST,
                fault.severity,
                excerpt=None if fault.is_habit else excerpt_of(plan),
            )
            reports.append(report_of(finding, options))
            if received and (notes := received[0].exchange.probe):
                notes.findings.append(finding)
        for each in received:
            if each.exchange.probe and each.exchange.probe.judged:
                reports.append(self._of_request(plan, each))
        labelled_reports = [labelled(report, scenario=plan.name) for report in reports]
        conducted = Conducted(plan.name, labelled_reports, judgement.why_not_exercised)
        conducted.require_exercise(options, options.spec or LATEST)
        return conducted

    def _of_request(self, plan: Plan, received: Received) -> Report:
        """Its findings beyond those of the plain scenario, with the events that answered it."""
        report, played = received.report, received.exchange.report
        if plan is not PLAIN:
            report = _without(report, [each.report for each in self._visits[PLAIN.name].received])
        own = [(d.rule, d.event_index, d.message) for d in report.diagnostics]
        return replace(
            report,
            event_count=played.event_count if played else 0,
            views=[replace(view, findings=own) for view in played.views] if played else [],
        )

    def _report(self, conducted: list[Conducted]) -> Report:
        merger = Merger(self._options)
        for each in conducted:
            for report in each.reports:
                merger.add(report)
        whole = merger.report(self.target)
        whole.scenarios = [self._conclude(each, whole) for each in conducted]
        tally = Counter(scenario.status.replace("-", " ") for scenario in whole.scenarios)
        whole.notes = ["scenarios: " + ", ".join(f"{n} {status}" for status, n in tally.items())]
        whole.skipped = [
            entry for entry in whole.skipped if self._options.rules.get(entry.rule) == "off"
        ]
        whole.editions = [self._options.spec or LATEST]
        if whole.ok and (problem := why_none_exercised(whole.scenarios)):
            whole.withhold_verdict(problem)
        return whole

    def _conclude(self, conducted: Conducted, whole: Report) -> Scenario:
        scenario, culprit = conducted.conclude(self._options, whole)
        if culprit:
            words = ["agui-check", "client", "--only", scenario.name]
            words += ["--spec", self._given_spec] if self._given_spec else []
            words += ["--timeout", f"{self._timeout:g}"] if self._timeout else []
            scenario.command = self._secrets.show(shlex.join([*words, "--", *self._command]))
            visit = self._visits.get(scenario.name, Visit())
            for received in visit.received[len(visit.played) :][:1]:
                body = received.exchange.request_body.decode(errors="replace")
                scenario.request = clip(received.exchange.secrets.show(body), _SHOWN_OF_A_REQUEST)
        return scenario


def _with_groundwork(plans: list[Plan]) -> list[Plan]:
    """These, and the scenarios that it takes to judge them."""
    names, due = set(), [plan.name for plan in plans]
    while due:
        plan = PLANS[due.pop()]
        if plan.name not in names:
            names.add(plan.name)
            due += foundations_of(plan)
            due += (name for check in plan.checks if check.needs for name in check.needs.witnesses)
    return [plan for plan in PLANS.values() if plan.name in names]


def _without(report: Report, known: list[Report]) -> Report:
    kinds = {finding.kind for each in known for finding in each.diagnostics}
    entries = {entry for each in known for entry in each.accepted}
    kept = [finding for finding in report.diagnostics if finding.kind not in kinds]
    accepted = {entry: n for entry, n in report.accepted.items() if entry not in entries}
    counts = {
        rule: Summary.combined(Summary.of(f.severity, 1) for f in kept if f.rule == rule)
        for rule in {finding.rule for finding in kept}
    }
    summary = report.accepted_summary if accepted else Summary()
    return replace(
        report, diagnostics=kept, counts=counts, accepted=accepted, accepted_summary=summary
    )


def check_client(
    command: str | Sequence[str | os.PathLike[str]],
    *,
    only: Iterable[str] = (),
    skip: Iterable[str] = (),
    timeout: float | None = None,
    jobs: int | None = None,
    **settings: Any,
) -> Report:
    """Run the client suite on an adapter. Raises CheckError if it cannot do the plain scenario."""
    words = shlex.split(command) if isinstance(command, str) else [os.fspath(w) for w in command]
    if isinstance(path := settings.get("baseline"), str | os.PathLike):
        settings |= read(os.fspath(path)).settings(os.fspath(path), "client")
    suite = Suite(words, configure(**settings), timeout=timeout, jobs=jobs)
    try:
        return suite.run(select(only, skip))
    except UnusableClientError as error:
        raise CheckError("\n| ".join([str(error), *error.last_lines])) from None
