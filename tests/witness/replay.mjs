// Runs streams through the official client. One JSON job in on each line, one answer out.
import { createInterface } from "node:readline";
import { HttpAgent } from "@ag-ui/client";
import { EventEncoder } from "@ag-ui/encoder";

const PIECE = 65536;

function respond(job) {
  const bytes = Buffer.from(job.body, "base64");
  let sent = 0;
  const body = new ReadableStream({
    pull(controller) {
      if (sent < bytes.length) controller.enqueue(bytes.subarray(sent, (sent += PIECE)));
      else if (job.reset) controller.error(new TypeError("terminated"));
      else controller.close();
    },
  });
  return new Response(body, { headers: { "content-type": job.contentType } });
}

async function replay(job) {
  const warnings = [];
  console.warn = (text) => warnings.push(String(text));
  console.error = () => {};
  const agent = new HttpAgent({
    url: "http://127.0.0.1/unused",
    threadId: job.request?.threadId,
    initialMessages: job.request?.messages,
    initialState: job.request?.state,
    fetch: async () => respond(job),
  });
  let error = null;
  let outcome = null;
  agent.subscribe({
    onRunFinishedEvent: (run) => void (outcome = run.outcome),
    onRunErrorEvent: () => void (outcome = "error"),
    onRunStartedEvent: () => void (outcome = null),
  });
  try {
    await agent.runAgent({ runId: job.request?.runId, tools: job.request?.tools });
  } catch (thrown) {
    error = String(thrown.message ?? thrown);
  }
  // A broken stream can leave the client with a circular state, so results are opt-in.
  if (!job.results || error) return { error, warnings };
  const { messages, state, pendingInterrupts: interrupts } = agent;
  const history = agent.prepareRunAgentInput().messages;
  return { error, warnings, held: { messages, state, interrupts, history, outcome } };
}

function encode(events) {
  const encoder = new EventEncoder({ accept: "application/vnd.ag-ui.event+proto" });
  return Buffer.concat(events.map((event) => encoder.encodeBinary(event))).toString("base64");
}

for await (const line of createInterface({ input: process.stdin })) {
  const job = JSON.parse(line);
  process.stdout.write(JSON.stringify(job.encode ? encode(job.encode) : await replay(job)) + "\n");
}
