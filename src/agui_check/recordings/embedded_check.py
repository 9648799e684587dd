"""Checking each stream that a log, a paste or a document holds."""

from itertools import groupby

from agui_check.base.secrets import Secrets
from agui_check.config.options import Options
from agui_check.engine.checker import Checker
from agui_check.recordings.chunks import Chunks
from agui_check.recordings.embedded import EmbeddedReader
from agui_check.recordings.layout import Layout
from agui_check.results.coverage import without_framing
from agui_check.results.merging import Merger, labelled
from agui_check.results.report import OnFindings, Report


def check_embedded(
    chunks: Chunks, layout: Layout, name: str, request: object, options: Options, notify: OnFindings
) -> Report | None:
    """None if there is no event."""
    secrets, merger = Secrets(), Merger(options)
    reader = EmbeddedReader(layout, secrets)
    report = None
    for (number, array), batches in groupby(reader.read(chunks), lambda pair: pair[0]):
        checker = Checker(request, target=name, options=options, secrets=secrets)
        for _, batch in batches:
            checker.feed_batch(batch)
            if not array and not reader.may_be_mixed:
                notify(checker.new_findings())
        report = checker.finish()
        if array:
            label = f"array {number}" + (f" at {array[1:]}" if array[1:] else "")
            report = labelled(report, exchange=secrets.show(label))
        notify(report.diagnostics if array else checker.new_findings())
        merger.add(report)
    if report is None or reader.is_plain:
        return report
    report = merger.report(report.target, [reader.note()])
    report.skipped = without_framing(report.skipped)
    return report
