"""docs/frameworks.md against the real frameworks."""

import re

import client_matrix
import matrix
import pytest
from client_matrix import CLIENTS
from frameworks import FRAMEWORKS
from support.frameworks import EXAMPLES, TESTED_APPS


def section_of(framework):
    return matrix.PAGE.read_text("utf-8").split(f"### {framework.name}\n")[1].split("\n#")[0]


@pytest.mark.frameworks
@pytest.mark.parametrize("app", TESTED_APPS)
def test_one_command_finds_what_the_page_says(app, framework_python):
    framework_python(app)
    result = matrix.probe(FRAMEWORKS[app])
    documented = re.findall(
        r"^\| (?:error|warning) \|.*?\|.*?\|", section_of(FRAMEWORKS[app]), re.M
    )
    assert [start for start, _ in result.findings()] == documented
    assert result.verdict_cells() in matrix.PAGE.read_text("utf-8")


@pytest.mark.parametrize("framework", FRAMEWORKS.values(), ids=FRAMEWORKS)
def test_the_page_has_the_pinned_versions_and_the_command(framework):
    section = section_of(framework)
    for package, version in framework.versions().items():
        assert f"`{package}` {version}" in section, "run `make matrix`"
    assert " ".join(matrix.command(framework, 8000)) in section, "run `make matrix`"


def test_every_framework_app_is_in_the_matrix():
    assert {app.name for app in EXAMPLES.glob("*_app")} == {*FRAMEWORKS, "reference_app"}


@pytest.mark.frameworks
def test_the_client_suite_finds_what_the_page_says():
    client = CLIENTS["tanstack"]
    report = client_matrix.check(client)
    page = matrix.PAGE.read_text("utf-8")
    assert client_matrix.section_of(client, report) in page
    assert client_matrix.counts_of(client, report) in page


def test_the_page_has_every_client_at_its_pinned_version():
    assert {folder.name for folder in (EXAMPLES / "clients").glob("*/")} == {*CLIENTS}
    for client in CLIENTS.values():
        assert f"### {client.title}\n" in matrix.PAGE.read_text("utf-8"), (
            "run `make matrix-clients`"
        )
