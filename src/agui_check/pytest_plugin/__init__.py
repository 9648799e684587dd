"""The pytest plugin. Every pytest run loads this file, so it imports the rest only on use."""

from collections.abc import Iterator
from contextlib import ExitStack
from typing import TYPE_CHECKING

import pytest

if TYPE_CHECKING:
    from anyio.from_thread import BlockingPortal

    from agui_check.pytest_plugin.harness import Harness
    from agui_check.scripted_model.server import ScriptedModel


def pytest_generate_tests(metafunc: pytest.Metafunc) -> None:
    """A test that takes one of these names runs once for each scenario of that suite."""
    if _is_left_to_us("agui_scenario", metafunc):
        from agui_check.backend_suite.suite import ALL_PLANS

        metafunc.parametrize("agui_scenario", ALL_PLANS)
    if _is_left_to_us("agui_client_scenario", metafunc):
        from agui_check.client_suite.scenarios import PLANS

        metafunc.parametrize("agui_client_scenario", PLANS)


def _is_left_to_us(name: str, metafunc: pytest.Metafunc) -> bool:
    marks = metafunc.definition.iter_markers("parametrize")
    return name in metafunc.fixturenames and not any(name in m.args[0] for m in marks if m.args)


@pytest.fixture(scope="session")
def _agui_portal() -> Iterator["BlockingPortal"]:
    # One loop for all tests, since an app's HTTP clients stay bound to the loop they first met.
    from anyio.from_thread import start_blocking_portal

    with start_blocking_portal() as portal:
        yield portal


@pytest.fixture(scope="session")
def _agui_model_server() -> Iterator["ScriptedModel"]:
    from agui_check.scripted_model.server import serve_model

    with serve_model() as model:
        yield model


@pytest.fixture
def agui(_agui_portal: "BlockingPortal", pytestconfig: pytest.Config) -> Iterator["Harness"]:
    """Run turns against an ASGI app or a URL, asserting that each conforms to AG-UI."""
    from agui_check.base.errors import CheckError
    from agui_check.config.options import configure
    from agui_check.config.project import find_project
    from agui_check.pytest_plugin.harness import Harness

    try:
        project = find_project(str(pytestconfig.rootpath))
        options = configure(project.options, baseline=project.baseline or {})
    except CheckError as error:
        raise pytest.fail.Exception(f"agui-check: {error}", pytrace=False) from None
    with ExitStack() as stack:
        yield Harness(_agui_portal, stack, options, project.timeout, project.baseline)


@pytest.fixture
def agui_model(
    _agui_model_server: "ScriptedModel", monkeypatch: pytest.MonkeyPatch
) -> "ScriptedModel":
    """A scripted model, which the variables of every provider's SDK point at during the test."""
    for name, value in _agui_model_server.environment.items():
        monkeypatch.setenv(name, value)
    _agui_model_server.reset()
    return _agui_model_server


@pytest.hookimpl(trylast=True)
def pytest_runtest_call(item: pytest.Item) -> None:
    """A test that passes without its script has not tested what it says."""
    model = getattr(item, "funcargs", {}).get("agui_model")
    if model and model.unplayed:
        from agui_check.pytest_plugin.unplayed import explain

        raise pytest.fail.Exception(explain(model), pytrace=False)
