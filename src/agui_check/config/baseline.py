"""Baselines: the findings that are known, and are not to fail a check."""

import os
from pathlib import Path
from typing import Any

import msgspec
from msgspec import Struct

from agui_check.base.errors import CheckError
from agui_check.config.entries import HABITS, rules_in

FORMAT_VERSION = 2


class _Versioned(Struct):
    version: int


class _Version1(_Versioned):
    accepted: dict[str, str]


class Entry(Struct):
    remark: str = ""
    seen: list[str] = []  # the places, such as `file a.sse` or `scenario probe /agent plain`


class Baseline(_Versioned, omit_defaults=True, forbid_unknown_fields=True):
    accepted: dict[str, Entry]
    broad: dict[str, str] = {}  # the entries of version 1, with their remarks
    exercised: dict[str, list[str]] = {}  # the scenarios of each suite

    def settings(self, path: str, suite: str = "probe") -> dict[str, Any]:
        """Its part of `Options`."""
        return {
            "baseline": {name: _confines(name, entry) for name, entry in self.accepted.items()},
            "broad_baseline": frozenset(self.broad),
            "baseline_folder": os.path.realpath(os.path.dirname(path)),
            "exercised": frozenset(self.exercised.get(suite, ())),
        }


def _confines(name: str, entry: Entry) -> frozenset[str]:
    """The scenarios that it is confined to. What even a plain run shows, any scenario may."""
    seen = {place.split()[-1] for place in entry.seen if place.startswith("scenario ")}
    return frozenset(() if "plain" in seen or HABITS.intersection(rules_in(name)) else seen)


def read(path: str) -> Baseline:
    import json

    try:
        stored = json.loads(Path(path).read_bytes())
        version = msgspec.convert(stored, _Versioned).version
        if version > FORMAT_VERSION:
            raise CheckError(
                f"baseline {path} was written by a newer agui-check; upgrade to read it"
            )
        if version == FORMAT_VERSION:
            return msgspec.convert(stored, Baseline)
        return Baseline(FORMAT_VERSION, {}, msgspec.convert(stored, _Version1).accepted)
    except FileNotFoundError:
        raise CheckError(f"baseline {path} does not exist; --update-baseline writes it") from None
    except OSError as error:
        raise CheckError(f"baseline {path} cannot be read: {error.strerror}") from None
    except (ValueError, RecursionError, msgspec.ValidationError) as error:
        raise CheckError(f"{path} is not a baseline: {error}") from None
