"""A finding before it has a place in the stream and a severity."""

from msgspec import Struct

from agui_check.rules.rule import Client, Rule, Severity


class DraftFinding(Struct, eq=False):
    """What the parsers and the schema hand to `Findings.add_draft`, as they know no edition."""

    rule: Rule
    message: str
    pointer: str | None = None
    cause: str = ""
    help: str | None = None
    client: Client | None = None
    severity: Severity | None = None
    about: str = ""
    additive: bool = False  # a newer version of the protocol may have made it legal
    once: bool = False  # worth saying once a stream
    # A parser's draft belongs to the event that comes next, and brings its own line and excerpt.
    line: int = 0
    text: bytes = b""
    spoils_event: bool = False  # that event is unreadable, so no frame follows for it
