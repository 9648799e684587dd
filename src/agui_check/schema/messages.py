"""Messages, their content parts, and the request that carries them."""

from typing import Any, Literal

from msgspec import UNSET, field

from agui_check.schema.values import Absent, Closed, Metadata, NotNull, Provider, Tag


class DataSource(Closed, tag="data"):
    value: str
    mime_type: str


class UrlSource(Closed, tag="url"):
    value: str
    mime_type: str | Absent = UNSET


class FileSource(Closed, tag="file"):
    value: str
    provider: Provider | Absent = UNSET
    mime_type: str | Absent = UNSET


class Part(Closed, kw_only=True):
    id: str | Absent = UNSET
    metadata: NotNull | Absent = UNSET


class TextPart(Part, tag="text"):
    text: str


class MediaPart(Part):
    source: DataSource | UrlSource | FileSource


class ImagePart(MediaPart, tag="image"):
    pass


class AudioPart(MediaPart, tag="audio"):
    pass


class VideoPart(MediaPart, tag="video"):
    pass


class DocumentPart(MediaPart, tag="document"):
    pass


Content = str | list[TextPart | ImagePart | AudioPart | VideoPart | DocumentPart]


class FunctionCall(Closed):
    name: str
    arguments: str


class ToolCall(Closed):
    id: str
    type: Literal["function"]
    function: FunctionCall
    encrypted_value: str | Absent = UNSET
    metadata: Metadata | Absent = UNSET


class BaseMessage(Closed, tag_field="role", kw_only=True):
    id: str
    owner: Tag = field(default=UNSET, name="subagentRunId")
    metadata: Metadata | Absent = UNSET


class SpokenMessage(BaseMessage, kw_only=True):
    name: str | Absent = UNSET
    encrypted_value: str | Absent = UNSET


class DeveloperMessage(SpokenMessage, tag="developer"):
    content: str


class SystemMessage(SpokenMessage, tag="system"):
    content: str


class AssistantMessage(SpokenMessage, tag="assistant"):
    content: str | Absent = UNSET
    tool_calls: list[ToolCall] | Absent = UNSET


class UserMessage(SpokenMessage, tag="user"):
    content: Content


class ToolMessage(BaseMessage, tag="tool"):
    content: Content
    tool_call_id: str
    error: str | Absent = UNSET
    encrypted_value: str | Absent = UNSET


class ActivityMessage(BaseMessage, tag="activity"):
    activity_type: str
    content: dict[str, Any]


class ReasoningMessage(BaseMessage, tag="reasoning"):
    content: str
    encrypted_value: str | Absent = UNSET


Message = (
    DeveloperMessage
    | SystemMessage
    | AssistantMessage
    | UserMessage
    | ToolMessage
    | ActivityMessage
    | ReasoningMessage
)


class Tool(Closed):
    name: str
    description: str
    parameters: NotNull | Absent = UNSET
    metadata: Metadata | Absent = UNSET


class Context(Closed):
    description: str
    value: str


class ResumeEntry(Closed):
    interrupt_id: str
    status: Literal["resolved", "cancelled"]
    payload: NotNull | Absent = UNSET
    metadata: Metadata | Absent = UNSET


class RunAgentInput(Closed):
    thread_id: str
    run_id: str
    messages: list[Message]
    protocol_version: str | Absent = UNSET
    parent_run_id: str | Absent = UNSET
    state: NotNull | Absent = UNSET
    tools: list[Tool] | Absent = UNSET
    context: list[Context] | Absent = UNSET
    forwarded_props: NotNull | Absent = UNSET
    resume: list[ResumeEntry] | Absent = UNSET
