"""An AG-UI backend built with Google's Agent Development Kit."""

from ag_ui_adk import ADKAgent, AGUIToolset, add_adk_fastapi_endpoint
from fastapi import FastAPI
from google.adk.agents import Agent
from google.adk.apps import App, ResumabilityConfig
from google.adk.tools import FunctionTool


def get_weather(city: str) -> str:
    """Get the weather in a city."""
    return f"It is sunny in {city}."


def delete_file(path: str) -> str:
    """Delete a file."""
    return f"Pretended to delete {path}."


assistant = Agent(
    name="assistant",
    model="gemini-flash-latest",
    tools=[AGUIToolset(), get_weather, FunctionTool(delete_file, require_confirmation=True)],
)
resumable = App(
    name="example", root_agent=assistant, resumability_config=ResumabilityConfig(is_resumable=True)
)
agent = ADKAgent.from_app(resumable, user_id="user", emit_interrupt_outcome=True)

app = FastAPI()
add_adk_fastapi_endpoint(app, agent, path="/")
