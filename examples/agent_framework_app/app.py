"""An AG-UI backend built with Microsoft Agent Framework.

Set OPENAI_BASE_URL, OPENAI_API_KEY and, optionally, MODEL. Then run:

    uvicorn app:app --host 127.0.0.1 --port 8000
"""

import os

from agent_framework import Agent, tool
from agent_framework.ag_ui import add_agent_framework_fastapi_endpoint
from agent_framework.openai import OpenAIChatCompletionClient
from fastapi import FastAPI
from openai import AsyncOpenAI


@tool(approval_mode="always_require")
def delete_file(path: str) -> str:
    """Delete a file."""
    return f"Pretended to delete {path}."


client = OpenAIChatCompletionClient(
    model=os.environ.get("MODEL", "gpt-4o-mini"),
    async_client=AsyncOpenAI(max_retries=0),
)
agent = Agent(client=client, name="assistant", tools=[delete_file])

app = FastAPI()
# With single_user, any caller can answer any approval. To serve several users, pass
# authorization_scope_resolver instead.
add_agent_framework_fastapi_endpoint(app, agent, "/", single_user=True)
