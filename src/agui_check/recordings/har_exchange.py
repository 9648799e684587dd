"""An entry of a HAR file as the exchange that it was, undoing what browsers do to a body."""

import re
from base64 import b64decode
from contextlib import suppress

from agui_check.base.errors import CheckError
from agui_check.protocol.response import Ending
from agui_check.recordings import har
from agui_check.recordings.saved_exchange import SavedExchange

_ASSET = re.compile(r"(?:image|font|audio|video)/|[\w-]+/(?:x-)?(?:javascript|css|wasm)")
# The page or the user's machine ended these, and not the server.
_LEFT = re.compile(r"(?i)abort(?<!connection_abort)|cancel|disconnected|network_changed|suspended")
# Browsers' windows-1252 also maps the five bytes that Python's leaves out, each to itself.
_WINDOWS_1252 = {
    ord(bytes([byte]).decode("cp1252", "ignore") or chr(byte)): byte for byte in range(0x80, 0xA0)
}


def is_asset(entry: har.Entry) -> bool:
    content = entry.response.content
    return not entry.request.post_data and bool(content and _ASSET.match(content.mime_type or ""))


def as_exchange(entry: har.Entry, line: int | None) -> SavedExchange:
    response = entry.response
    saved = SavedExchange(
        url=entry.request.url,
        request_headers=[(header.name, header.value) for header in entry.request.headers],
        request_body=_bytes_of(entry.request.post_data) or b"",
        status=max(response.status, 0),
        response_headers=[(header.name, header.value) for header in response.headers],
        body=_bytes_of(response.content),
        ending=_ending(entry),
        seconds=entry.time / 1000 if isinstance(entry.time, int | float) else 0.0,
        line=line,
    )
    if entry.ours:
        saved.is_agui, saved.probe = True, entry.ours.probe
    else:
        _undo_browser(saved, entry, response.content or har.Body())
    return saved


def _undo_browser(saved: SavedExchange, entry: har.Entry, content: har.Body) -> None:
    kept = [message.data for message in entry.messages or () if message.data is not None]
    if content.mime_type:
        saved.response_headers.append(("content-type", content.mime_type))
    if content.text and content.encoding != "base64":
        types = (value for name, value in saved.response_headers if name.lower() == "content-type")
        if not content.text.isascii() and "charset" not in next(types, "").lower():
            with suppress(UnicodeError):  # Chrome has read it as windows-1252
                saved.body = (
                    content.text.translate(_WINDOWS_1252).encode("latin-1").decode().encode()
                )
        if saved.body and saved.body.endswith(b"\0"):  # Firefox, past its limit of about 1 MB
            saved.body, saved.ending = saved.body.rstrip(b"\0"), None
            saved.note = (
                f"the browser kept only the first {len(saved.body):,} bytes of the response"
            )
    elif not saved.body and kept:  # all that Chrome has of a stream that was cut
        frames = ("data: " + data.replace("\n", "\ndata: ") + "\n\n" for data in kept)
        saved.body = "".join(frames).encode(errors="backslashreplace")
    elif not saved.body and (content.size or saved.ending != "closed"):
        saved.body = b"" if content.size == 0 else None


def _ending(entry: har.Entry) -> Ending | None:
    if entry.ours:
        return None if entry.ours.ending == "left" else entry.ours.ending
    error = entry.response.chromium_error or entry.response.playwright_error
    return "closed" if not error else None if _LEFT.search(error) else "reset"


def _bytes_of(body: har.Body | None) -> bytes | None:
    if body is None or body.text is None:
        return None
    if body.encoding != "base64":
        return body.text.encode(errors="backslashreplace")
    try:
        return b64decode(body.text)
    except ValueError as error:
        raise CheckError(
            f"the HAR file is damaged: a base64 body does not decode ({error})"
        ) from None
