"""Running the example apps, cut off from everything but a model on loopback."""

import contextlib
import subprocess
from pathlib import Path

from frameworks import sealed_environment

from agui_check.scripted_model.environment import environment_for

EXAMPLES = Path(__file__).parent.parent.parent / "examples"
COPILOTKIT_APP = EXAMPLES / "copilotkit_app"
TESTED_APPS = "pydantic_ai_app", "langgraph_app", "strands_app"  # as in the Makefile


def scripted_environment(home, model_port):
    return sealed_environment(home) | environment_for(f"http://127.0.0.1:{model_port}")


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
