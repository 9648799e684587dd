// agui-check client -- node examples/clients/tanstack/adapter.js
import { toolDefinition } from "@tanstack/ai";
import { ChatClient, fetchServerSentEvents } from "@tanstack/ai-client";

const echo = toolDefinition({
  name: "agui_check_echo",
  description: "Returns its arguments.",
  inputSchema: { type: "object" },
});
let finished;
const client = new ChatClient({
  threadId: crypto.randomUUID(),
  connection: fetchServerSentEvents(process.argv.at(-1)),
  tools: [echo.client((args) => args)],
  // The client's own status has no value for a cancelled run, so an app reads the event.
  onChunk(chunk) {
    if (chunk.type === "RUN_FINISHED") finished = chunk.outcome?.type;
  },
  onLoadingChange(loading) {
    if (loading) finished = undefined;
    else console.log(JSON.stringify({ outcome: outcome() }));
  },
});

function outcome() {
  if (client.getError()) return "error";
  if (client.getInterrupts().length) return "interrupt";
  return finished === "cancelled" ? "cancelled" : "success";
}

for (const text of ["Hello", "Go on"]) {
  await client.sendMessage(text);
  // `resolveInterrupts` takes only the interrupts of a TanStack backend.
  while (outcome() === "interrupt") {
    const answer = { status: "resolved", payload: { approved: true } };
    const resume = client.getInterrupts().map(({ interruptId }) => ({ interruptId, ...answer }));
    if (!(await client.resumeInterruptsUnsafe(resume))) break;
  }
}
