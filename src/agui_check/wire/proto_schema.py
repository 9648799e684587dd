"""The protobuf messages, built at run time so that they suit any release of the library.

Field numbers are those of the protocol's wire freeze. Fields are named as in JSON. A string with
`!` has no presence on the wire, so an absent one reads as empty.
"""

from typing import Any

from google.protobuf import descriptor_pb2, descriptor_pool, message_factory, struct_pb2

_Field = descriptor_pb2.FieldDescriptorProto

# In the order of their field numbers in the envelope: each event's number in BaseEvent.type, and
# its fields from number 2 on.
EVENTS: dict[str, tuple[int, str]] = {
    "TEXT_MESSAGE_START": (0, "messageId! role name subagentRunId"),
    "TEXT_MESSAGE_CONTENT": (1, "messageId! delta! subagentRunId"),
    "TEXT_MESSAGE_END": (2, "messageId! subagentRunId"),
    "TOOL_CALL_START": (3, "toolCallId! toolCallName! parentMessageId subagentRunId"),
    "TOOL_CALL_ARGS": (4, "toolCallId! delta! subagentRunId"),
    "TOOL_CALL_END": (5, "toolCallId! subagentRunId"),
    "STATE_SNAPSHOT": (6, "snapshot:Value subagentRunId"),
    "STATE_DELTA": (7, "delta:Operation[]! subagentRunId"),
    "MESSAGES_SNAPSHOT": (8, "messages:Message[]!"),
    "RAW": (9, "event:Value source subagentRunId"),
    "CUSTOM": (10, "name! value:Value subagentRunId"),
    "RUN_STARTED": (11, "threadId! runId! parentRunId input:Input protocolVersion"),
    "RUN_FINISHED": (
        12,
        "threadId! runId! result:Value outcome interrupts:Interrupt[] "
        "usage:Usage[] pendingToolCallIds:string[]",
    ),
    "RUN_ERROR": (13, "code message! usage:Usage[]"),
    "STEP_STARTED": (14, "stepName! subagentRunId"),
    "STEP_FINISHED": (15, "stepName! subagentRunId"),
    "TEXT_MESSAGE_CHUNK": (19, "messageId role delta name subagentRunId"),
    "TOOL_CALL_CHUNK": (20, "toolCallId toolCallName parentMessageId delta subagentRunId"),
    "SUBAGENT_STARTED": (
        16,
        "subagentRunId! name! description parentSubagentRunId parentToolCallId parentMessageId",
    ),
    "SUBAGENT_FINISHED": (17, "subagentRunId! result:Value outcome interruptIds:string[]"),
    "SUBAGENT_ERROR": (18, "subagentRunId! message! code"),
    "TOOL_CALL_RESULT": (
        21,
        "subagentRunId messageId! toolCallId! content role contentParts:Part[]",
    ),
    "ACTIVITY_SNAPSHOT": (22, "subagentRunId messageId! activityType! content:Struct replace:bool"),
    "ACTIVITY_DELTA": (23, "subagentRunId messageId! activityType! patch:Operation[]!"),
    "REASONING_START": (24, "subagentRunId messageId!"),
    "REASONING_MESSAGE_START": (25, "subagentRunId messageId! role!"),
    "REASONING_MESSAGE_CONTENT": (26, "subagentRunId messageId! delta!"),
    "REASONING_MESSAGE_END": (27, "subagentRunId messageId!"),
    "REASONING_MESSAGE_CHUNK": (28, "subagentRunId messageId delta"),
    "REASONING_END": (29, "subagentRunId messageId!"),
    "REASONING_ENCRYPTED_VALUE": (30, "subagentRunId subtype! entityId! encryptedValue!"),
}
OPERATIONS = ("add", "remove", "replace", "move", "copy", "test")

# The fields from number 1 on.
MESSAGES = {
    "Event": " ".join(f"{name}:{name}" for name in EVENTS),
    **{name: f"base:Base {fields}" for name, (_, fields) in EVENTS.items()},
    "Rows": " ".join(f"{name}:{name}[]" for name in EVENTS),
    "Base": "type:int64 timestamp:int64 rawEvent:Value metadata:Struct",
    "Operation": "op:int64 path! from value:Value",
    "Usage": "provider model inputTokens:int64 outputTokens:int64 totalTokens:int64 "
    "reasoningTokens:int64 cachedInputTokens:int64 cacheWriteInputTokens:int64",
    "Interrupt": "id! reason! message toolCallId responseSchema:Value expiresAt metadata:Value "
    "subagentRunId",
    "Input": "threadId! runId! parentRunId state:Value messages:Message[]! tools:Tool[] "
    "context:Context[] forwardedProps:Value resume:Resume[] protocolVersion",
    "Tool": "name! description! parameters:Value metadata:Struct",
    "Context": "description! value!",
    "Resume": "interruptId! status! payload:Value metadata:Struct",
    "Message": "id! role! content name toolCalls:Call[] toolCallId error contentParts:Part[] "
    "metadata:Struct subagentRunId encryptedValue activityType activityContent:Struct",
    "Call": "id! type! function:Function metadata:Struct encryptedValue",
    "Function": "name! arguments!",
    "Part": "text:TextPart image:Media audio:Media video:Media document:Media",
    "TextPart": "text! id metadata:Value",
    "Media": "source:Source metadata:Value id",
    "Source": "data:DataSource url:UrlSource file:FileSource",
    "DataSource": "value! mimeType!",
    "UrlSource": "value! mimeType",
    "FileSource": "value! provider mimeType",
}
_SCALARS = {"string": _Field.TYPE_STRING, "int64": _Field.TYPE_INT64, "bool": _Field.TYPE_BOOL}


def _shallow_structs() -> descriptor_pb2.FileDescriptorProto:
    """Value, with nested containers left as bytes: the library stops at 33 levels of objects."""
    file = descriptor_pb2.FileDescriptorProto.FromString(struct_pb2.DESCRIPTOR.serialized_pb)
    (value,) = (message for message in file.message_type if message.name == "Value")
    for field in value.field:
        if field.type == _Field.TYPE_MESSAGE:
            field.type = _Field.TYPE_BYTES
            field.ClearField("type_name")
    return file


def _as_columns(file: descriptor_pb2.FileDescriptorProto) -> descriptor_pb2.FileDescriptorProto:
    """The events with every field repeated. As proto3, it refuses a string that is not UTF-8."""
    columns = descriptor_pb2.FileDescriptorProto(name="columns", package="columns", syntax="proto3")
    columns.message_type.extend(
        m for m in file.message_type if m.name in ("Event", "Base", *EVENTS)
    )
    for message in columns.message_type:
        for field in message.field:
            if message.name == "Event" or field.name == "base":
                field.type_name = field.type_name.replace(file.package, columns.package)
            else:
                field.label = _Field.LABEL_REPEATED
                if field.type == _Field.TYPE_MESSAGE:
                    field.type = _Field.TYPE_BYTES
                    field.ClearField("type_name")
    return columns


def _build() -> tuple[Any, dict[str, dict[str, Any]], list[tuple[Any, bool]]]:
    file = descriptor_pb2.FileDescriptorProto(
        name="agui_check.proto", package="agui_check", dependency=["google/protobuf/struct.proto"]
    )
    defaults: dict[str, dict[str, Any]] = {}
    for name, declarations in MESSAGES.items():
        message = file.message_type.add(name=name)
        defaults[name] = {}
        for number, declaration in enumerate(declarations.split(), 1):
            field_name, _, kind = declaration.rstrip("[]!").partition(":")
            repeated = "[]" in declaration
            label = _Field.LABEL_REPEATED if repeated else _Field.LABEL_OPTIONAL
            field = message.field.add(name=field_name, number=number, label=label)
            field.type = _SCALARS.get(kind or "string", _Field.TYPE_MESSAGE)
            if field.type == _Field.TYPE_MESSAGE:
                field.type_name = (
                    f".{'agui_check' if kind in MESSAGES else 'google.protobuf'}.{kind}"
                )
            if declaration.endswith("!"):
                defaults[name][field_name] = () if repeated else ""
    # A pool of our own cannot clash with definitions that the user's framework has loaded.
    pool = descriptor_pool.DescriptorPool()
    pool.Add(_shallow_structs())
    pool.Add(file)
    pool.Add(_as_columns(file))
    built = pool.FindFileByName(file.name).message_types_by_name
    fields = [
        (field, declared.label == _Field.LABEL_REPEATED)
        for message in file.message_type
        for field, declared in zip(built[message.name].fields, message.field, strict=True)
    ]
    return pool, defaults, fields


# Each message's defaults, and every field with whether it is repeated.
_pool, DEFAULTS, FIELDS = _build()
_classes: list[Any] = [
    message_factory.GetMessageClass(_pool.FindMessageTypeByName(name))
    for name in (
        "agui_check.Event",
        "agui_check.Rows",
        "columns.Event",
        "google.protobuf.Struct",
        "google.protobuf.ListValue",
    )
]
Envelope, Rows, Columns, Object, Array = _classes
