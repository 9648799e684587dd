"""RFC 6902, applied in place: an undo log makes a patch atomic without copying the document."""

from collections.abc import Sequence
from typing import Any

from agui_check.base.errors import LimitError
from agui_check.base.limits import COPIED_VALUES, COPIED_VALUES_IN_ALL
from agui_check.base.untrusted import quote
from agui_check.schema.values import (
    Add,
    Copy,
    Move,
    Operation,
    Remove,
    Replace,
    Test,
    pointer_token,
)

Path = list[str]

_INSERTED: Any = object()
_REMOVED_FROM_LIST: Any = object()


class PatchError(Exception):
    def __init__(self, reason: str, path: Path) -> None:
        self.reason = reason
        self.path = path  # the part of the document that is not as the patch expects
        self.position = 0  # of the operation in its patch


def parse_pointer(pointer: str) -> Path:
    tokens = pointer.split("/")[1:]
    if "~" in pointer:
        return [token.replace("~1", "/").replace("~0", "~") for token in tokens]
    return tokens


def format_pointer(path: Sequence[str]) -> str:
    return "".join("/" + pointer_token(token) for token in path)


class Patchable:
    """A JSON value. It takes ownership of the values in the patches that it is given."""

    def __init__(self, value: Any) -> None:
        self._root = [value]  # a container, so that the root is set like any other member
        self._undo: list[tuple[Any, Any, Any]] = []
        self._copied = 0
        self._weigh_at = COPIED_VALUES

    @property
    def value(self) -> Any:
        return self._root[0]

    def apply(self, patch: Sequence[Operation]) -> None:
        """Apply every operation, or raise PatchError and change nothing."""
        self._undo.clear()
        for position, operation in enumerate(patch):
            try:
                self._perform(operation)
            except PatchError as error:
                self.revert()
                error.position = position
                raise

    def revert(self) -> None:
        """Undo the last patch."""
        while self._undo:
            container, key, previous = self._undo.pop()
            if previous is _INSERTED:
                del container[key]
            elif key is _REMOVED_FROM_LIST:
                container.insert(*previous)
            else:
                container[key] = previous

    def _perform(self, operation: Operation) -> None:
        path = parse_pointer(operation.path)
        if isinstance(operation, Add):
            self._add(path, operation.value)
        elif isinstance(operation, Replace):
            self._set(*self._find(path), operation.value)
        elif isinstance(operation, Remove):
            self._remove(path)
        elif isinstance(operation, Test):
            if not _equal(self._get(path), operation.value):
                raise PatchError(f"the value at {quote(operation.path)} is different", path)
        elif isinstance(operation, Copy):
            self._add(path, self._clone(self._get(parse_pointer(operation.source))))
        elif isinstance(operation, Move):
            source = parse_pointer(operation.source)
            if path == source:
                self._get(source)
            elif path[: len(source)] == source:
                raise PatchError("a value cannot be moved into itself", source)
            else:
                self._add(path, self._remove(source))

    def _find(self, path: Path, *, adding: bool = False) -> tuple[Any, Any]:
        """The container and key that `path` leads to."""
        container: Any = self._root
        key: Any = 0
        last = len(path) if adding else -1
        for depth, token in enumerate(path, 1):
            container = container[key]
            if type(container) is dict:
                key = token
                found = depth == last or token in container
            elif type(container) is list:
                key = len(container) if token == "-" else _index(token)
                found = 0 <= key < len(container) + (depth == last)
            else:
                parent = path[: depth - 1]
                problem = f"{quote(format_pointer(parent))} is not an object or an array"
                raise PatchError(problem, parent)
            if not found:
                raise PatchError(_absence(container, path, depth), path[:depth])
        return container, key

    def _get(self, path: Path) -> Any:
        container, key = self._find(path)
        return container[key]

    def _set(self, container: Any, key: Any, value: Any) -> None:
        self._undo.append((container, key, container[key]))
        container[key] = value

    def _add(self, path: Path, value: Any) -> None:
        container, key = self._find(path, adding=True)
        if path and type(container) is list:
            container.insert(key, value)
        elif path and key not in container:
            container[key] = value
        else:
            self._set(container, key, value)
            return
        self._undo.append((container, key, _INSERTED))

    def _remove(self, path: Path) -> Any:
        container, key = self._find(path)
        value = container[key]
        if not path:
            self._set(container, key, None)
            return value
        del container[key]
        if type(container) is list:
            self._undo.append((container, _REMOVED_FROM_LIST, (key, value)))
        else:
            self._undo.append((container, key, value))
        return value

    def _clone(self, value: Any) -> Any:
        weight = _weigh(value)
        self._copied += weight
        if self._copied > COPIED_VALUES_IN_ALL:
            raise LimitError(
                f"copy operations have copied more than {COPIED_VALUES_IN_ALL:,} values in all"
            )
        if self._copied > self._weigh_at:
            # Copies may have replaced one another, so the present size decides.
            if _weigh(self.value) + weight > COPIED_VALUES:
                raise LimitError(
                    f"copy operations have made over {COPIED_VALUES:,} values, "
                    "and the state holds as many"
                )
            self._weigh_at = self._copied + COPIED_VALUES
        return copy_of(value)


def _index(token: str) -> int:
    plain = token.isascii() and token.isdigit() and (token[0] != "0" or token == "0")
    return int(token) if plain and len(token) < 19 else -1


def _absence(container: Any, path: Path, depth: int) -> str:
    missing = f"{quote(format_pointer(path[:depth]))} does not exist"
    if type(container) is list:
        return f"{missing} (the array's length is {len(container)})"
    unescaped = ("/".join(path[depth - 1 : end]) for end in range(depth + 1, depth + 9))
    if key := next((key for key in unescaped if key in container), None):
        return f"{missing} (the key {quote(key)} does, but its slash must be written ~1)"
    return missing


def _weigh(value: Any) -> int:
    weight, unweighed = 0, [value]
    while unweighed:
        value = unweighed.pop()
        weight += 1
        if type(value) is dict:
            weight += 1
            unweighed += value.values()
        elif type(value) is list:
            unweighed += value
        elif type(value) is str:
            weight += len(value) // 64
    return weight


def copy_of(value: Any) -> Any:
    root = [value]
    shallow: list[Any] = [root]
    while shallow:
        container = shallow.pop()
        for key, child in container.items() if type(container) is dict else enumerate(container):
            if type(child) in (dict, list):
                container[key] = child.copy()
                shallow.append(container[key])
    return root[0]


def _equal(first: Any, second: Any) -> bool:
    """JSON equality, in which 1 equals 1.0 but not true."""
    pairs = [(first, second)]
    while pairs:
        left, right = pairs.pop()
        if type(left) is dict and type(right) is dict and left.keys() == right.keys():
            pairs += ((value, right[key]) for key, value in left.items())
        elif type(left) is list and type(right) is list and len(left) == len(right):
            pairs += zip(left, right, strict=True)
        elif type(left) in (dict, list) or _scalar(left) != _scalar(right):
            return False
    return True


def _scalar(value: Any) -> tuple[bool, Any]:
    # To a client every number is a double.
    return type(value) is bool, float(value) if type(value) is int and abs(value) < 1e308 else value
