"""Finding what may be events in lines of any text.

It follows brackets and strings only. Whether an event is JSON is for the checker to say.
"""

import re
from collections.abc import Iterator
from contextlib import suppress
from typing import Literal

from msgspec import Struct

from agui_check.base.errors import LimitError
from agui_check.base.jsontext import is_json, lenient
from agui_check.base.limits import TOO_DEEP, WHOLE_FILE_BYTES, require_event_size
from agui_check.recordings.layout import find_type, is_event_type, without_colours
from agui_check.recordings.log_lines import unescaped, without_prefix

_CONTENT = r'[^"\\]*(?:\\.[^"\\]*)*'
_START = re.compile(
    rf"""(?P<escaped>\{{(?:\s|\\n)*\\"{_CONTENT})"""
    r"""|(?P<literal>(?:\bb'(?=data:|\{")|'(?=data:.{0,9}\{"))[^'\\]*(?:\\.[^'\\]*)*')"""
    r"""|(?P<event>\{\s*"type"\s*:\s*"(?P<name>\w+)")"""
    r"""|\{(?=\s*(?:"|\Z|'\w+'\s*:|type\s*:))|\[(?=\s*(?:\{\s*"|\{\s*\Z|\[\s*[{\[]|\[?\Z|"data:))"""
)
_TOKEN = re.compile(rf'"({_CONTENT})("?)(\s*:)?|[{{}}\[\]]|[^\s"{{}}\[\],]+')
_GOES_ON = re.compile(
    r"""\s*(?:["'{}\],]|\Z|//|\[\s*(?:["{\[\]]|\Z)|\[[-\d., ]+\],?\s*\Z"""
    r"""|(?:[-+.\deE]+|true|false|null|NaN)\s*(?:[,\]}]\s*)*\Z)|\s+\w+: [\['"{\d]"""
)
_STRING = re.compile(r"'[^'\\]*(?:\\.[^'\\]*)*'")
_ANOTHER = re.compile(r'\s*"?\{')
_DOUBLED_QUOTES = re.compile(r'(?:^|[{,])\s*""\w+""\s*:')
_PRINTED = re.compile(r"""\btype=(?:<\w+\.|['"]?\w+['"]?,? \w+=)|Event\(""")
_VARYING = re.compile(r"[^\W\d]*\d\w*|\b[a-f]{4,}\b|\b[A-Z]+_[A-Z_]+\b|\W+")
_DATA = re.compile(r"\bdata: ?")
_OF_A_REQUEST = {"messages", "state", "tools", "context", "forwardedProps"}
_OF_A_LOG_RECORD = {"level", "levelname", "severity", "msg", "logger"}
_OF_AN_EVENT = {"type", "messageId", "toolCallId", "delta", "snapshot", "stepName"}
_OF_A_FAILURE = {"error", "message", "detail", "code"}  # which backends send in place of RUN_ERROR
_DEEPEST, _MOST_QUOTINGS, _MOST_CHANNELS = 1000, 8, 64

# "maybe" is an event if it stands where events do. "printed" is an object in a language's notation.
Kind = Literal["event", "maybe", "printed", "string"]


class Found(Struct, gc=False):
    kind: Kind
    line: int
    start: int = 0
    end: int = 0
    path: str = ""  # within the JSON value around it
    array: str | None = None  # the path of the array that is its stream
    text: str = ""
    place: str = ""  # the words before it and its path, without what varies
    begins_array: bool = False


class _Open(Struct):
    is_array: bool
    start: int
    line: int
    path: str
    first: int  # where its own begin among those found
    keys: set[str]
    key: str | None = None  # whose value comes next
    count: int = 0
    is_event: bool = False
    holds_event: bool = False
    has_like_type: bool = False  # one that is written as those of events are


class Scanner:
    def __init__(self, quotings: int = 0) -> None:
        self.is_quoted = False  # whether an event stood in a string
        self.left_out = 0  # single events in documents that have arrays of them
        self._quotings = quotings
        self._stack: list[_Open] = []
        self._found: list[Found] = []
        self._held: list[str] = []
        self._size = 0
        self._prefix = ""  # what stands before the outermost value, on its first line
        self._line = 0
        self._doubled = False
        self._channels: dict[str, Scanner] = {}  # for text that goes on from string to string
        self._with_newlines: set[str] = set()
        self._begun, self._begun_on = bytearray(), 0

    @property
    def is_open(self) -> bool:
        return bool(self._stack or self._channels or self._begun)

    def feed(self, line: str, number: int) -> Iterator[Found]:
        if self._stack:
            rest = without_prefix(line, self._prefix) if self._prefix else line
            top = self._stack[-1]
            begins_anew = not top.is_array and top.key is None and _ANOTHER.match(rest)
            if _GOES_ON.match(rest) and not begins_anew:
                line = rest
            else:
                yield from self._abandon()
        self._doubled = bool(self._stack and self._doubled) or (
            '""' in line and bool(_DOUBLED_QUOTES.search(line))
        )
        if self._doubled:  # as in a CSV field
            line = line.replace('""', '"')
        at = 0
        while True:
            if not self._stack:
                start = _START.search(line, at)
                if not start or (not at and _is_printed(line[: start.start()])):
                    break
                before = line[at : start.start()]
                if printed := _printed_string(line, start.start()):
                    yield from self._in_string(_literal(printed), number, _words(before))
                    end = start.start() - 1 + len(printed)
                elif end := _end_of_event(line, start, is_first=not at):
                    text = line[start.start() : end]
                    yield Found("event", number, text=text, place=_words(before))
                elif start["escaped"] or start["literal"]:
                    text = unescaped(start[0]) if start["escaped"] else _literal(start[0])
                    yield from self._in_string(text, number, _words(before))
                    end = start.end()
                if end:
                    at = end
                    continue
                self._prefix, self._line, at = before, number, start.start()
            at, is_broken = self._follow(line, at, number)
            if self._stack and not is_broken:
                return
            yield from self._abandon()
        if not at:
            yield from _without_json(line, number)

    def finish(self) -> Iterator[Found]:
        if self._begun:
            yield from self._end_line("", 0)
        yield from self._abandon()
        while self._channels:
            place, inner = self._channels.popitem()
            yield from self._placed(inner.finish(), place)

    def _follow(self, line: str, at: int, number: int) -> tuple[int, bool]:
        """Read to the end of the outermost value or of the line. Says if the value breaks off."""
        stack, offset = self._stack, self._size - at
        end, is_broken, may_skip = len(line), False, True
        tokens = _TOKEN.finditer(line, at)
        while token := next(tokens, None):
            sign, top = line[token.start()], stack[-1] if stack else None
            if sign in "}]":
                self._close(offset + token.end())
                if not stack:
                    end = token.end()
                    break
            elif top is None or sign in "{[":
                if top and not top.is_array and top.key is None and top.keys:
                    end, is_broken = token.start(), True
                    break
                if len(stack) > _DEEPEST:
                    raise LimitError(TOO_DEEP)
                path = _next_path(top) if top else ""
                start = offset + token.start()
                if top and may_skip and (inner := _START.match(line, token.start())):
                    if stop := _end_of_event(line, inner, is_first=True):
                        top.holds_event = True
                        self._found.append(Found("event", number, start, offset + stop, path))
                        tokens = _TOKEN.finditer(line, stop)
                        continue
                    may_skip = not inner["event"]
                stack.append(_Open(sign == "[", start, number, path, len(self._found), set()))
            elif token[3] and not top.is_array:
                top.key = token[1]
                top.keys.add(token[1])
            else:
                is_broken = token[2] == ""
                self._value(top, token, offset, number)
        self._held.append(line[at:end] + "\n")
        self._size += end - at + 1
        if self._size + 200 * len(self._found) + 50 * len(self._held) > WHOLE_FILE_BYTES:
            raise LimitError(
                f"the JSON around line {number} is past the limit of {WHOLE_FILE_BYTES >> 20} MiB"
            )
        return end, is_broken

    def _value(self, top: _Open, token: re.Match[str], offset: int, number: int) -> None:
        text = token[1]
        if top.key == "type" and text:
            top.is_event |= is_event_type(text)
            top.has_like_type = text.isupper() and "_" in text
        path = _next_path(top)
        if top.is_event:
            return
        if text and (self._channels or "{" in text or "data:" in text or "type=" in text):
            self._found.append(Found("string", number, path=path, text=text))
        elif top.is_array:
            self._found.append(
                Found("maybe", number, offset + token.start(), offset + token.end(), path)
            )

    def _close(self, end: int, *, is_whole: bool = True) -> None:
        node = self._stack.pop()
        parent = self._stack[-1] if self._stack else None
        own = self._found[node.first :]
        itself = Found("maybe", node.line, node.start, end, node.path)
        if node.is_event:
            itself.kind, own = "event", [itself]
            if parent:
                parent.holds_event = True
        elif node.is_array:
            own = _as_stream(own, node)
        elif node.keys >= {"runId", "messages"}:
            depth = node.path.count("/") + 1
            own = [f for f in own if f.path.split("/")[depth] not in _OF_A_REQUEST]
        elif all(found.kind != "event" for found in own) and (
            (parent and parent.is_array) or self._may_be_event(node, is_whole=is_whole)
        ):
            own.insert(0, itself)
        self._found[node.first :] = own

    def _may_be_event(self, node: _Open, *, is_whole: bool) -> bool:
        if self._prefix.rstrip().endswith("data:"):
            return True
        if node.keys & _OF_A_LOG_RECORD:
            # An event may have been merged into the record.
            has_fields = "msg" not in node.keys and bool(node.keys & _OF_AN_EVENT - {"type"})
            return (node.has_like_type or has_fields) and node.keys >= {"level", "time"}
        if "error" in node.keys and node.keys <= _OF_A_FAILURE:
            return True
        return not is_whole or node.keys >= {"name", "value"} or bool(node.keys & _OF_AN_EVENT)

    def _abandon(self) -> Iterator[Found]:
        """End the outermost value, whole or not, and give what it holds."""
        if not self._held:
            return
        while self._stack:
            self._close(self._size, is_whole=False)
        text, found = "".join(self._held), self._found
        self._held, self._found, self._size = [], [], 0
        words = _words(self._prefix)
        if all(each.kind == "maybe" for each in found) and _is_damaged_event(text):
            is_printed = re.match(r"[\[\s]*\{\s*['\w]", text) and not words.endswith("data")
            yield Found("printed" if is_printed else "event", self._line, text=text, place=words)
            return
        has_array = any(each.kind == "event" and each.array is not None for each in found)
        array = None
        for each in found:
            place = words + re.sub(r"/\d+", "/", each.path)
            if each.kind == "string":
                parts = self._in_string(unescaped(each.text), each.line, place)
            else:
                each.text, each.place = text[each.start : each.end], place
                parts = iter([each])
            for part in parts:
                if has_array and each.array is None:
                    self.left_out += part.kind == "event"
                    continue
                if each.array is not None and part.kind == "event":
                    part.array, part.begins_array = each.array, each.array != array
                    array = each.array
                yield part

    def _in_string(self, text: str, number: int, place: str) -> Iterator[Found]:
        if self._quotings == _MOST_QUOTINGS:
            raise LimitError(TOO_DEEP)
        inner = self._channels.pop(place, None) or Scanner(self._quotings + 1)
        if "\n" in text and len(self._with_newlines) < _MOST_CHANNELS:
            self._with_newlines.add(place)
        parts = inner._feed_text(without_colours(text), number, place in self._with_newlines)
        yield from self._placed(parts, place)
        if inner.is_open and len(self._channels) < _MOST_CHANNELS:
            self._channels[place] = inner
        else:
            yield from self._placed(inner.finish(), place)

    def _feed_text(self, text: str, number: int, keeps_newlines: bool) -> Iterator[Found]:
        """Where a log keeps newlines, an event without one goes on in the next string."""
        *lines, last = text.split("\n")
        for line in lines:
            yield from self._end_line(line, number)
        if self._begun or (keeps_newlines and "{" in last and not last.endswith("}")):
            if not self._begun:
                self._begun_on = number
            self._begun += last.encode(errors="surrogateescape")
            require_event_size(len(self._begun), self._begun_on)
        elif last:
            yield from self.feed(last, number)

    def _end_line(self, end: str, number: int) -> Iterator[Found]:
        begun, self._begun = self._begun.decode(errors="surrogateescape"), bytearray()
        return self.feed((begun + end).rstrip("\r"), self._begun_on if begun else number)

    def _placed(self, parts: Iterator[Found], place: str) -> Iterator[Found]:
        for part in parts:
            part.place = f"{place}/{part.place}"
            self.is_quoted |= part.kind == "event"
            yield part


def _end_of_event(line: str, start: re.Match[str], *, is_first: bool) -> int:
    """The quick way for the usual line. It is tried once, since a failure reads the whole line."""
    if is_first and start["event"] and is_event_type(start["name"]):
        with suppress(ValueError, RecursionError):
            return lenient.raw_decode(line, start.start())[1]
    return 0


def _printed_string(line: str, start: int) -> str | None:
    """JSON in single quotes, if Python has printed it and so escaped it once more."""
    if start and line[start - 1 : start + 1] == "'{" and (found := _STRING.match(line, start - 1)):
        with suppress(RecursionError):
            return found[0] if is_json(_literal(found[0])) else None
    return None


def _next_path(parent: _Open) -> str:
    step = parent.count if parent.is_array else (parent.key or "")[:80].replace("/", "~1")
    parent.key, parent.count = None, parent.count + 1
    return f"{parent.path}/{step}"


def _as_stream(own: list[Found], array: _Open) -> list[Found]:
    """Beside an event, each element of an array is one."""
    if array.holds_event:
        depth = array.path.count("/") + 1
        own = [found for found in own if found.path.count("/") == depth or found.kind == "event"]
    for found in own:
        if array.holds_event and found.kind == "maybe":
            found.kind = "event"
        if found.array is None:
            found.array = array.path
    return own


def _is_damaged_event(text: str) -> bool:
    try:
        return find_type(text) is not None and not is_json(text)
    except RecursionError:
        raise LimitError(TOO_DEEP) from None


def _is_printed(text: str) -> bool:
    return "type=<" in text and find_type(text) is not None


def _without_json(line: str, number: int) -> Iterator[Found]:
    at = find_type(line) if "type" in line else None
    data = _DATA.search(line, 0, len(line) if at is None else at)
    if data and (text := line[data.end() :].strip()):
        is_event = at is not None and "{" in text
        yield Found(
            "event" if is_event else "maybe", number, text=text, place=_words(line[: data.end()])
        )
    elif at is not None and _PRINTED.search(line):
        place = _words(re.sub(r"\w{1,40}\(\Z", "", line[:at]))
        yield Found("printed", number, text=line[at:], place=place)
    elif at is not None and line.rstrip().endswith(("}", '",')) and line[at + 4] in '"\\':
        yield Found("event", number, text=line[at:])  # which has lost its beginning
    elif line.endswith("[DONE]"):
        yield Found("maybe", number, text="[DONE]", place=_words(line[:-6]))


def _words(prefix: str) -> str:
    return _VARYING.sub("", prefix[-200:]) if prefix else ""


def _literal(source: str) -> str:
    """A string or bytes as Python prints them."""
    content = source[source.index("'") + 1 : -1].encode(errors="surrogateescape")

    def decode(escape: re.Match[bytes]) -> bytes:
        code = escape[1]
        if len(code) == 1:
            return {b"n": b"\n", b"r": b"\r", b"t": b"\t"}.get(code, code)
        value = int(code[1:], 16)
        return bytes([value]) if source[0] == "b" else chr(value).encode()

    return re.sub(rb"\\(x[\da-f]{2}|[nrt'\\])", decode, content).decode(errors="surrogateescape")
