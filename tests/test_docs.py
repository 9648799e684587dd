import re
from pathlib import Path

from agui_check.report.catalog import pages

ROOT = Path(__file__).parent.parent


def test_rule_pages_are_current():
    written = {path.name: path.read_text("utf-8") for path in (ROOT / "docs/rules").iterdir()}
    assert written == pages(), "run `make docs`"


def anchors_of(page):
    headings = re.findall(r"^#+ (.*)", page.read_text("utf-8"), re.M)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def test_relative_links_lead_somewhere():
    for page in [*ROOT.glob("*.md"), *ROOT.glob("docs/**/*.md"), *ROOT.glob("examples/*.md")]:
        text = page.read_text("utf-8")
        for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", text):
            target = page.parent / path if path else page
            assert target.exists(), f"{page.name} links to {path}"
            assert not anchor or anchor in anchors_of(target), f"{page.name} links to #{anchor}"


def test_the_architecture_names_every_package():
    page = (ROOT / "docs/architecture.md").read_text("utf-8")
    named = set(re.findall(r"`(\w+)/`", "".join(re.findall(r"^\| \d+ \|.*?\|", page, re.M))))
    assert named == {path.parent.name for path in ROOT.glob("src/agui_check/*/__init__.py")}
