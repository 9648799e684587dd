"""`agui-check shrink FILE --rule ID`"""

import sys
from typing import Any

import click
from msgspec.structs import replace

from agui_check.base.atomic import write_whole
from agui_check.base.errors import CheckError
from agui_check.base.secrets import Secrets
from agui_check.base.untrusted import printable
from agui_check.base.wording import plural
from agui_check.cli import destinations
from agui_check.cli import params as shared
from agui_check.cli.console import emit, inform
from agui_check.config.options import configure, rule_named
from agui_check.config.project import find_project
from agui_check.recordings import har_writer
from agui_check.recordings.files import suffix_of
from agui_check.recordings.pieces import Piece, joined
from agui_check.shrinking.redact import Redaction
from agui_check.shrinking.reproduction import Reproduction, StreamReproduction
from agui_check.shrinking.search import Search
from agui_check.shrinking.sources import reproduce
from agui_check.shrinking.thread_reproduction import ThreadReproduction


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
    suffix, request = suffix_of(destination or ""), shared.request_from(params)
    try:
        reproduction, secrets = reproduce(file, request, options, rule.id, suffix)
    except CheckError as error:
        raise CheckError(f"{file}: {error}") from None

    search = Search(reproduction)
    search.shrink()
    pieces, remarks = search.pieces, []
    if isinstance(reproduction, ThreadReproduction):
        remarks.append("it is a HAR file, with the HTTP exchanges around them")
    elif isinstance(reproduction, StreamReproduction) and not reproduction.drop_request(pieces):
        remarks.append("it needs the request, as --input")
    if params["redact"]:
        redaction = Redaction(reproduction, pieces)
        pieces = redaction.pieces
        if redaction.kept:
            remarks.append(f"{plural(redaction.kept, 'value')} could not be blanked")
    if search.timed_out:
        remarks.append("the search ran out of time")

    _deliver(_render(reproduction, pieces, secrets, as_sse=suffix == ".sse"), destination)
    kept, total = (sum(not p.is_request for p in some) for some in (pieces, reproduction.pieces))
    inform("; ".join([f"kept {kept:,} of {plural(total, 'event')}", *remarks]))


def _render(
    reproduction: Reproduction, pieces: list[Piece], secrets: Secrets, *, as_sse: bool
) -> bytes:
    if isinstance(reproduction, ThreadReproduction):
        exchanges = reproduction.exchanges(pieces)
        for exchange in exchanges:
            exchange.secrets = secrets
        return har_writer.render(exchanges)
    if as_sse:
        pieces = [piece.as_sse() for piece in pieces]
    return secrets.blank(joined(pieces))


def _deliver(body: bytes, destination: str | None) -> None:
    if destination is not None:
        write_whole(destination, body)
    elif sys.stdout.isatty():
        emit("\n".join(map(printable, body.decode(errors="replace").split("\n"))))
    else:
        emit(body)
