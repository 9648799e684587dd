"""What a visit says about the client, given what the visits before it said."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field

from agui_check.base.untrusted import quote
from agui_check.base.wording import plural
from agui_check.client_suite import abilities, checks
from agui_check.client_suite.abilities import Ability, admits
from agui_check.client_suite.checks import FAILURES, Check, difference
from agui_check.client_suite.plan import Plan
from agui_check.client_suite.stage import MOST_REQUESTS
from agui_check.client_suite.visit import Visit, texts_of
from agui_check.protocol.response import PROTOBUF_TYPE, SSE_TYPE
from agui_check.rules import client as rules
from agui_check.rules.request import MALFORMED
from agui_check.rules.rule import Rule, Severity

_NO_OUTCOME = "the command printed no outcome line for one of its runs"
_ABORTED = "the client failed the run at the patch, as it may"


@dataclass(frozen=True)
class Fault:
    rule: Rule
    message: str
    cause: str  # baselines store it
    severity: Severity | None = None
    is_habit: bool = False  # it is no reason for another scenario to fail


@dataclass
class Judgement:
    faults: list[Fault] = field(default_factory=list)
    why_not_exercised: str | None = None

    @property
    def has_failed(self) -> bool:
        return any(not fault.is_habit for fault in self.faults)

    @property
    def explains_others(self) -> bool:
        return any(not fault.is_habit and not fault.severity for fault in self.faults)


def has(ability: Ability, visits: Mapping[str, Visit], *also: str) -> bool:
    return any(ability.is_shown(visits[n]) for n in (*ability.witnesses, *also) if n in visits)


def judge(plan: Plan, visits: Mapping[str, Visit]) -> Judgement:
    visit = visits.get(plan.name)
    wanted = *plan.needs, *(check.needs for check in plan.checks if check.needs)
    lacking = [ability for ability in wanted if not has(ability, visits, plan.name)]
    reason = next((ability.lack for ability in plan.needs if ability in lacking), None)
    if not visit:
        return Judgement([], reason)
    usable = [check for check in plan.checks if check.needs not in lacking]
    if abilities.RESUME in lacking:  # whatever follows is the adapter's way of giving up
        fault = _mismatch(plan, visit, [check for check in usable if check.reads_outcome])
    elif plan.may_abort and _has_aborted(visit):
        usable = [check for check in usable if check is not checks.STATE]
        reason = reason or (None if usable else _ABORTED)
        fault = _trouble(plan, visit, expects_failure=True) or _mismatch(plan, visit, usable)
    else:
        fault = _trouble(plan, visit, expects_failure=_ends_badly(plan))
        fault = fault or _mismatch(plan, visit, usable)
    if fault:
        return Judgement([_blamed_on_accept(plan, visit, fault)])
    if not visit.first_outcome and plan.checks[0].reads_outcome:
        reason = reason or _NO_OUTCOME
    warnings = [
        Fault(ability.warning, _unsent(ability), "never", "warning", is_habit=True)
        for ability in dict.fromkeys(lacking)
        if ability.warning and ability.witnesses[0] == plan.name and visit.next_request
    ]
    return Judgement(warnings, reason)


def why_unusable(plain: Visit) -> str | None:
    """What keeps the plain scenario from being a ground for the others."""
    if stuck := _stuck(plain):
        return stuck
    if plain.next_request is None:
        return f"the command sent {plural(len(plain.received), 'request')}, and two are needed"
    if failure := next((each for each in plain.outcomes if each in FAILURES), None):
        return f"the command reports the outcome {failure}"
    reply = texts_of(plain.expected_request(), "assistant")[-1]
    if reply not in "".join(texts_of(plain.next_request, "assistant")):
        return f"its second request lacks the reply {quote(reply)}"
    return None


def habits(plain: Visit) -> Iterator[Fault]:
    """The ways of every request, which only the plain scenario reports."""
    first, second = plain.received[:2]
    accept, content_type = first.header("accept"), first.header("content-type")
    if any("protocolVersion" not in request for request in plain.requests):
        message = 'expected "protocolVersion": "1.0" in each request, but it is missing'
        yield Fault(rules.NO_VERSION, message, "", is_habit=True)
    if content_type.partition(";")[0].strip().lower() != "application/json":
        message = f"expected the Content-Type application/json, but it is {quote(content_type)}"
        yield Fault(rules.HEADERS, message, "content-type", is_habit=True)
    if not admits(accept, SSE_TYPE):
        message = f"expected {SSE_TYPE} in Accept, but it is {quote(accept)}"
        yield Fault(rules.HEADERS, message, "accept", is_habit=True)
    if first.json.get("threadId") != second.json.get("threadId"):
        message = difference("the threadId", *(r.json.get("threadId") for r in (first, second)))
        yield Fault(rules.NOT_SENT_BACK, message, "threadId", is_habit=True)
    if other_ids := checks.IDS.find(plain):
        yield Fault(rules.NOT_SENT_BACK, other_ids, "ids", is_habit=True)


def _unsent(ability: Ability) -> str:
    return f"{ability.lack}, so the scenarios that need it are not exercised"


def _ends_badly(plan: Plan) -> bool:
    """Whether a conforming client reports a failure."""
    fails = any(event["type"] == "RUN_ERROR" for event in plan.events)
    return fails or plan.checks[0].reads_outcome


def _has_aborted(visit: Visit) -> bool:
    has_failed = any(outcome in FAILURES for outcome in visit.outcomes)
    return has_failed or not texts_of(visit.next_request or {}, "assistant")


def _stuck(visit: Visit) -> str | None:
    sent = plural(len(visit.received), "request")
    if len(visit.received) > MOST_REQUESTS:
        return f"the command was stopped after more than {MOST_REQUESTS} requests"
    if visit.status is None:
        return f"the command was still running after {visit.seconds:.0f} s and {sent}"
    return f"the command exited with code {visit.status} after {sent}" if visit.status else None


def _trouble(plan: Plan, visit: Visit, *, expects_failure: bool) -> Fault | None:
    """A hang, a crash or an abort, after which the checks would only say the same."""
    for number, each in enumerate(visit.received, 1):
        if each.exchange.request is None:
            body = quote(each.exchange.request_body.decode(errors="replace"))
            message = f"expected a JSON object, but the body of request {number} is {body}"
            return Fault(MALFORMED, message, "body")
    stuck = _stuck(visit)
    last_words = (
        f"; its output ends with {quote(visit.last_lines[-1], 200)}" if visit.last_lines else ""
    )
    # An adapter may well exit with an error code once it has reported a failed run.
    is_excused = expects_failure and visit.status and visit.first_outcome
    if stuck and not is_excused:
        cause = "hang" if visit.status is None else "crash"
        return Fault(rules.STUCK, f"expected the command to finish, but {stuck}{last_words}", cause)
    failure = next((outcome for outcome in visit.outcomes if outcome in FAILURES), None)
    if failure and not expects_failure:
        return Fault(plan.rule, f"expected a good run, but the client reports {failure}", "abort")
    is_cut_short = visit.next_request is None or len(visit.played) < len(plan.turns)
    if is_cut_short and not (expects_failure and visit.received):
        sent = plural(len(visit.received), "request")
        message = f"expected the thread to go on, but the command exited after {sent}{last_words}"
        return Fault(plan.rule, message, "abort")
    return None


def _mismatch(plan: Plan, visit: Visit, usable: list[Check]) -> Fault | None:
    for check in usable:
        has_evidence = visit.first_outcome if check.reads_outcome else visit.next_request
        if has_evidence and (message := check.find(visit)):
            return Fault(
                check.rule or plan.rule, message, check.name, check.severity, check.is_habit
            )
    return None


def _blamed_on_accept(plan: Plan, visit: Visit, fault: Fault) -> Fault:
    accept = visit.received[0].header("accept") if visit.received else PROTOBUF_TYPE
    if not plan.framing.is_protobuf or PROTOBUF_TYPE in accept.lower():
        return fault
    how = f"Accept: {accept}" if accept else "a request without Accept"
    return Fault(rules.ADMITS_PROTOBUF, f"{how} admits it; {fault.message}", "accept")
