"""Writing a file whole or not at all."""

import os
from contextlib import suppress

from agui_check.errors import CheckError


def write_whole(path: str, content: str | bytes) -> None:
    destination = os.path.realpath(path)
    is_device = os.path.exists(path) and not os.path.isfile(path)  # such as /dev/stdout
    draft = path if is_device else f"{destination}.{os.getpid()}.tmp"
    try:
        with open(draft, "wb" if is_device else "xb") as file:
            file.write(content.encode() if isinstance(content, str) else content)
        if not is_device:
            os.replace(draft, destination)
    except OSError as error:
        raise CheckError(f"cannot write {path}: {error.strerror}") from None
    finally:
        if not is_device:
            with suppress(OSError):
                os.remove(draft)
