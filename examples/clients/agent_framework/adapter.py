"""agui-check client -- python examples/clients/agent_framework/adapter.py"""

import asyncio
import json
import os
import sys

os.environ["AGENT_FRAMEWORK_USER_AGENT_DISABLED"] = "true"

from agent_framework import Agent, FunctionTool
from agent_framework.ag_ui import AGUIChatClient

ECHO = FunctionTool(
    name="agui_check_echo",
    description="Returns its arguments.",
    input_model={"type": "object"},
    func=lambda **arguments: json.dumps(arguments),
)
APPROVAL = {"status": "resolved", "payload": {"approved": True}}


async def run(agent, session, text=None, **options):
    """Prints how the run ended, and returns its interrupts."""
    options["metadata"] = {"thread_id": session.session_id}
    outcome, interrupts = "success", []
    try:
        async for update in agent.run(text, session=session, options=options, stream=True):
            properties = update.additional_properties or {}
            interrupts = properties.get("interrupts", interrupts)
            if properties.get("outcome") == {"type": "cancelled"}:
                outcome = "cancelled"
            if any(content.type == "error" for content in update.contents):
                outcome = "error"
    except Exception as error:
        print(repr(error), file=sys.stderr)
        outcome = "rejected"
    print(json.dumps({"outcome": "interrupt" if interrupts else outcome}), flush=True)
    return interrupts


async def main():
    async with AGUIChatClient(endpoint=sys.argv[-1]) as client:
        agent = Agent(client=client, tools=[ECHO])
        session = agent.create_session()
        for text in ("Hello", "Go on"):
            interrupts = await run(agent, session, text)
            while interrupts:
                resume = [{"interruptId": each["id"], **APPROVAL} for each in interrupts]
                interrupts = await run(agent, session, resume=resume)


asyncio.run(main())
