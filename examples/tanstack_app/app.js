// An AG-UI backend built with TanStack AI: node app.js [PORT]
import { serve } from "@hono/node-server";
import {
  chat,
  chatParamsFromRequest,
  mergeAgentTools,
  toolDefinition,
  toServerSentEventsResponse,
} from "@tanstack/ai";
import { openaiText } from "@tanstack/ai-openai";
import { z } from "zod";

const getWeather = toolDefinition({
  name: "get_weather",
  description: "Get the weather in a city.",
  inputSchema: z.object({ city: z.string() }),
}).server(({ city }) => `It is sunny in ${city}.`);

const deleteFile = toolDefinition({
  name: "delete_file",
  description: "Delete a file.",
  inputSchema: z.object({ path: z.string() }),
  needsApproval: true,
}).server(({ path }) => `Pretended to delete ${path}.`);

async function fetch(request) {
  let params;
  try {
    params = await chatParamsFromRequest(request);
  } catch (error) {
    return error instanceof Response ? error : new Response(error.message, { status: 400 });
  }
  const { messages, threadId, runId, parentRunId, resume } = params;
  const tools = mergeAgentTools([getWeather, deleteFile], params.tools);
  const adapter = openaiText("gpt-5.4");
  return toServerSentEventsResponse(
    chat({ adapter, messages, tools, threadId, runId, parentRunId, resume }),
  );
}

serve({ fetch, hostname: "127.0.0.1", port: Number(process.argv[2] ?? 8000) });
