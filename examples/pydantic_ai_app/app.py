"""An AG-UI backend built with Pydantic AI."""

from fastapi import FastAPI, Request, Response
from pydantic_ai import Agent, DeferredToolRequests
from pydantic_ai.ui.ag_ui import AGUIAdapter

# DeferredToolRequests lets a run end on a call that waits for approval or for the frontend.
agent = Agent("openai:gpt-5.4", output_type=[str, DeferredToolRequests])


@agent.tool_plain
def get_weather(city: str) -> str:
    """Get the weather in a city."""
    return f"It is sunny in {city}."


@agent.tool_plain(requires_approval=True)
def delete_file(path: str) -> str:
    """Delete a file."""
    return f"Pretended to delete {path}."


app = FastAPI()


@app.post("/")
async def run_agent(request: Request) -> Response:
    return await AGUIAdapter.dispatch_request(request, agent=agent)
