import re
from pathlib import Path

from agui_check.report.catalog import pages

ROOT = Path(__file__).parent.parent


def test_rule_pages_are_current():
    written = {path.name: path.read_text("utf-8") for path in (ROOT / "docs/rules").iterdir()}
    assert written == pages(), "run `make docs`"


def test_relative_links_lead_somewhere():
    for page in [*ROOT.glob("*.md"), *ROOT.glob("docs/**/*.md"), *ROOT.glob("examples/*.md")]:
        for link in re.findall(r"\]\((?!https?:|#)([^)#]+)", page.read_text("utf-8")):
            assert (page.parent / link).exists(), f"{page.name} links to {link}"


def test_the_architecture_names_every_package():
    page = (ROOT / "docs/architecture.md").read_text("utf-8")
    named = set(re.findall(r"`(\w+)/`", "".join(re.findall(r"^\| \d+ \|.*?\|", page, re.M))))
    assert named == {path.parent.name for path in ROOT.glob("src/agui_check/*/__init__.py")}
