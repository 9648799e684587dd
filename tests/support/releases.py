"""Every release of the official client from 0.0.40 on, and our verdicts beside theirs."""

import base64
import json

from agui_check import check
from agui_check.rules.release import release_named
from support.streams import body_of
from support.witness import FOLDER, Witness

PROTOBUF = "application/vnd.ag-ui.event+proto"

RELEASES_FOLDER = FOLDER / "releases"
RELEASES = [*json.loads((RELEASES_FOLDER / "package.json").read_text())["dependencies"]]


def bodies_of(row, witness):
    """The row's example, on each wire that the row is for."""
    if row.wire != "protobuf":
        yield body_of(row.example, "0.x")
    if row.wire != "json":
        yield witness.encode_protobuf(row.example.steps)


def named_by(row, releases):
    return [release for release in releases if row.holds_for(release_named(release))]


class Releases(Witness):
    folder = RELEASES_FOLDER

    def errors(self, releases, body, request=None):
        content_type = PROTOBUF if body[0] == 0 else "text/event-stream"  # a length comes first
        job = {"body": base64.b64encode(body).decode(), "contentType": content_type}
        return self._ask(job | {"releases": releases, "request": request})

    def aborting(self, releases, body):
        return [release for release, error in self.errors(releases, body).items() if error]

    def disagreements(self, releases, body, request=None):
        """For a stream that we pass: the releases that `client` misjudges, with the reason."""
        wrong = {}
        for release, error in self.errors(releases, body, request).items():
            report = check(body, request, client=release)
            if report.ok == bool(error):
                ours = [found.message for found in report.diagnostics if found.severity == "error"]
                wrong[release] = f"it aborts: {error}" if error else f"we fail: {ours[0]}"
        return wrong
