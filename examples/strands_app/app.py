"""An AG-UI backend built with Strands Agents."""

from ag_ui_strands import (
    StrandsAgent,
    StrandsAgentConfig,
    ToolBehavior,
    add_strands_fastapi_endpoint,
)
from fastapi import FastAPI
from strands import Agent, tool


@tool
def get_weather(city: str) -> str:
    """Get the weather in a city."""
    return f"It is sunny in {city}."


@tool
def delete_file(path: str) -> str:
    """Delete a file."""
    return f"Pretended to delete {path}."


agent = Agent(tools=[get_weather, delete_file])
config = StrandsAgentConfig(tool_behaviors={"delete_file": ToolBehavior(interrupt_on_call=True)})

app = FastAPI()
add_strands_fastapi_endpoint(app, StrandsAgent(agent=agent, name="assistant", config=config), "/")
