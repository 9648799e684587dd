"""A backend that conforms to AG-UI 1.0, with a switch for each fault that the probe looks for.

    uvicorn app:app --host 127.0.0.1 --port 8000

It needs no model, but uses the one at OPENAI_BASE_URL if that is set. FAULTS takes rule ids, such
as FAULTS=AGUI803,AGUI821. It pauses on a message that has the word "approval", and when the
model calls its tool delete_file. Its other tool, get_weather, runs at once.
"""

import json
import os
import time
from collections.abc import AsyncIterator, Iterable

import httpx2
from ag_ui.core import RunAgentInput
from fastapi import FastAPI, HTTPException, Request
from fastapi.responses import StreamingResponse
from reference_agent import event, run_agent
from reference_memory import Memory
from reference_model import Json

PROTOBUF = "application/vnd.ag-ui.event+proto"
KNOWN_MEMBERS = {field.alias for field in RunAgentInput.model_fields.values()}

# For each of these faults, the requests that it refuses.
REFUSALS = {
    "AGUI801": lambda request: "tools" not in request,
    "AGUI802": lambda request: not KNOWN_MEMBERS.issuperset(request),
    "AGUI805": lambda request: '"video"' in json.dumps(request["messages"]),
    "AGUI807": lambda request: (
        any(m["role"] == "assistant" for m in request["messages"])
        and '"video"' not in json.dumps(request["messages"])
    ),
    "AGUI808": lambda request: any(
        not entry["interruptId"].startswith("approval-") for entry in request.get("resume", ())
    ),
    "AGUI809": lambda request: "protocolVersion" in request,
    "AGUI811": lambda request: bool(request.get("context")),
}


def create_app(faults: Iterable[str] = (), model_url: str | None = None) -> FastAPI:
    switches = frozenset(faults)
    headers = {"Authorization": f"Bearer {os.environ.get('OPENAI_API_KEY', 'none')}"}
    client = httpx2.AsyncClient(base_url=model_url, headers=headers) if model_url else None
    app, memory = FastAPI(), Memory(switches)

    @app.post("/")
    async def run(http: Request) -> StreamingResponse:
        try:
            request = await http.json()
            RunAgentInput.model_validate(request)
        except ValueError as error:
            if "AGUI803" not in switches:
                raise HTTPException(422, "The body is not a RunAgentInput.") from error
            return _stream(_only(event("RUN_ERROR", message="Bad input")), "text/event-stream")
        if any(REFUSALS[fault](request) for fault in switches.intersection(REFUSALS)):
            raise HTTPException(422, "Refused on purpose.")
        mislabelled = "AGUI806" in switches and PROTOBUF in http.headers.get("accept", "")
        events = run_agent(request, client, switches, memory)
        return _stream(events, PROTOBUF if mislabelled else "text/event-stream")

    return app


async def _only(single: Json) -> AsyncIterator[Json]:
    yield single


def _stream(events: AsyncIterator[Json], media_type: str) -> StreamingResponse:
    stamped = (each | {"timestamp": int(time.time() * 1000)} async for each in events)
    frames = (f"data: {json.dumps(each)}\n\n" async for each in stamped)
    return StreamingResponse(frames, media_type=media_type)


app = create_app(os.environ.get("FAULTS", "").split(","), os.environ.get("OPENAI_BASE_URL"))
