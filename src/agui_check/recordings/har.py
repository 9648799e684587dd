"""The HAR format, as far as we read and write it."""

from typing import Literal

from msgspec import Struct, field

from agui_check.exchange.exchange import ProbeNotes

FORMAT_VERSION = 1


class Header(Struct):
    name: str
    value: str


class Body(Struct, rename="camel", omit_defaults=True):
    text: str | None = None
    encoding: str | None = None
    mime_type: str | None = None
    size: int | None = None


class Request(Struct, rename="camel"):
    method: str
    url: str
    headers: list[Header] = []
    post_data: Body | None = None


class Response(Struct):
    status: int = 0
    headers: list[Header] = []
    content: Body | None = None
    chromium_error: str | None = field(default=None, name="_error")
    playwright_error: str | None = field(default=None, name="_failureText")


class Ours(Struct, omit_defaults=True):
    """What HAR has no place for."""

    version: int
    ending: Literal["closed", "reset", "timeout", "left"] = "closed"
    probe: ProbeNotes | None = None


class EventSourceMessage(Struct):
    data: str | None = None  # a sanitized export leaves it out


class Entry(Struct):
    request: Request
    response: Response
    started: object = field(default=None, name="startedDateTime")
    time: object = None  # in milliseconds
    messages: list[EventSourceMessage] | None = field(default=None, name="_eventSourceMessages")
    ours: Ours | None = field(default=None, name="_aguiCheck")
