"""Letting a frontend on this machine call a mock backend, and no page from elsewhere."""

import re
from collections.abc import Collection

from agui_check.net.asgi import App, Message, Receive, Send, respond
from agui_check.net.server import LOCAL_HOST


class Cors:
    """`origins` are allowed beside those on loopback."""

    def __init__(self, app: App, origins: Collection[str] = ()) -> None:
        self._app = app
        self._origins = {origin.rstrip("/").encode() for origin in origins}

    async def __call__(self, scope: Message, receive: Receive, send: Send) -> None:
        sent = dict(scope["headers"])
        origin = sent.get(b"origin", b"")
        is_local = not origin or LOCAL_HOST.fullmatch(re.sub(rb"^https?://", b"", origin))
        # What is played may be a private conversation.
        if not (
            (is_local or origin in self._origins) and LOCAL_HOST.fullmatch(sent.get(b"host", b""))
        ):
            refusal = b"agui-check: only pages on this machine may call; --origin allows another\n"
            await respond(send, 403, [(b"content-type", b"text/plain")], refusal)
            return
        allowing = [
            (b"access-control-allow-origin", origin or b"*"),
            (b"access-control-allow-credentials", b"true"),
            (b"access-control-allow-methods", b"POST"),
            (b"access-control-allow-headers", sent.get(b"access-control-request-headers", b"*")),
            (b"vary", b"origin"),
        ]

        async def send_allowing(message: Message) -> None:
            if message["type"] == "http.response.start":
                message = {**message, "headers": [*message["headers"], *allowing]}
            await send(message)

        if scope["method"] == "OPTIONS":
            await respond(send_allowing, 204, [], b"")
        else:
            await self._app(scope, receive, send_allowing)
