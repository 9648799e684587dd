"""An AG-UI backend built with a CrewAI flow."""

import json
from uuid import uuid4

from ag_ui_crewai import CopilotKitState, add_crewai_flow_fastapi_endpoint, copilotkit_stream
from ag_ui_crewai.sdk import copilotkit_emit_tool_result
from crewai.flow.flow import Flow, start
from fastapi import FastAPI
from litellm import acompletion

GET_WEATHER = {
    "name": "get_weather",
    "description": "Get the weather in a city.",
    "parameters": {
        "type": "object",
        "properties": {"city": {"type": "string"}},
        "required": ["city"],
    },
}


class Assistant(Flow[CopilotKitState]):
    @start()
    async def chat(self):
        """Ask the model until it is done, or a call waits for the frontend."""
        messages = self.state.messages
        tools = [{"type": "function", "function": GET_WEATHER}, *self.state.copilotkit.actions]
        while True:
            stream = await acompletion("openai/gpt-4o", list(messages), tools=tools, stream=True)
            reply = (await copilotkit_stream(stream)).choices[0].message
            messages.append(reply)
            calls = reply.tool_calls or []
            ours = [call for call in calls if call.function.name == GET_WEATHER["name"]]
            for call in ours:
                result = f"It is sunny in {json.loads(call.function.arguments)['city']}."
                id_ = str(uuid4())
                messages.append(
                    {"id": id_, "role": "tool", "tool_call_id": call.id, "content": result}
                )
                await copilotkit_emit_tool_result(call.id, result, message_id=id_)
            if not calls or ours != calls:
                return


app = FastAPI()
add_crewai_flow_fastapi_endpoint(app, Assistant(), "/")
