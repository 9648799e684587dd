"""A stream that tries to break out of every report format."""

from agui_check.rules.examples import event, text, tool
from support.streams import in_run

HOSTILE = [
    "</script><img src=x onerror=pwned=1>",
    "]]><a>&amp;",
    "[x](javascript:pwned=1) | **b**",
    '" onfocus="pwned=1" autofocus="',
    "\x1b[31m\x00\x9b\r\u202e\u2028",
    "\ud83d",
    "\n::error::forged ##[error]%0A",
]


def hostile_stream():
    steps = []
    for sample in HOSTILE:
        steps += [
            event("STEP_STARTED", stepName=sample, subagentRunId=sample),
            text("START", sample),
            text("CONTENT", sample, delta=sample),
            tool("START", sample, toolCallName=sample),
            event("STATE_SNAPSHOT", snapshot={sample: sample}, **{sample: 1}),
            event("RAW", event={"type": "RUN_ERROR", "x": sample}),
            event("CUSTOM", name=sample, value=sample),
            event(sample),
        ]
    raw = b"data: \x1b[2J\x00\xff <img src=x>\n\n"
    return in_run(*steps, raw) + in_run(end=event("RUN_ERROR", message="".join(HOSTILE)))
