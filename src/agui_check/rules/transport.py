"""AGUI5xx, the part about the wire: framing, encoding and the HTTP response."""

from agui_check.rules.examples import HELLO, SSE, event, finished, message, run, started, stream
from agui_check.rules.rule import ABORTS, Client, Rule, silent

_RESPONSE = "basic/transports/http-sse#response"
_PROTOBUF = "application/vnd.ag-ui.event+proto"
_CUSTOM = '{"type":"CUSTOM","name":"app.note","value":"%s"}'
_LIVE = run(content_type=SSE)
_START, _CONTENT, _END = message()
# RUN_ERROR with the message "down", behind its four-byte length.
_FRAME = b"\x00\x00\x00\x0cr\n\n\x02\x08\r\x1a\x04down"

MALFORMED_SSE = Rule(
    "AGUI501",
    "Malformed SSE framing",
    ("error", "error"),
    _RESPONSE,
    ABORTS,
    why="Each event is `data: `, its JSON and a blank line. JSON without the prefix is skipped; a "
    "doubled prefix, a missing blank line or a frame that is cut off does not parse.",
    fix='write each event as "data: " + JSON + "\\n\\n", and frame it in one place only',
    bad=run("data: data: " + _CUSTOM % "hi" + "\n\n"),
    good=run(": keepalive\n\n", "event: note\ndata: " + _CUSTOM % "hi" + "\n\n"),
    layer="transport",
    needs="sse",
)
CONTENT_TYPE = Rule(
    "AGUI505",
    "Unexpected Content-Type",
    ("warning", "error"),
    _RESPONSE,
    silent("it reads the body as SSE regardless, and proxies may hold the body back"),
    why="The header picks the parser, and tells proxies not to buffer. The checker reads "
    "newline-delimited JSON too, but no official client does.",
    fix="answer with Content-Type: text/event-stream",
    bad=run(content_type="application/json"),
    good=_LIVE,
    layer="transport",
    needs="headers",
)
NO_KEEPALIVE = Rule(
    "AGUI506",
    "No keepalive frame within the configured window",
    ("info", "info"),
    _RESPONSE,
    silent("a proxy on the way may close the idle connection"),
    why="Load balancers drop connections that stay quiet. `--keepalive` sets the window, 30 "
    "seconds by default.",
    fix='send a comment line such as ": keepalive" while the agent works',
    bad=run(45.0, content_type=SSE),
    good=run(25.0, ": keepalive\n\n", 20.0, content_type=SSE),
    layer="transport",
    needs="timing",
)
BUFFERED = Rule(
    "AGUI507",
    "Response appears buffered rather than incrementally flushed",
    ("info", "info"),
    _RESPONSE,
    silent("the user waits, then sees the whole answer at once"),
    why="All events came in one burst, after a wait or with a Content-Length. Something collected "
    "them first: the handler, compression middleware or a proxy.",
    fix="flush each event, and turn off compression and proxy buffering for this route",
    bad=stream(3.0, *HELLO.steps, content_type=SSE),
    good=run(_START, 1.5, _CONTENT, 1.5, _END, content_type=SSE),
    layer="transport",
    needs="timing",
)
ENDED_EARLY = Rule(
    "AGUI508",
    "Stream ended without a terminal event",
    ("error", "error"),
    "basic/transports#truncation",
    silent("the run gets no outcome"),
    why="It stands beside AGUI003 and says how the connection ended: closed, reset or timed out.",
    fix="look in the backend's log for an exception, and report failures with RUN_ERROR",
    bad=stream(started(), content_type=SSE),
    good=_LIVE,
    layer="transport",
    needs="ending",
)
CARRIAGE_RETURNS = Rule(
    "AGUI512",
    "SSE lines end in CR or CRLF",
    ("error", "error"),
    _RESPONSE,
    ABORTS,
    why="SSE allows these endings, but AG-UI requires LF and the client splits on nothing else. "
    "In a file or on stdin an editor or shell may have added them, so there it is a warning. It "
    "is reported once a stream.",
    fix='end lines with LF; with sse-starlette, pass sep="\\n"',
    bad=run("data: " + _CUSTOM % "hi" + "\r\n\r\n"),
    good=run(),
    layer="transport",
    needs="sse",
)
INVALID_UNICODE = Rule(
    "AGUI513",
    "Text is not valid Unicode",
    ("warning", "warning"),
    _RESPONSE,
    silent("the user sees replacement characters"),
    why="The body is UTF-8, and half of a surrogate pair is no character. A pair that is split "
    "over two deltas is legal.",
    fix="encode the body as UTF-8, and do not cut text inside a character",
    bad=run(b"data: " + _CUSTOM.encode() % b"caf\xe9" + b"\n\n"),
    good=run(_START, _CONTENT | {"delta": "\ud83d"}, _CONTENT | {"delta": "\ude42"}, _END),
    layer="transport",
)
MALFORMED_PROTOBUF = Rule(
    "AGUI514",
    "Malformed protobuf frame",
    ("error", "error"),
    "basic/transports/http-protobuf#framing",
    ABORTS,
    why="A frame is a four-byte big-endian length, then one Event message of that size. A body "
    "that ends inside a frame is truncation instead.",
    fix="write each event with an SDK's protobuf encoder, behind its length",
    bad=stream(b"\x00\x00\x00\x02\xff\xff", _FRAME, content_type=_PROTOBUF),
    good=stream(_FRAME, content_type=_PROTOBUF),
    layer="transport",
    needs="protobuf",
)
STAYS_OPEN = Rule(
    "AGUI515",
    "Response stays open after the last run",
    ("warning", "warning"),
    _RESPONSE,
    silent("runAgent() does not return until the body ends"),
    why="The body was still open two seconds after the last terminal event.",
    fix="end the response after the terminal event, and do clean-up in the background",
    bad=stream(started(), finished(), 10.0, content_type=SSE),
    good=_LIVE,
    layer="transport",
    needs="timing",
)
TOO_LARGE = Rule(
    "AGUI516",
    "Event is larger than the official client can buffer",
    ("error", "error"),
    _RESPONSE,
    ABORTS,
    why="The client gives up on a frame of more than 10,485,760 characters, or bytes in protobuf.",
    fix="send large content by URL, or in several deltas",
    bad=run(
        event("CUSTOM", name="app.file", value="..."),
        repeat=4_000_000,
        note="The value stands for 12 million characters.",
    ),
    good=run(event("CUSTOM", name="app.file", value="https://example.com/report.pdf")),
    layer="transport",
)
CUT_AFTER_TERMINAL = Rule(
    "AGUI517",
    "Connection is cut after the terminal event",
    ("error", "error"),
    "basic/transports#the-binding-contract",
    Client("aborts", "aborts with a network error instead of the run's own ending"),
    why="The body has to end cleanly. Raising the exception again after RUN_ERROR makes the "
    "server drop the connection.",
    fix="log the exception and return after RUN_ERROR; do not raise it again",
    bad=run(content_type=SSE, ending="reset"),
    good=_LIVE,
    layer="transport",
    needs="ending",
)
