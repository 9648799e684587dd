import os
import shutil
import signal
from pathlib import Path

import pytest
from hypothesis import settings
from support.frameworks import COPILOTKIT_APP
from support.witness import FOLDER, Witness

settings.register_profile(
    "seeded", derandomize=True, database=None, deadline=None, max_examples=200
)
settings.load_profile("seeded")

# A background job starts with these ignored, and would pass that on to the commands under test.
signal.signal(signal.SIGINT, signal.default_int_handler)
signal.signal(signal.SIGHUP, signal.SIG_DFL)

pytest_plugins = ["pytester"]

ROOT = Path(__file__).parent.parent


def need(condition, reason):
    """Skip without something that CI installs, but never in CI."""
    if not condition:
        (pytest.fail if os.environ.get("AGUI_CHECK_FULL_TESTS") else pytest.skip)(reason)


@pytest.fixture(scope="session")
def node():
    need(
        shutil.which("node") and (FOLDER / "node_modules").exists(), "needs Node.js and `make test`"
    )


@pytest.fixture(scope="session")
def witness(node):
    with Witness() as running:
        yield running


@pytest.fixture(scope="module")
def browser():
    from playwright.sync_api import sync_playwright

    path = shutil.which("chromium")
    need(path, "needs Chromium")
    with sync_playwright() as playwright:
        flags = ["--no-sandbox", "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"]
        running = playwright.chromium.launch(executable_path=path, args=flags)
        yield running
        running.close()


@pytest.fixture(scope="session")
def framework_python():
    """The interpreter of an example app's own venv."""

    def find(app):
        venv = ROOT / ".venv-examples" / app
        need((venv / "installed").exists(), f"needs the venv of {app}, from `make test-frameworks`")
        return venv / "bin" / "python"

    return find


@pytest.fixture(scope="session")
def copilotkit_node():
    """Node.js, once the CopilotKit app has its packages."""
    path = shutil.which("node")
    need(path and (COPILOTKIT_APP / "node_modules").exists(), "needs `make test-frameworks`")
    return path


@pytest.fixture(scope="session")
def corpus():
    folder = ROOT.parent / "shared" / "corpus"
    if not folder.is_dir():
        pytest.skip("the corpus of outside streams is not beside this checkout")
    return folder
