"""The client's copy of a value that snapshots and patches keep up to date."""

import re
from collections.abc import Iterator, Sequence
from typing import Any

from msgspec import Raw

from agui_check.base.jsontext import loads
from agui_check.base.untrusted import quote
from agui_check.schema.patch import Patchable, PatchError, Path, parse_pointer
from agui_check.schema.values import Move, Operation, Test

# An index, or a key that looks like a generated id.
_GENERATED = re.compile(
    r"(?:^|[-_])\d+$|^(?=.*\d)[\da-f-]{6,}$|\d\D+\d|\d{4}|(?:[A-Z][a-z]{0,3}){6}"
)
_HERE = object()
_Tree = dict[object, Any]


class Replica:
    """It remembers where failed patches left it behind the producer's value.

    A later patch that fails in one of those places is a consequence, not a fault of its own.
    """

    def __init__(self, snapshot: Any) -> None:
        self._snapshot = snapshot
        self._document: Patchable | None = None
        self._stale: _Tree = {}

    @property
    def document(self) -> Patchable:
        if self._document is None:
            snapshot, self._snapshot = self._snapshot, None
            self._document = Patchable(loads(snapshot) if isinstance(snapshot, Raw) else snapshot)
        return self._document

    def apply(self, patch: Sequence[Operation]) -> PatchError | None:
        """Apply the patch, and return its failure if that is a new fault."""
        try:
            self.document.apply(patch)
        except PatchError as error:
            echoes = self._is_stale(error.path)
            for path in (error.path, *_changed_by(patch)):
                self._mark_stale(path)
            return None if echoes else error
        return None

    def lose_track(self) -> None:
        self._mark_stale([])

    def _is_stale(self, path: Path) -> bool:
        node = self._stale
        for token in path:
            if _HERE in node:
                return True
            if token not in node:
                return False
            node = node[token]
        return bool(node)

    def _mark_stale(self, path: Path) -> None:
        node = self._stale
        # A change to an array's entries shifts those behind it.
        for token in path[:-1] if path and (path[-1] == "-" or path[-1].isdigit()) else path:
            node = node.setdefault(token, {})
        node[_HERE] = True


def _changed_by(patch: Sequence[Operation]) -> Iterator[Path]:
    for operation in patch:
        if not isinstance(operation, Test):
            yield parse_pointer(operation.path)
        if isinstance(operation, Move):
            yield parse_pointer(operation.source)


def describe_failure(patch: Sequence[Operation], error: PatchError) -> tuple[str, str]:
    """A failure in words, and its cause for a baseline."""
    operation = patch[error.position]
    general = "/".join(
        "*" if _GENERATED.search(part[:100]) else part for part in operation.path.split("/")
    )
    op = operation.__struct_config__.tag
    return f"cannot {op} {quote(operation.path)}: {error.reason}", f"{op} {general}"
