"""Many events of one type in their JSON form, without a line of Python for each.

Messages that are joined merge into one. Read by a schema in which every field repeats, they
therefore give a column for each field. The first event, converted as usual, is the pattern for
the rest.
"""

from collections.abc import Iterator, Sequence
from functools import lru_cache
from itertools import repeat
from typing import Any

import msgspec
from google.protobuf.message import DecodeError

from agui_check.wire.proto_json import MalformedError, event_to_json
from agui_check.wire.proto_schema import Columns, Envelope, Rows

_encode = msgspec.json.Encoder().encode


def alike_to_json(frames: Sequence[bytes]) -> Iterator[bytes] | None:
    """Each frame is one field of the envelope, and all the same one.

    None unless all have the same fields, each once, and JSON takes their values as they are.
    """
    joined = b"".join(frames)
    try:
        rows, merged = Rows.FromString(joined), Columns.FromString(joined)
        rows.DiscardUnknownFields()
        if rows.ByteSize() != len(joined):  # a field is unknown, or stands twice in an event
            return None
        ((_, table),) = merged.ListFields()
        columns = {f.name: values for f, values in (*table.base.ListFields(), *table.ListFields())}
        columns.pop("base", None)
        if any(len(column) != len(frames) for column in columns.values()):
            return None
        if len({*columns.pop("type", ())}) != 1:
            return None
        first = event_to_json(*Envelope.FromString(frames[0]).ListFields()[0])
    except (DecodeError, MalformedError):
        return None
    if any(first.get(key) != column[0] for key, column in columns.items()):
        return None
    values = (columns.get(key) or repeat(value, len(frames)) for key, value in first.items())
    return map(_encode, map(_row_type(*first), *values))


@lru_cache(maxsize=256)
def _row_type(*keys: str) -> Any:
    return msgspec.defstruct("Row", keys, gc=False)
