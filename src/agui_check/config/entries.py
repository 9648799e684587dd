"""How a baseline's entries are spelled. Files store them, so the spelling never changes."""

import os
import re
from functools import lru_cache

from agui_check.base.untrusted import clip, printable

# The ways of a serializer or a server, which are the same for every tool and in every scenario.
HABITS = frozenset(
    f"AGUI{n:03}" for n in (17, 18, 19, 504, 506, 507, 509, 510, 511, 512, 902, 903, 906, 907, 908)
)
# Nothing in the stream tells one of these from another, so the file does.
OF_THE_FILE = frozenset({"AGUI003", "AGUI009", "AGUI305", "AGUI508", "AGUI517"})

_WORD = r"(?i)[\da-f]{8}(?:-[\da-f]{4}){3}-[\da-f]{12}|\d{4}(?:[-:.T_]\d\d){2,}|[a-z\d]+"
_GENERATED = (
    r"^\d{4}[-:.T_]|-|\d{6}|^(?=.*\d)[\da-fA-F]{6,}$|^(?=.*\d\D+\d)(?:.{12}|(?!.*[A-Z][a-z]{3}).*[a-z].*[A-Z])"
    r"|^(?=.*\d).{24}|(?:[A-Z]+[a-z]{1,2}){6}|[a-z]{24}"
)
_TEMPORARY = r"tmp\.?\w{6,}|pytest-\d+"


@lru_cache(maxsize=1024)
def generalise(text: str) -> str:
    """With `*` for each word that looks generated, as ids, times and tokens do."""
    text = re.sub(_WORD, lambda word: "*" if re.search(_GENERATED, word[0]) else word[0], text)
    # An id may have separators of its own.
    return re.sub(r"\*(?:[-_][\w*]+)+", "*", text)


def entry_of(kind: str, about: str) -> str:
    return f"{kind} ({printable(clip(about, 200))})" if about else kind


def rules_in(entry: str) -> list[str]:
    """Its rule, and the rule that AGUI020 follows from."""
    rule, *words = entry.partition(" (")[0].split(" ")
    return [rule, *words[-1:]] if rule == "AGUI020" else [rule]


def name_folder(path: str, root: str) -> str:
    """As seen from the baseline's folder `root`, with a slash at its end unless it is that one."""
    path = os.path.realpath(path)
    same_drive = os.path.splitdrive(path)[0] == os.path.splitdrive(root)[0]
    parts = (os.path.relpath(path, root) if same_drive else path).split(os.sep)
    parts = ["*" if re.fullmatch(_TEMPORARY, part) else part for part in parts]
    name = "".join(f"{part}/" for part in parts if part != ".")
    # The way to a temporary folder elsewhere differs from one machine to the next.
    return printable(re.sub(r"^\.\./.*\*", "*", name))


def name_file(path: str, root: str) -> str:
    folder, name = os.path.split(path)
    return name_folder(folder, root) + printable(name)
