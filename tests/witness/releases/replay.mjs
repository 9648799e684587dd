// Runs a stream through releases of the official client. One JSON job in on each line; out come
// each release's error, or null.
import { createRequire } from "node:module";
import { createInterface } from "node:readline";

const load = createRequire(import.meta.url);
console.warn = console.error = () => {};
// Some releases throw a second time, outside the run's promise.
process.on("uncaughtException", () => {});

async function replay(release, { body, request, contentType }) {
  globalThis.fetch = async () =>
    new Response(Buffer.from(body, "base64"), { headers: { "content-type": contentType } });
  const agent = new (load(release).HttpAgent)({
    url: "http://127.0.0.1/unused",
    threadId: request?.threadId,
    initialMessages: structuredClone(request?.messages),
    initialState: structuredClone(request?.state),
  });
  let events = 0;
  agent.subscribe({ onEvent: () => void events++ });
  try {
    await agent.runAgent({ runId: request?.runId, tools: request?.tools });
    return events ? null : "reads no event";
  } catch (thrown) {
    return String(thrown.message ?? thrown).replace(/\s+/g, " ").slice(0, 300);
  }
}

for await (const line of createInterface({ input: process.stdin })) {
  const job = JSON.parse(line);
  const errors = {};
  for (const release of job.releases) errors[release] = await replay(release, job);
  process.stdout.write(JSON.stringify(errors) + "\n");
}
