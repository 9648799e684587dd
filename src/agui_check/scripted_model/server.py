"""An endpoint that speaks the providers' APIs, and says what it is told to."""

import asyncio
import json
import re
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from copy import copy

from msgspec import Struct
from msgspec.structs import replace

from agui_check.base.jsontext import Json
from agui_check.net.asgi import Message, Receive, Send, read_body, respond
from agui_check.net.server import serve
from agui_check.scripted_model.arguments import value_for
from agui_check.scripted_model.dialects.anthropic import AnthropicMessages
from agui_check.scripted_model.dialects.bedrock import BedrockConverse
from agui_check.scripted_model.dialects.chat import ChatCompletions
from agui_check.scripted_model.dialects.dialect import Dialect, Request, as_bytes
from agui_check.scripted_model.dialects.gemini import Gemini
from agui_check.scripted_model.dialects.responses import Responses
from agui_check.scripted_model.environment import environment_for
from agui_check.scripted_model.prompt import Prompt
from agui_check.scripted_model.replies import Reply, Usage
from agui_check.scripted_model.side_requests import side_answer

DEFAULT_REPLY = Reply("Hello from the scripted model.")
DIALECTS = ChatCompletions, Responses, AnthropicMessages, Gemini, BedrockConverse

# A function may return None, for "not yet".
Scripted = Reply | str | Callable[[Prompt], Reply | str | None]

# A connection that a backend kept would tie its HTTP client to one test's event loop.
_CLOSE = b"connection", b"close"
_JSON = [(b"content-type", b"application/json"), _CLOSE]
_INSIDE_A_CHARACTER = re.compile(rb"(?<=[\xc0-\xff])")
_SETTLE_SECONDS = 0.002


class ModelCall(Struct):
    request: Json
    prompt: Prompt
    reply: Reply  # the very object that the script gave
    said: Reply  # as much of it as the API could express
    usage: Usage | None  # if it was reported


class ScriptedModel:
    """Replies are given in order; after them, and by default, it says `fallback`."""

    def __init__(self) -> None:
        self.url = ""  # the base URL, ending in /v1
        self._dialects: list[Dialect] = [dialect() for dialect in DIALECTS]
        self._branches: dict[ScriptedModel, Callable[[Prompt], bool]] = {}
        self.reset()

    def reset(self) -> None:
        """Forget every script, played or not."""
        self._replies: deque[Scripted] = deque()
        self._replaced: list[Scripted] = []
        self.script()

    def script(self, *replies: Scripted, fallback: Scripted = DEFAULT_REPLY) -> None:
        """Set what the next calls get, and forget the calls so far."""
        self.calls: list[ModelCall] = []
        self.side_calls: list[ModelCall] = []  # for structured output, which the script lacked
        self._replaced += self._replies
        self._replies = deque(Reply(r) if isinstance(r, str) else r for r in replies)
        self._fallback = fallback

    @contextmanager
    def branch(self, claims: Callable[[Prompt], bool]) -> Iterator["ScriptedModel"]:
        """The script and the record so far go on there, for the prompts that it claims."""
        branch = copy(self)
        self._branches[branch] = claims
        try:
            yield branch
        finally:
            del self._branches[branch]

    @property
    def unplayed(self) -> list[Scripted]:
        return [*self._replaced, *self._replies]

    @property
    def environment(self) -> dict[str, str]:
        return environment_for(self.url.removesuffix("/v1"))

    async def __call__(self, scope: Message, receive: Receive, send: Send) -> None:
        path = scope["path"].rstrip("/")
        dialect = next((d for d in self._dialects if re.search(f"{d.path}$", path)), None)
        if answer := side_answer(path):
            await respond(send, 200, _JSON, as_bytes(answer))
        elif dialect is None:
            await _refuse(send, Dialect(), 404, f"the scripted model does not serve {path}")
        else:
            try:
                request = Request(json.loads(await read_body(receive)), path)
                prompt, usage = dialect.read(request), dialect.usage(request)
                prompt.require_usable()
            except (ValueError, TypeError, AttributeError, LookupError, RecursionError):
                await _refuse(send, dialect, 400, f"the body is not a {dialect.name} request")
            else:
                branches = [*self._branches.items()]  # another thread adds to them
                model = next((branch for branch, claims in branches if claims(prompt)), self)
                call = model._take_turn(dialect, request, prompt, usage)
                await _answer(send, dialect, request, call)

    def _take_turn(
        self, dialect: Dialect, request: Request, prompt: Prompt, usage: Usage | None
    ) -> ModelCall:
        due = _reply_to(prompt, self._replies[0]) if self._replies else None
        reply = due or _reply_to(prompt, self._fallback) or DEFAULT_REPLY
        log = self.calls
        if prompt.output_schema is not None and not reply.calls and not _is_json(reply.text):
            value = value_for({"type": "object"} | prompt.output_schema)
            reply, log = Reply(json.dumps(value)), self.side_calls
        elif due:
            self._replies.popleft()
        # Only a stream has an order of arrival.
        plain = replace(reply, interleaved=False, calls_first=False)
        said = dialect.express(reply if dialect.streams(request) else plain, request)
        usage = None if reply.error_status or reply.failure == "drop" else usage
        log.append(call := ModelCall(request.body, prompt, reply, said, usage))
        return call


def _reply_to(prompt: Prompt, scripted: Scripted) -> Reply | None:
    given = scripted(prompt) if callable(scripted) else scripted
    reply = Reply(given) if isinstance(given, str) else given
    # Like a real model, it cannot call a tool that it was not offered.
    offered = [tool.name for tool in prompt.tools]
    return reply if reply and all(call.name in offered for call in reply.calls) else None


def _is_json(text: str) -> bool:
    return text.lstrip().startswith(("{", "["))


async def _refuse(send: Send, dialect: Dialect, status: int, message: str) -> None:
    # SDKs would otherwise try again, and the backend's error path would go untested.
    # Those that insist are told not to wait.
    headers = [*_JSON, (b"x-should-retry", b"false"), (b"retry-after-ms", b"1")]
    await respond(send, status, headers, as_bytes(dialect.error(status, message)))


async def _answer(send: Send, dialect: Dialect, request: Request, call: ModelCall) -> None:
    said = call.said
    if said.error_status:
        await _refuse(send, dialect, said.error_status, "the scripted model fails on purpose")
        return
    if dialect.streams(request):
        headers = [(b"content-type", dialect.media_type.encode()), _CLOSE]
        pieces = [*dialect.stream(said, request)]
    else:
        whole = as_bytes(dialect.whole(said, request))
        headers, pieces = _JSON, [whole[:-2] if said.failure == "drop" else whole]
    if said.failure == "drop":  # Node.js would take the drop for the close that was announced
        headers = [header for header in headers if header != _CLOSE]
    await send({"type": "http.response.start", "status": 200, "headers": headers})
    for piece in pieces:
        # Writes end inside each multi-byte character, as packets may.
        for number, part in enumerate(_INSIDE_A_CHARACTER.split(piece)):
            await asyncio.sleep(_SETTLE_SECONDS if number else said.pause)
            await send({"type": "http.response.body", "body": part, "more_body": True})
    if said.failure == "drop":
        await asyncio.sleep(25 * _SETTLE_SECONDS)  # so that what was sent is read first
    else:
        await send({"type": "http.response.body", "body": b""})


@contextmanager
def serve_model(port: int = 0) -> Iterator[ScriptedModel]:
    model = ScriptedModel()
    with serve(model, port) as url:
        model.url = f"{url}/v1"
        yield model
