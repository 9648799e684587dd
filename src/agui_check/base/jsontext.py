"""JSON as JavaScript reads it, and the likely cause when some text is not JSON."""

import json
import re
from typing import Any, NoReturn

import msgspec
from msgspec import Raw, Struct

Json = dict[str, Any]

_LONGEST_REPR = 100_000
_MODEL_REPR = re.compile(r"\w+=|\w+\(\w+=")
_UNFINISHED_TOKEN = re.compile(r"(?:[-+.\deE]*|tr?u?|fa?l?s?|nu?l?|\\?u[0-9a-fA-F]{0,4})\s*\Z")
_encode = msgspec.json.Encoder().encode
_faithful = json.JSONEncoder(ensure_ascii=False, separators=(",", ":"), default=msgspec.to_builtins)
_skip = msgspec.json.Decoder(Raw).decode


class NotJson(Struct):
    cause: str
    reason: str
    help: str | None = None
    meant: list[Any] = []  # the values that the producer was trying to send


def _integer(digits: str) -> float:
    # Python refuses very long integers, which JavaScript rounds.
    return int(digits) if len(digits) < 400 else float(digits)


def _refuse(constant: str) -> NoReturn:
    raise ValueError(constant)


_strict = json.JSONDecoder(parse_int=_integer, parse_constant=_refuse)
lenient = json.JSONDecoder(parse_int=_integer)


def loads(source: str | bytes | bytearray | Raw) -> Any:
    """Parse JSON, or raise ValueError."""
    try:
        return msgspec.json.decode(source)
    except (msgspec.DecodeError, UnicodeError):
        # msgspec refuses lone surrogates and huge numbers, which are legal.
        text = source if isinstance(source, str) else bytes(source).decode(errors="replace")
        return _strict.decode(text)


def is_json(source: str | bytes) -> bool:
    try:
        _skip(source)
    except (msgspec.DecodeError, UnicodeError):
        try:
            loads(source)
        except ValueError:
            return False
    return True


def dumps(value: Any) -> bytes:
    """Compact JSON that keeps what a serializer would really send: NaN and lone surrogates."""
    try:
        encoded = _encode(value)
        if encoded.find(b"null") < 0:  # which is also how msgspec writes NaN
            return encoded
    except (UnicodeError, OverflowError):
        pass
    return _faithful.encode(value).encode(errors="backslashreplace")


def diagnose(text: str) -> NotJson:
    """Why `text`, which `loads` refused, is not JSON."""
    text = text.strip(" \t\r\n")
    if not text:
        return NotJson("empty", "it is empty", 'send keepalives as comments: ": keepalive"')
    if text == "[DONE]":
        reason = "it is the [DONE] marker of chat-completion streams"
        return NotJson("done", reason, "remove the marker: the terminal event ends a run")
    try:
        values = _values_in(text)
    except json.JSONDecodeError as error:
        return _python_repr(text) or _syntax_error(text, error)
    if len(values) == 1:
        fix = "replace it with null or a string; json.dumps(allow_nan=False) finds it"
        return NotJson("nan", "it holds NaN or Infinity, which JSON lacks", fix, values)
    if values[0] == values[1]:
        return NotJson("twice", "the same JSON is sent twice", "send it once", values[:1])
    return NotJson("several", f"it is {len(values)} JSON values in a row", None, values)


def _values_in(text: str) -> list[Any]:
    values, position = [], 0
    while position < len(text):
        value, position = lenient.raw_decode(text, position)
        values.append(value)
        while text.startswith((" ", "\t", "\r", "\n"), position):
            position += 1
    return values


def _syntax_error(text: str, error: json.JSONDecodeError) -> NotJson:
    if error.msg.startswith("Unterminated") or _UNFINISHED_TOKEN.match(text, error.pos):
        return NotJson("cut-off", "it is cut off")
    problem = error.msg.removesuffix(" at").lower()
    return NotJson("syntax", f"{problem} at character {error.pos + 1}")


def _python_repr(text: str) -> NotJson | None:
    import ast
    import warnings

    found = NotJson(
        "repr", "it is a Python repr", "use json.dumps() or model_dump_json(), not str()"
    )
    if _MODEL_REPR.match(text):
        return found
    if len(text) > _LONGEST_REPR or not text.startswith(("{", "[")):
        return None
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            found.meant = [json.loads(json.dumps(ast.literal_eval(text)))]
    except (ValueError, TypeError, SyntaxError, MemoryError, RecursionError):
        return found if re.match(r"\{'\w+':.*\}\Z", text) else None
    # A trailing comma makes valid Python too, but no repr has one.
    return found if re.search("'|None|True|False", text) else None
