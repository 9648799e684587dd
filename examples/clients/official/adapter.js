// agui-check client -- node examples/clients/official/adapter.js
import { HttpAgent } from "@ag-ui/client";

// The client reads protobuf, but asks for it only when told to.
const accept = "text/event-stream, application/vnd.ag-ui.event+proto";
const agent = new HttpAgent({
  url: process.argv.at(-1),
  fetch: (url, init) => fetch(url, { ...init, headers: { ...init.headers, Accept: accept } }),
});
const tools = [{ name: "agui_check_echo", description: "Returns its arguments." }];

async function run(resume) {
  let end = { outcome: "error" }; // runAgent also resolves when a run fails or is cut short
  const subscriber = {
    onRunFinishedEvent: (finished) => void (end = finished),
    onRunErrorEvent: () => void (end = { outcome: "error" }),
  };
  await agent.runAgent({ tools, resume }, subscriber).catch(() => (end = { outcome: "rejected" }));
  console.log(JSON.stringify({ outcome: end.outcome }));
  const calls = agent.messages
    .flatMap((message) => message.toolCalls ?? [])
    .filter((call) => call.function.name === tools[0].name && end.pendingToolCallIds?.includes(call.id));
  for (const { id, function: { arguments: content } } of calls)
    agent.addMessage({ id: crypto.randomUUID(), role: "tool", toolCallId: id, content });
  const answers = end.interrupts?.map(({ id }) => ({ interruptId: id, status: "resolved", payload: { approved: true } }));
  if (calls.length || answers) await run(answers);
}

for (const content of ["Hello", "Go on"]) {
  agent.addMessage({ id: crypto.randomUUID(), role: "user", content });
  await run();
}
