"""Baselines: the kinds of finding that are known, and are not to fail a check."""

from collections import Counter
from collections.abc import Iterable
from pathlib import Path

import msgspec
from msgspec import Struct

from agui_check.errors import CheckError
from agui_check.report.json import dumps
from agui_check.report.words import plural
from agui_check.result import Report
from agui_check.rules import RULES

FORMAT_VERSION = 1


class _Versioned(Struct):
    version: int


class _File(_Versioned):
    accepted: dict[str, str]  # each kind, with a remark for people


def read(path: str) -> dict[str, str]:
    import json

    try:
        stored = json.loads(Path(path).read_bytes())
        if msgspec.convert(stored, _Versioned).version > FORMAT_VERSION:
            raise CheckError(
                f"baseline {path} was written by a newer agui-check; upgrade to read it"
            )
        return msgspec.convert(stored, _File).accepted
    except FileNotFoundError:
        raise CheckError(f"baseline {path} does not exist; --update-baseline writes it") from None
    except OSError as error:
        raise CheckError(f"baseline {path} cannot be read: {error.strerror}") from None
    except (ValueError, RecursionError, msgspec.ValidationError) as error:
        raise CheckError(f"{path} is not a baseline: {error}") from None


def occurring(reports: Iterable[Report]) -> Counter[str]:
    kinds: Counter[str] = Counter()
    for report in reports:
        kinds.update(report.accepted)
    return kinds


def render(kinds: Iterable[str], remarks: dict[str, str]) -> str:
    """An entry keeps the remark that it had, and a new one gets its rule's title."""
    accepted = {kind: remarks.get(kind) or RULES[kind.split()[0]].title for kind in sorted(kinds)}
    return dumps(_File(FORMAT_VERSION, accepted))


def describe_use(entries: Iterable[str], kinds: Counter[str]) -> list[str]:
    unused = [
        f"this baseline entry no longer occurs: {kind}" for kind in entries if kind not in kinds
    ]
    return [f"the baseline accepted {plural(sum(kinds.values()), 'finding')}", *unused]
