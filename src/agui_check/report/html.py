"""The visual report: one page that needs nothing else. Its scripts draw all but the verdict."""

import zlib
from base64 import b64encode
from collections import Counter
from hashlib import sha256
from html import escape
from pathlib import Path

from agui_check import __version__
from agui_check.base.jsontext import dumps
from agui_check.base.wording import plural
from agui_check.report.html_data import contents_of
from agui_check.report.words import tally
from agui_check.results.report import Outcome

_FOLDER = Path(__file__).with_name("page")
_SCRIPTS = (
    "dom",
    "stream",
    "timeline",
    "conversation",
    "detail",
    "events",
    "findings",
    "pages",
    "main",
)
_UNCHECKED_IN_SIGHT = 5


def render(outcome: Outcome) -> str:
    script = '"use strict";\n' + "".join(_read(f"{name}.js") for name in _SCRIPTS)
    style = _read("page.css")
    contents, packs = contents_of(outcome)
    blocks = {"contents": zlib.compress(dumps(contents))}
    blocks |= {f"stream-{number}": pack for number, pack in enumerate(packs)}
    return _read("page.html").format(
        status=outcome.verdict,
        verdict=outcome.verdict.replace("-", " "),
        badge=outcome.verdict.replace("-", " ").capitalize(),
        headline=_headline(outcome),
        subtitle=escape(_subtitle(outcome)),
        unchecked=_unchecked(outcome),
        version=__version__,
        style=style,
        style_hash=_hash(style),
        script=script,
        script_hash=_hash(script),
        data="\n".join(
            f'<script type="text/plain" id="{name}">{b64encode(block).decode()}</script>'
            for name, block in blocks.items()
        ),
    )


def _read(name: str) -> str:
    return (_FOLDER / name).read_text("utf-8")


def _hash(source: str) -> str:
    return b64encode(sha256(source.encode()).digest()).decode()


def _headline(outcome: Outcome) -> str:
    statuses: Counter[str]
    if outcome.several:
        statuses = Counter(report.verdict for report in outcome.reports)
        statuses["not-checked"] += len(outcome.failures)
        noun = "file" if all(report.path for report in outcome.reports) else "target"
    else:
        statuses = Counter(s.status for report in outcome.reports for s in report.scenarios or ())
        noun = "scenario"
    total = statuses.total()
    if not total:
        return tally(outcome.summary)
    lead = "failed" if statuses["failed"] else "passed"
    count = statuses.pop(lead, 0)
    others = (f"{n:,} {status.replace('-', ' ')}" for status, n in statuses.most_common() if n)
    return ", ".join([f"{count:,} of {plural(total, noun)} {lead}", *others])


def _subtitle(outcome: Outcome) -> str:
    reports = outcome.reports
    editions = " and ".join(dict.fromkeys(e for report in reports for e in report.editions))
    parts = (
        "" if outcome.several else "".join(report.target for report in reports),
        "" if _headline(outcome) == tally(outcome.summary) else tally(outcome.summary),
        plural(sum(report.event_count for report in reports), "event"),
        editions and f"judged as {editions}",
    )
    return " · ".join(filter(None, parts))


def _unchecked(outcome: Outcome) -> str:
    failures = outcome.problems + outcome.unchecked
    if not failures:
        return ""
    items = (f"<li><code>{escape(f.target)}</code>: {escape(f.message)}</li>" for f in failures)
    counts = {
        "target": len(outcome.problems),
        "exchange": len(outcome.unchecked) - len(outcome.passed_over),
        "other file": len(outcome.passed_over),
    }
    summary = ", ".join(plural(count, noun) for noun, count in counts.items() if count)
    is_open = outcome.problems or len(failures) <= _UNCHECKED_IN_SIGHT
    return (
        f'<details id="unchecked"{" open" if is_open else ""}>'
        f"<summary>Not checked: {summary}</summary><ul>{''.join(items)}</ul></details>"
    )
