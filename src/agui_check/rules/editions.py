"""The editions of the protocol, in order, and which of them judges a run or a request.

A new edition is data: its name here, one more level for each rule whose severity changes, and
`@added` (schema/additions.py) on its new types and fields.
"""

import re
from collections.abc import Iterable
from typing import Literal, get_args

Edition = Literal["0.x", "1.0"]
EDITIONS: tuple[Edition, ...] = get_args(Edition)
OLDEST, LATEST = EDITIONS[0], EDITIONS[-1]

Version = tuple[int, int]
_VERSION = re.compile(r"0*(\d{1,9})\.0*(\d{1,9})", re.ASCII)


def parse_version(declared: str) -> Version | None:
    match = _VERSION.fullmatch(declared)
    return (int(match[1]), int(match[2])) if match else None


# The oldest edition had no protocolVersion, so nothing can declare it.
DECLARABLE = {edition: version for edition in EDITIONS if (version := parse_version(edition))}


def choose_edition(declared: object, spec: Edition | None) -> Edition:
    """The edition for this `protocolVersion`: the latest that it reaches, unless `spec` names one.

    A version that reaches none, or is malformed, gets the first edition that had the field.
    """
    if spec or not isinstance(declared, str):
        return spec or OLDEST
    if declared in DECLARABLE:
        return declared
    version = parse_version(declared) or (0, 0)
    reached = [edition for edition, first in DECLARABLE.items() if first <= version]
    return reached[-1] if reached else EDITIONS[1]


def is_before(edition: Edition, other: Edition) -> bool:
    return EDITIONS.index(edition) < EDITIONS.index(other)


def in_order(names: Iterable[str]) -> list[Edition]:
    return sorted(set(EDITIONS).intersection(names), key=EDITIONS.index)
