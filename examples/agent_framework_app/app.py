"""An AG-UI backend built with Microsoft Agent Framework."""

from agent_framework import Agent, tool
from agent_framework.ag_ui import add_agent_framework_fastapi_endpoint
from agent_framework.openai import OpenAIChatClient
from fastapi import FastAPI


@tool
def get_weather(city: str) -> str:
    """Get the weather in a city."""
    return f"It is sunny in {city}."


@tool(approval_mode="always_require")
def delete_file(path: str) -> str:
    """Delete a file."""
    return f"Pretended to delete {path}."


client = OpenAIChatClient(model="gpt-5.4")
agent = Agent(client=client, name="assistant", tools=[get_weather, delete_file])

app = FastAPI()
# With single_user, any caller can answer any approval. To serve several users, pass
# authorization_scope_resolver instead.
add_agent_framework_fastapi_endpoint(app, agent, "/", single_user=True)
