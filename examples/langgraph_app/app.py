"""An AG-UI backend built with LangGraph."""

from typing import Any

from ag_ui_langgraph import LangGraphAgent, add_langgraph_fastapi_endpoint
from fastapi import FastAPI
from langchain_anthropic import ChatAnthropic
from langchain_core.messages import AIMessage
from langchain_core.tools import tool
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.graph import END, START, MessagesState, StateGraph
from langgraph.prebuilt import ToolNode
from langgraph.types import Send, interrupt

model = ChatAnthropic(model="claude-sonnet-4-6")


class State(MessagesState):
    tools: list[dict[str, Any]]  # The adapter puts the request's frontend tools here.


@tool
def get_weather(city: str) -> str:
    """Get the weather in a city."""
    return f"It is sunny in {city}."


@tool
def delete_file(path: str) -> str:
    """Delete a file."""
    answer = interrupt({"reason": "confirmation", "message": f"Delete {path}?"})
    approved = isinstance(answer, dict) and answer.get("approved") is True
    return f"Pretended to delete {path}." if approved else "The user did not approve."


TOOLS = {each.name: each for each in (get_weather, delete_file)}


async def chat(state: State) -> dict[str, Any]:
    tools = [*TOOLS.values(), *state.get("tools", [])]
    reply = await model.bind_tools(tools).ainvoke(state["messages"])
    return {"messages": [reply]}


def after_chat(state: State) -> list[Send]:
    """Run the backend's calls and leave the others to the frontend."""
    calls = state["messages"][-1].tool_calls
    return [Send("tools", [call]) for call in calls if call["name"] in TOOLS]


def after_tools(state: State) -> str:
    """Go back to the model, unless a call still waits for the frontend."""
    reply = next(m for m in reversed(state["messages"]) if isinstance(m, AIMessage))
    return "chat" if all(call["name"] in TOOLS for call in reply.tool_calls) else END


builder = StateGraph(State)
builder.add_node("chat", chat)
builder.add_node("tools", ToolNode([*TOOLS.values()]))
builder.add_edge(START, "chat")
builder.add_conditional_edges("chat", after_chat, ["tools"])
builder.add_conditional_edges("tools", after_tools, ["chat", END])
graph = builder.compile(checkpointer=InMemorySaver())

app = FastAPI()
agent = LangGraphAgent(name="assistant", graph=graph, emit_interrupt_outcome=True)
add_langgraph_fastapi_endpoint(app, agent, "/")
