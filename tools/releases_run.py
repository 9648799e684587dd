"""Prove the table of older clients against every release: releases_run.py SEEDS [FOLDER ...]

The streams are each row's example, each rule's, seeded conversations, and the .sse, .jsonl and .pb
files in the folders. On each that we pass, `client` must fail exactly the releases that abort.
"""

import json
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from support.conversations import conversation
from support.mutations import mutant
from support.releases import RELEASES, Releases, bodies_of, named_by
from support.streams import body_of, sse
from support.witness import Witness

from agui_check import CheckError, check
from agui_check.rules import RULES
from agui_check.rules.editions import EDITIONS
from agui_check.rules.older_clients import ABORTS

Stream = tuple[str, bytes, Any]  # a name, a body and its request


def generated(seeds: int, witness: Witness) -> Iterator[Stream]:
    for row in ABORTS:
        yield from ((row.name, body, None) for body in bodies_of(row, witness))
    for rule in RULES.values():
        for example in rule.bad, rule.good:
            for edition in EDITIONS if rule.layer == "core" and example.repeat == 1 else ():
                yield f"{rule.id} in {edition}", body_of(example, edition), example.request
    for seed in range(seeds):
        yield f"conversation {seed}", sse(*conversation(seed, versioned=seed % 2)), None
        yield f"mutant {seed}", sse(*mutant(seed)), None


def saved(folders: list[str]) -> Iterator[Stream]:
    for path in sorted(path for folder in folders for path in Path(folder).rglob("*")):
        if path.suffix in (".sse", ".jsonl", ".pb"):
            body, asked = path.read_bytes(), path.with_suffix(".input.json")
            if path.suffix == ".jsonl":
                body = b"".join(b"data: %s\n\n" % line for line in body.splitlines() if line)
            yield str(path), body, json.loads(asked.read_bytes()) if asked.exists() else None


def is_legal(body: bytes, request: Any) -> bool:
    try:
        return check(body, request).ok
    except CheckError:
        return False


def main() -> int:
    legal = faults = 0
    with Releases() as releases, Witness() as witness:
        for row in ABORTS:
            aborting = releases.aborting(RELEASES, next(bodies_of(row, witness)))
            if aborting != named_by(row, RELEASES):
                faults += 1
                print(f"{row.name}: the table says {row.releases}, but these abort: {aborting}")
        for name, body, request in *generated(int(sys.argv[1]), witness), *saved(sys.argv[2:]):
            if is_legal(body, request):
                legal += 1
                if wrong := releases.disagreements(RELEASES, body, request):
                    faults += 1
                    print(f"{name}: {' '.join(wrong)}: {[*wrong.values()][-1]}", flush=True)
    print(f"{len(ABORTS)} rows, {legal} streams, {len(RELEASES)} releases: {faults} disagree")
    return int(faults > 0)


if __name__ == "__main__":
    sys.exit(main())
