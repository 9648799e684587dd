"""Writing a file whole or not at all."""

import os
from collections.abc import Iterable
from contextlib import suppress

from agui_check.base.errors import CheckError


def is_device(path: str) -> bool:
    """Such as a pipe, or /dev/stdout even when that leads to a file."""
    return path.startswith(("/dev/std", "/dev/fd/")) or (
        os.path.exists(path) and not os.path.isfile(path)
    )


def write_whole(path: str, content: str | bytes | Iterable[bytes]) -> None:
    data = content.encode() if isinstance(content, str) else content
    pieces = [data] if isinstance(data, bytes) else data
    try:
        if is_device(path):
            with open(path, "ab") as file:
                file.writelines(pieces)
        else:
            _replace(os.path.realpath(path), pieces)
    except OSError as error:
        raise CheckError(f"cannot write {path}: {error.strerror}") from None


def _replace(path: str, pieces: Iterable[bytes]) -> None:
    draft = f"{path}.{os.getpid()}.tmp"
    try:
        with open(draft, "xb") as file:
            if os.path.exists(path):
                os.chmod(draft, os.stat(path).st_mode)
            file.writelines(pieces)
        os.replace(draft, path)
    finally:
        with suppress(FileNotFoundError):
            os.remove(draft)
