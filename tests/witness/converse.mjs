// Holds one conversation with the reference backend at the given URL, and prints what it ends with.
import { HttpAgent } from "@ag-ui/client";

const agent = new HttpAgent({ url: process.argv[2], initialState: { mine: 1 } });
const tools = [{ name: "note", description: "Show a note", parameters: {} }];

agent.addMessage({ id: "u1", role: "user", content: "use note 🙂" });
await agent.runAgent({ tools });
const toolCallId = agent.messages.at(-1).toolCalls[0].id;
agent.addMessage({ id: "t1", role: "tool", toolCallId, content: "shown" });
await agent.runAgent({ tools });
agent.addMessage({ id: "u2", role: "user", content: "ask for approval" });
await agent.runAgent({ tools });
const resume = agent.pendingInterrupts.map(({ id }) => ({ interruptId: id, status: "resolved" }));
await agent.runAgent({ tools, resume });

console.log(JSON.stringify({ messages: agent.messages.map(({ id, ...rest }) => rest), state: agent.state }));
