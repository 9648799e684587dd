"""What a client makes of a retired `binary` part."""

from typing import Any


def as_media(part: Any) -> dict[str, Any] | None:
    if type(part) is not dict or part.get("type") != "binary":
        return None
    mime_type, origin = part.get("mimeType"), "data" if part.get("data") else "url"
    if type(mime_type) is not str or not part.get(origin):
        return None
    is_media = mime_type.startswith(("image/", "audio/", "video/"))
    return {
        "type": mime_type.partition("/")[0] if is_media else "document",
        "source": {"type": origin, "value": part[origin], "mimeType": mime_type},
    } | ({"metadata": {"filename": part["filename"]}} if part.get("filename") else {})
