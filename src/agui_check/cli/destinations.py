"""Making sure, before any work, that writing the outputs will destroy nothing."""

import os
from collections.abc import Iterable
from contextlib import suppress

from agui_check.base.atomic import is_device
from agui_check.base.errors import OptionError
from agui_check.recordings.folders import is_recording


def _identity(path: str | int) -> object:
    """The same for every name of one file."""
    with suppress(OSError):
        status = os.stat(path)
        return status.st_dev, status.st_ino
    return os.path.realpath(path) if isinstance(path, str) else path


def vet(outputs: dict[str, str], inputs: Iterable[str | int]) -> None:
    """`outputs` are paths by option. An input may be a file descriptor."""
    taken: dict[object, str] = dict.fromkeys(map(_identity, inputs), "an input") if outputs else {}
    for option, path in outputs.items():
        folder = os.path.dirname(os.path.realpath(path))
        if os.path.isdir(path) or not path:
            raise OptionError(f"{option} needs a file's name, and {path!r} is not one")
        if is_device(path):
            continue
        if other := taken.get(_identity(path)):
            raise OptionError(f"{option} {path} would overwrite {other}")
        if not (os.path.isdir(folder) and os.access(folder, os.W_OK)):
            raise OptionError(f"{option} {path}: its folder does not exist, or cannot be written")
        # `--json-file *.sse` is an easy slip.
        if option.endswith("-file") and os.path.exists(path) and is_recording(path):
            raise OptionError(f"{option} {path} would overwrite a recording")
        taken[_identity(path)] = f"the file of {option}"
