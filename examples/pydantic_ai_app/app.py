"""An AG-UI backend built with Pydantic AI.

Set OPENAI_BASE_URL, OPENAI_API_KEY and, optionally, MODEL. Then run:

    uvicorn app:app --host 127.0.0.1 --port 8000
"""

import os

from fastapi import FastAPI, Request, Response
from openai import AsyncOpenAI
from pydantic_ai import Agent, DeferredToolRequests
from pydantic_ai.models.openai import OpenAIChatModel
from pydantic_ai.providers.openai import OpenAIProvider
from pydantic_ai.ui.ag_ui import AGUIAdapter

model = OpenAIChatModel(
    os.environ.get("MODEL", "gpt-4o-mini"),
    provider=OpenAIProvider(openai_client=AsyncOpenAI(max_retries=0)),
)
# DeferredToolRequests lets a run end on a call that waits for approval or for the frontend.
agent = Agent(model, output_type=[str, DeferredToolRequests])


@agent.tool_plain(requires_approval=True)
def delete_file(path: str) -> str:
    """Delete a file."""
    return f"Pretended to delete {path}."


app = FastAPI()


@app.post("/")
async def run_agent(request: Request) -> Response:
    return await AGUIAdapter.dispatch_request(request, agent=agent)
