"""An AG-UI backend built with LlamaIndex. It answers at /run."""

from fastapi import FastAPI
from llama_index.llms.openai import OpenAI
from llama_index.protocols.ag_ui.router import get_ag_ui_workflow_router


def get_weather(city: str) -> str:
    """Get the weather in a city."""
    return f"It is sunny in {city}."


app = FastAPI()
app.include_router(
    get_ag_ui_workflow_router(llm=OpenAI(model="gpt-4.1"), backend_tools=[get_weather])
)
