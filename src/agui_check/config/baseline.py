"""Baselines: the kinds of finding that are known, and are not to fail a check."""

from pathlib import Path

import msgspec
from msgspec import Struct

from agui_check.base.errors import CheckError

FORMAT_VERSION = 1


class _Versioned(Struct):
    version: int


class BaselineFile(_Versioned):
    accepted: dict[str, str]  # each kind, with a remark for people


def read(path: str) -> dict[str, str]:
    import json

    try:
        stored = json.loads(Path(path).read_bytes())
        if msgspec.convert(stored, _Versioned).version > FORMAT_VERSION:
            raise CheckError(
                f"baseline {path} was written by a newer agui-check; upgrade to read it"
            )
        return msgspec.convert(stored, BaselineFile).accepted
    except FileNotFoundError:
        raise CheckError(f"baseline {path} does not exist; --update-baseline writes it") from None
    except OSError as error:
        raise CheckError(f"baseline {path} cannot be read: {error.strerror}") from None
    except (ValueError, RecursionError, msgspec.ValidationError) as error:
        raise CheckError(f"{path} is not a baseline: {error}") from None
