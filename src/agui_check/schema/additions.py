"""What each edition after 1.0 added to the schema. To an earlier one it is undescribed."""

from collections.abc import Callable
from functools import cache
from typing import Any, TypeVar, get_args

from msgspec import UNSET, Struct, structs

from agui_check.rules.editions import OLDEST, Edition, is_before

_Kind = TypeVar("_Kind", bound=type[Struct])

# By class and attribute; None stands for the class itself.
ADDITIONS: dict[tuple[type, str | None], Edition] = {}


def added(edition: Edition, *attributes: str) -> Callable[[_Kind], _Kind]:
    """Declare that `edition` added these optional fields, or with none named, the whole type."""

    def declare(kind: _Kind) -> _Kind:
        ADDITIONS.update({(kind, name): edition for name in attributes or [None]})
        return kind

    return declare


@cache
def describes(edition: Edition, kind: type, attribute: str | None = None) -> bool:
    return not any(is_before(edition, ADDITIONS.get((k, attribute), OLDEST)) for k in kind.__mro__)


def exceeds(value: Any, edition: Edition) -> bool:
    """Whether a decoded value holds, at any depth, something that `edition` does not describe."""
    if isinstance(value, list):
        return any(exceeds(item, edition) for item in value)
    if not isinstance(value, Struct):
        return False
    kind: type = type(value)
    return not describes(edition, kind) or any(
        (member := getattr(value, name)) is not UNSET
        and (not describes(edition, kind, name) or exceeds(member, edition))
        for name in _attributes_to_watch(kind)
    )


def may_exceed(annotation: Any) -> bool:
    """Whether a value of this type can hold an addition."""
    if not ADDITIONS:
        return False
    if parts := get_args(annotation):
        return any(map(may_exceed, parts))
    if not (isinstance(annotation, type) and issubclass(annotation, Struct)):
        return False
    return not describes(OLDEST, annotation) or bool(_attributes_to_watch(annotation))


@cache
def _attributes_to_watch(kind: type[Struct]) -> list[str]:
    return [
        field.name
        for field in structs.fields(kind)
        if not describes(OLDEST, kind, field.name) or may_exceed(field.type)
    ]
