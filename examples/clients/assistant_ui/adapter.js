// agui-check client -- node examples/clients/assistant_ui/adapter.js
import { HttpAgent } from "@ag-ui/client";
import { AssistantRuntimeProvider, useAssistantTool } from "@assistant-ui/core/react";
import * as agUi from "@assistant-ui/react-ag-ui";
import { createElement } from "react";
import { create } from "react-test-renderer";

const agent = new HttpAgent({ url: process.argv.at(-1) });
const echo = {
  toolName: "agui_check_echo",
  description: "Returns its arguments.",
  parameters: { type: "object" },
  execute: async (args) => args,
};
let runtime, interrupts, submit, failed;

function App() {
  runtime = agUi.useAgUiRuntime({ agent, onError: () => (failed = true) });
  return createElement(AssistantRuntimeProvider, { runtime }, createElement(Chat));
}
function Chat() {
  useAssistantTool(echo);
  interrupts = agUi.useAgUiInterrupts();
  submit = agUi.useAgUiSubmitInterruptResponses();
}

// The runtime runs tools and goes on by itself. Node.js tells us when nothing is left to do.
const idle = () => new Promise((resolve) => process.once("beforeExit", () => setImmediate(resolve)));

async function report() {
  await idle();
  const { reason } = runtime.thread.getState().messages.at(-1).status ?? {};
  const outcome = ["interrupt", "cancelled", "error"].includes(reason) ? reason : "success";
  console.log(JSON.stringify({ outcome: failed ? "error" : outcome }));
  failed = false;
}

create(createElement(App));
await idle();
for (const text of ["Hello", "Go on"]) {
  runtime.thread.append(text);
  await report();
  while (interrupts.length) {
    const answer = { status: "resolved", payload: { approved: true } };
    await submit(interrupts.map(({ id }) => ({ interruptId: id, ...answer })));
    await report();
  }
}
