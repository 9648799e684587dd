// An AG-UI backend built with Mastra: node app.js [PORT]
import { RunAgentInputSchema } from "@ag-ui/core/schemas";
import { MastraAgent } from "@ag-ui/mastra";
import { serve } from "@hono/node-server";
import { Mastra } from "@mastra/core";
import { Agent } from "@mastra/core/agent";
import { InMemoryStore } from "@mastra/core/storage";
import { createTool } from "@mastra/core/tools";
import { Memory } from "@mastra/memory";
import { Hono } from "hono";
import { streamSSE } from "hono/streaming";
import { z } from "zod";

const tools = {
  get_weather: createTool({
    id: "get_weather",
    description: "Get the weather in a city.",
    inputSchema: z.object({ city: z.string() }),
    execute: async ({ city }) => `It is sunny in ${city}.`,
  }),
  delete_file: createTool({
    id: "delete_file",
    description: "Delete a file.",
    inputSchema: z.object({ path: z.string() }),
    requireApproval: true,
    execute: async ({ path }) => `Pretended to delete ${path}.`,
  }),
};
const assistant = new Agent({
  id: "assistant",
  name: "assistant",
  instructions: "You are a helpful assistant.",
  model: "openai/gpt-5.4",
  memory: new Memory(),
  tools,
});
const mastra = new Mastra({ agents: { assistant }, storage: new InMemoryStore() });

// The adapter has no HTTP endpoint of its own, so this one relays its events unchanged.
const app = new Hono().post("/", async (c) => {
  const input = RunAgentInputSchema.safeParse(await c.req.json().catch(() => null));
  if (!input.success) return c.text(input.error.message, 400);
  // Mastra shares state among the threads of a resource, such as a user. This app has no users.
  const resourceId = input.data.threadId;
  const agent = new MastraAgent({ agent: mastra.getAgent("assistant"), resourceId });
  return streamSSE(c, async (stream) => {
    const send = (event) => stream.writeSSE({ data: JSON.stringify(event) });
    let sent;
    await agent
      .run(input.data)
      .forEach((event) => (sent = send(event)))
      .catch(console.error);
    await sent;
  });
});

serve({ fetch: app.fetch, hostname: "127.0.0.1", port: Number(process.argv[2] ?? 8000) });
