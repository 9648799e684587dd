"""`agui-check shrink FILE --rule ID`"""

import sys
from collections.abc import Iterator
from typing import Any

import click
from msgspec.structs import replace

from agui_check.base.atomic import write_whole
from agui_check.base.errors import CheckError
from agui_check.base.untrusted import printable
from agui_check.base.wording import plural
from agui_check.cli import destinations
from agui_check.cli import params as shared
from agui_check.cli.console import emit, inform
from agui_check.config.options import configure, rule_named
from agui_check.config.project import find_project
from agui_check.recordings.chunks import open_chunks, read_whole
from agui_check.recordings.curl import STATUS_LINE, read_head
from agui_check.recordings.files import HAR_START, suffix_of
from agui_check.recordings.har_reader import exchanges_in
from agui_check.shrinking.redact import Redaction
from agui_check.shrinking.reproduction import Reproduction
from agui_check.shrinking.search import Search


@click.command()
@click.argument("file", type=shared.FILE)
@click.option(
    "--rule",
    "rule_id",
    required=True,
    metavar="ID",
    shell_complete=shared.complete_rule,
    help="The rule whose first finding to keep.",
)
@click.option(
    "--redact", is_flag=True, help="Blank text, arguments and state where the finding survives it."
)
@click.option(
    "-o", "--output", type=shared.FILE, metavar="FILE", help="Write here instead of to stdout."
)
@shared.input_option
@shared.spec_option
def shrink(file: str, rule_id: str, **params: Any) -> None:
    """Cut a recording down to the few events that still show a finding."""
    rule, destination = rule_named(rule_id), params["output"]
    if destination is not None:
        destinations.vet({"--output": destination}, filter(None, (file, params["input"])))
    base = find_project(".").options
    levels = {id: level for id, level in base.rules.items() if id != rule.id}
    options = configure(replace(base, rules=levels), spec=params["spec"] or base.spec)
    reproductions = (
        Reproduction(body, request, options, rule.id, is_sse=suffix_of(file) == ".sse")
        for body, request in _bodies(file, shared.request_from(params))
    )
    reproduction = next(
        (reproduction for reproduction in reproductions if reproduction.found), None
    )
    if (
        reproduction is None
        or not reproduction.pieces
        or not reproduction.accepts(reproduction.pieces)
    ):
        problem = "is not in its events" if reproduction else "is not among its findings"
        raise CheckError(f"{file}: {rule.id} {problem}")
    search = Search(reproduction)
    search.shrink()
    needs_request = reproduction.request is not None and not reproduction.drop_request(
        search.pieces
    )
    pieces, remarks = search.pieces, []
    if params["redact"]:
        redaction = Redaction(reproduction, pieces)
        pieces = redaction.pieces
        remarks += (
            [f"{plural(redaction.kept, 'value')} could not be blanked"] if redaction.kept else []
        )
    remarks += ["it needs the request, as --input"] if needs_request else []
    remarks += ["the search ran out of time"] if search.timed_out else []
    as_sse = not reproduction.is_sse and suffix_of(destination or "") == ".sse"
    _deliver(
        b"".join(b"data: " + p.wire + b"\n" if as_sse else p.wire for p in pieces), destination
    )
    inform(
        "; ".join(
            [f"kept {len(pieces):,} of {plural(len(reproduction.pieces), 'event')}", *remarks]
        )
    )


def _bodies(file: str, request: object) -> Iterator[tuple[bytes, object]]:
    try:
        with open(file, "rb") as opened:
            chunks = open_chunks(opened)
            if HAR_START.match(chunks.peek(64)):
                yield from (
                    (bytes(exchange.body or b""), sent)
                    for exchange, sent, _ in exchanges_in(chunks)
                )
                return
            if STATUS_LINE.match(chunks.peek(64)):
                read_head(chunks)
            yield bytes(read_whole(chunks)), request
    except OSError as error:
        raise CheckError(f"{file}: cannot be read: {error.strerror}") from None


def _deliver(body: bytes, destination: str | None) -> None:
    if destination is not None:
        write_whole(destination, body)
    elif sys.stdout.isatty():
        emit("\n".join(map(printable, body.decode(errors="replace").split("\n"))))
    else:
        emit(body)
