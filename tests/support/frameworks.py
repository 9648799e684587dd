"""Running the example apps, cut off from everything but a model on loopback."""

import contextlib
import socket
import subprocess
from pathlib import Path

EXAMPLES = Path(__file__).parent.parent.parent / "examples"
COPILOTKIT_APP = EXAMPLES / "copilotkit_app"


def sealed_environment(home, model_port):
    """No credentials to discover, and no telemetry."""
    return {
        "HOME": str(home),
        "PYTHONDONTWRITEBYTECODE": "1",
        "OPENAI_API_KEY": "none",
        "OPENAI_BASE_URL": f"http://127.0.0.1:{model_port}/v1",
        "DO_NOT_TRACK": "1",
        "COPILOTKIT_TELEMETRY_DISABLED": "true",
        "OTEL_SDK_DISABLED": "true",
        "PYDANTIC_AI_NO_VERSION_CHECK": "1",
        "PYDANTIC_AI_NO_BANNER": "1",
        "LANGSMITH_TRACING": "false",
        "LANGCHAIN_TRACING_V2": "false",
        "ENABLE_INSTRUMENTATION": "false",
        "AGENT_FRAMEWORK_USER_AGENT_DISABLED": "true",
    }


@contextlib.contextmanager
def running(python, app, environment):
    # The socket listens at once, so requests wait in its queue until the app is up.
    with socket.create_server(("127.0.0.1", 0)) as listener:
        url = f"http://127.0.0.1:{listener.getsockname()[1]}/"
        server = subprocess.Popen(
            [python, "-m", "uvicorn", "app:app", "--fd", str(listener.fileno())],
            cwd=EXAMPLES / app,
            env=environment,
            pass_fds=[listener.fileno()],
        )
    try:
        yield url
    finally:
        server.kill()
        server.wait()


@contextlib.contextmanager
def copilotkit_runtime(node, mode, environment):
    command = [node, "runtime.js", "0", mode]
    with subprocess.Popen(
        command, cwd=COPILOTKIT_APP, env=environment, stdout=subprocess.PIPE, text=True
    ) as server:
        try:
            yield next(line.strip() for line in server.stdout if line.startswith("http://"))
        finally:
            server.kill()
