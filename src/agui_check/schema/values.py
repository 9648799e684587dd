"""Building blocks of the schema: JSON values, metadata and JSON Patch."""

from typing import Annotated, Any

import msgspec
from msgspec import Meta, Raw, Struct, UnsetType, field

MAX_SAFE_INTEGER = 2**53 - 1

LOST_ID = "\0"  # stands in for a threadId or runId that a schema fault has cost

Absent = UnsetType
# A subagentRunId; absent, it stands for the main agent.
Tag = str | Absent
NotNull = dict[str, Any] | list[Any] | str | int | float | bool
Count = Annotated[int, Meta(ge=0, le=MAX_SAFE_INTEGER)]
Pointer = Annotated[str, Meta(pattern=r"^(?:/[^~]*(?:~[01][^~]*)*)?\Z")]

# These three are narrower than the schema. A legal value that deserves a finding (AGUI906-908)
# then fails to decode and gets explained, and all other events pay nothing for those rules.
MILLISECONDS = range(10**11, 10**14)
Timestamp = Annotated[int, Meta(ge=MILLISECONDS.start, lt=MILLISECONDS.stop)]
LOWERCASE = r"^[^A-Z]*\Z"
Provider = Annotated[str, Meta(pattern=LOWERCASE)]
Metadata = dict[Annotated[str, Meta(pattern=r"^(?!ag-ui\Z)")], Any]


class Closed(Struct, forbid_unknown_fields=True, rename="camel", omit_defaults=True, gc=False):
    """An object that has no members but those listed."""


class Peek(Struct, gc=False):
    """An object in a passthrough payload, of which only `type` is ever read."""

    type: Any = None


Opaque = Peek | list[Raw] | str | float | bool


class Operation(Struct, tag_field="op", tag=str.lower, gc=False):
    """RFC 6902 has operations ignore members they do not define, so these are open."""

    path: Pointer


class Add(Operation):
    value: Any


class Remove(Operation):
    pass


class Replace(Operation):
    value: Any


class Move(Operation):
    source: Pointer = field(name="from")


class Copy(Operation):
    source: Pointer = field(name="from")


class Test(Operation):
    value: Any


Patch = list[Add | Remove | Replace | Move | Copy | Test]


peek = msgspec.json.Decoder(Peek).decode


def pointer_token(key: str) -> str:
    return key.replace("~", "~0").replace("/", "~1")
