// A CopilotKit runtime: node runtime.js [PORT] [single-route]
// `default` is its built-in agent. With AGENT_URL, `remote` is the AG-UI backend there.
import { createServer } from "node:http";
import { HttpAgent } from "@ag-ui/client";
import { BuiltInAgent, CopilotRuntime, defineTool } from "@copilotkit/runtime/v2";
import { createCopilotNodeListener } from "@copilotkit/runtime/v2/node";
import { z } from "zod";

const tools = [
  defineTool({
    name: "get_weather",
    description: "Get the weather in a city.",
    parameters: z.object({ city: z.string() }),
    execute: async ({ city }) => `It is sunny in ${city}.`,
  }),
  defineTool({
    name: "delete_file",
    description: "Delete a file.",
    parameters: z.object({ path: z.string() }),
    interrupt: true,
  }),
];

const [port = 8000, mode = "multi-route"] = process.argv.slice(2);
const basePath = "/api/copilotkit";
const { AGENT_URL } = process.env;
const agents = { default: new BuiltInAgent({ model: "openai/gpt-5.4", tools, maxSteps: 5 }) };
if (AGENT_URL) agents.remote = new HttpAgent({ url: AGENT_URL });
const runtime = new CopilotRuntime({ agents });

const server = createServer(createCopilotNodeListener({ runtime, basePath, mode }));
server.listen(Number(port), "127.0.0.1", () => {
  console.log(`http://127.0.0.1:${server.address().port}${basePath}`);
});
