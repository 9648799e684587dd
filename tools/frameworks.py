"""The example apps on real frameworks: how each is started, cut off from all but loopback."""

import json
import os
import re
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).absolute().parent.parent

# Telemetry, version checks, downloads and the search for credentials, all off.
SWITCHES = {
    "DO_NOT_TRACK": "1",
    "OTEL_SDK_DISABLED": "true",
    "AGENT_FRAMEWORK_USER_AGENT_DISABLED": "true",
    "ENABLE_INSTRUMENTATION": "false",  # Agent Framework
    "AGNO_TELEMETRY": "false",
    "AWS_EC2_METADATA_DISABLED": "true",
    "COPILOTKIT_TELEMETRY_DISABLED": "true",
    "CREWAI_DISABLE_TELEMETRY": "true",
    "CREWAI_DISABLE_TRACKING": "true",
    "CREWAI_DISABLE_VERSION_CHECK": "true",
    "CREWAI_TRACING_ENABLED": "false",
    "LANGCHAIN_TRACING_V2": "false",
    "LANGSMITH_TRACING": "false",
    "LITELLM_LOCAL_ANTHROPIC_BETA_HEADERS": "true",
    "LITELLM_LOCAL_MODEL_COST_MAP": "true",
    "MASTRA_OFFLINE": "true",
    "MASTRA_TELEMETRY_DISABLED": "true",
    "NO_GCE_CHECK": "true",
    "PYDANTIC_AI_NO_BANNER": "1",
    "PYDANTIC_AI_NO_VERSION_CHECK": "1",
}


def sealed_environment(home: Path) -> dict[str, str]:
    """Holds none of the caller's keys. An empty `home` hides those that are kept in files."""
    return {"HOME": str(home), "PATH": os.environ["PATH"], **SWITCHES}


def pins_in(folder: Path) -> dict[str, str]:
    if (manifest := folder / "package.json").exists():
        return json.loads(manifest.read_text())["dependencies"]
    requirements = (folder / "requirements.txt").read_text()
    return dict(re.findall(r"^([\w-]+).*==(.+)", requirements, re.M))


@dataclass(frozen=True)
class Framework:
    name: str
    app: str
    packages: tuple[str, ...]
    model_api: str
    path: str = "/"
    command: str = "uvicorn app:app --port {port}"
    tools: tuple[str, ...] = ("get_weather", "delete_file")

    @property
    def folder(self) -> Path:
        return ROOT / "examples" / self.app

    @property
    def programs(self) -> Path:
        """Where the app's own Python or Node.js is, ahead of the machine's."""
        if (self.folder / "package.json").exists():
            return self.folder / "node_modules/.bin"
        return ROOT / ".venv-examples" / self.app / "bin"

    def versions(self) -> dict[str, str]:
        pins = pins_in(self.folder)
        return {package: pins[package] for package in self.packages}


CHAT, RESPONSES = "Chat Completions", "OpenAI Responses"
FRAMEWORKS = {
    each.app: each
    for each in (
        Framework("Pydantic AI", "pydantic_ai_app", ("pydantic-ai-slim",), RESPONSES),
        Framework(
            "LangGraph", "langgraph_app", ("langgraph", "ag-ui-langgraph"), "Anthropic Messages"
        ),
        Framework(
            "Agent Framework",
            "agent_framework_app",
            ("agent-framework-core", "agent-framework-ag-ui"),
            RESPONSES,
        ),
        Framework(
            "Strands", "strands_app", ("strands-agents", "ag-ui-strands"), "Bedrock Converse"
        ),
        Framework("Agno", "agno_app", ("agno",), RESPONSES, path="/agui"),
        Framework("ADK", "adk_app", ("google-adk", "ag-ui-adk"), "Gemini"),
        Framework(
            "LlamaIndex",
            "llama_index_app",
            ("llama-index-core", "llama-index-protocols-ag-ui"),
            CHAT,
            path="/run",
            tools=("get_weather",),
        ),
        Framework("CrewAI", "crewai_app", ("crewai", "ag-ui-crewai"), CHAT, tools=("get_weather",)),
        Framework(
            "CopilotKit",
            "copilotkit_app",
            ("@copilotkit/runtime",),
            RESPONSES,
            path="/api/copilotkit",
            # Given a base URL, it would otherwise leave the API that it uses with OpenAI.
            command="env COPILOTKIT_OPENAI_API=responses node runtime.js {port}",
        ),
        Framework(
            "Mastra",
            "mastra_app",
            ("@mastra/core", "@ag-ui/mastra"),
            RESPONSES,
            command="node app.js {port}",
        ),
        Framework(
            "TanStack AI",
            "tanstack_app",
            ("@tanstack/ai",),
            RESPONSES,
            command="node app.js {port}",
        ),
    )
}
