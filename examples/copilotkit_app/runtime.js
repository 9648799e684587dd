// A CopilotKit runtime: node runtime.js [PORT] [single-route]
// `default` is its built-in agent. With AGENT_URL, `remote` is the AG-UI backend there.
import { createServer } from "node:http";
import { HttpAgent } from "@ag-ui/client";
import { BuiltInAgent, CopilotRuntime } from "@copilotkit/runtime/v2";
import { createCopilotNodeListener } from "@copilotkit/runtime/v2/node";

const [port = 8000, mode = "multi-route"] = process.argv.slice(2);
const basePath = "/api/copilotkit";
const { MODEL = "gpt-4o-mini", AGENT_URL } = process.env;
const agents = { default: new BuiltInAgent({ model: `openai/${MODEL}` }) };
if (AGENT_URL) agents.remote = new HttpAgent({ url: AGENT_URL });
const runtime = new CopilotRuntime({ agents });

const server = createServer(createCopilotNodeListener({ runtime, basePath, mode }));
server.listen(Number(port), "127.0.0.1", () => {
  console.log(`http://127.0.0.1:${server.address().port}${basePath}`);
});
