"""Write the generated pages under docs/."""

from pathlib import Path

import coverage_page
import older_clients_page

from agui_check.report.catalog import pages

DOCS = Path(__file__).parent.parent / "docs"

if __name__ == "__main__":
    (DOCS / "rules").mkdir(exist_ok=True)
    for stale in (DOCS / "rules").iterdir():
        stale.unlink()
    for name, text in pages().items():
        (DOCS / "rules" / name).write_text(text, "utf-8")
    (DOCS / "coverage.md").write_text(coverage_page.page(), "utf-8")
    (DOCS / "older-clients.md").write_text(older_clients_page.page(), "utf-8")
