"""An AG-UI backend built with Agno. It answers at /agui."""

from agno.agent import Agent
from agno.db.in_memory import InMemoryDb
from agno.models.openai import OpenAIResponses
from agno.os import AgentOS
from agno.os.interfaces.agui import AGUI
from agno.tools import tool


def get_weather(city: str) -> str:
    """Get the weather in a city."""
    return f"It is sunny in {city}."


@tool(requires_confirmation=True)
def delete_file(path: str) -> str:
    """Delete a file."""
    return f"Pretended to delete {path}."


# Without a database, Agno cannot go on after a frontend call or a confirmation.
agent = Agent(
    model=OpenAIResponses(id="gpt-5.4"),
    tools=[get_weather, delete_file],
    db=InMemoryDb(),
    add_history_to_context=True,
)
# AGNO_TELEMETRY covers the agent, but not AgentOS.
app = AgentOS(agents=[agent], interfaces=[AGUI(agent=agent)], telemetry=False).get_app()
