// What a page does, without the page: node frontend.js RUNTIME_URL
// It loads, chats, runs a frontend tool, stops a run, reloads and chats again, and prints the
// conversation as it was before the reload, after it, and at the end.
import { randomUUID } from "node:crypto";
import { CopilotKitCore } from "@copilotkit/core";

globalThis.window = globalThis; // the core asks for `info` only in a browser

const threadId = randomUUID();
const showNote = { name: "show_note", description: "Show a note.", handler: async () => "Shown." };

async function load() {
  const core = new CopilotKitCore({ runtimeUrl: process.argv[2], tools: [showNote] });
  core.subscribe({
    onError: ({ error }) => {
      console.error(error);
      process.exit(1);
    },
  });
  await new Promise((onAgentsChanged) => core.subscribe({ onAgentsChanged }));
  const agent = core.getAgent("default");
  agent.threadId = threadId;
  await core.connectAgent({ agent });
  return { core, agent };
}

async function say({ core, agent }, content) {
  agent.addMessage({ id: randomUUID(), role: "user", content });
  await core.runAgent({ agent });
}

const shown = ({ agent }) => agent.messages.map(({ role, content }) => [role, content ?? ""]);

const page = await load();
await say(page, "Hello!");
await say(page, "Show a note.");
const stopping = page.agent.subscribe({
  onTextMessageContentEvent() {
    stopping.unsubscribe();
    page.core.stopAgent({ agent: page.agent });
  },
});
await say(page, "Count to a hundred.");

const reloaded = await load();
const [before, after] = [shown(page), shown(reloaded)];
await say(reloaded, "Thank you.");
console.log(JSON.stringify({ before, after, end: shown(reloaded) }));
