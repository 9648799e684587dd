"""A scenario's turns as responses to real requests."""

from collections import Counter

from agui_check.base.errors import CheckError
from agui_check.base.untrusted import clip
from agui_check.client_model.reading import read_history
from agui_check.client_suite import checks
from agui_check.client_suite.abilities import admits
from agui_check.client_suite.framing import DATA_LINE, SSE, Piece
from agui_check.client_suite.plan import HISTORY, Plan, Point, say
from agui_check.client_suite.scenarios import PLANS
from agui_check.config.options import require_choice
from agui_check.exchange.threads import ThreadKey
from agui_check.mock.server import Received, Response, Script
from agui_check.protocol.response import PROTOBUF_TYPE
from agui_check.rules import request as request_rules
from agui_check.rules.examples import Event, Step, run

# These checks say the same as a request rule, and can do without the backend's ids.
_SUPERSEDED = {
    checks.ENCRYPTED.name: request_rules.ENCRYPTED_VALUE_LOST.id,
    checks.ANSWERS.name: request_rules.CALL_UNANSWERED.id,
    checks.RESUMES.name: request_rules.RESUME_MISMATCH.id,
}


def script_of(name: str) -> Script:
    """For a `MockBackend` that plays the scenario to each thread from its start."""
    require_choice("scenario", name, PLANS)
    plan = PLANS[name]
    turns: Counter[ThreadKey] = Counter()

    def script(received: Received) -> Response:
        if plan.framing.is_protobuf and not admits(received.header("accept"), PROTOBUF_TYPE):
            raise CheckError(f"{plan.name} is for a client whose Accept has {PROTOBUF_TYPE}")
        turns[received.exchange.thread] += 1
        turn = turns[received.exchange.thread] - 1
        return response_of(plan, turn, steps_of(plan, turn, received.json))

    return script


def steps_of(plan: Plan, turn: int, request: Event) -> list[Step]:
    usual = run(*say(f"This is reply {turn + 1}.", id=f"reply-{turn + 1}"))
    steps = (plan.turns[turn] if turn < len(plan.turns) else usual).steps
    return [_addressed(step, request) if isinstance(step, dict) else step for step in steps]


def response_of(plan: Plan, turn: int, steps: list[Step], *, judged: bool = False) -> Response:
    """`judged` says that the scenario's checks will look at the requests."""
    framing = SSE if turn else plan.framing
    pieces: list[Piece] = []
    for step in steps:
        if isinstance(step, dict):
            pieces += framing.pieces(framing.encode(step))
        else:
            pieces.append(step.encode() if isinstance(step, str) else step)
    if framing.is_joined:
        pieces = [b"".join(piece for piece in pieces if isinstance(piece, bytes))]
    provokes = [_SUPERSEDED[c.name] for c in plan.checks if judged and c.name in _SUPERSEDED]
    if turn:
        return Response(pieces)
    content_type = plan.first.content_type or framing.content_type
    return Response(pieces, plan.status, content_type, plan.first.ending, provokes)


def excerpt_of(plan: Plan) -> str | None:
    """The event that the scenario is about, as it was sent."""
    points = (event for event in plan.events if isinstance(event, Point))
    contents = (event for event in reversed(plan.events) if "delta" in event)
    point = next(points, None) or next(contents, None)
    encode = DATA_LINE if plan.framing.is_protobuf else plan.framing.encode
    return clip(encode(point).decode().removesuffix("\n\n"), 300) if point else None


def _addressed(event: Event, request: Event) -> Event:
    """With the request's ids and history in place of those that stand for them."""
    event = dict(event)
    if "threadId" in event:
        event["threadId"] = str(request.get("threadId", "t1"))
    if event.get("runId") == "r1":
        event["runId"] = str(request.get("runId", "r1"))
    if event["type"] == "RUN_STARTED":
        event.setdefault("protocolVersion", "1.0")
    if HISTORY in event.get("messages", ()):
        event["messages"] = read_history(request) + event["messages"][1:]
    return event
