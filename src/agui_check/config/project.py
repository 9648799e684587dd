"""The `[tool.agui-check]` table of pyproject.toml."""

import os
import sys
from typing import Annotated, Any

import msgspec
from msgspec import Meta, Struct

from agui_check.base.errors import OptionError
from agui_check.base.limits import TIMEOUT_SECONDS
from agui_check.config.options import Options, configure, require_choice

_CHECK_KEYS = (
    "spec",
    "client",
    "rules",
    "off",
    "features",
    "fail-on",
    "max-warnings",
    "max-findings",
    "keepalive",
)
_OTHER_KEYS = "baseline", "timeout", "jobs"


class Project(Struct, frozen=True):
    options: Options = Options()
    path: str | None = None  # of the pyproject.toml
    baseline: str | None = None
    timeout: Annotated[float, Meta(gt=0)] = TIMEOUT_SECONDS
    jobs: Annotated[int, Meta(gt=0)] | None = None


def find_project(folder: str) -> Project:
    """The settings of the nearest pyproject.toml that has any, in `folder` or above it."""
    folder = os.path.abspath(folder)
    while True:
        path = os.path.join(folder, "pyproject.toml")
        try:
            if (table := _read_table(path)) is not None:
                return _interpret(table, path)
        except (OSError, ValueError, msgspec.ValidationError) as error:
            raise OptionError(f"{path}: {error}") from None
        if folder == os.path.dirname(folder):
            return Project()
        folder = os.path.dirname(folder)


def _read_table(path: str) -> dict[str, Any] | None:
    if not os.path.isfile(path):
        return None
    with open(path, encoding="utf-8-sig") as file:
        text = file.read()
    if "agui-check" not in text:  # most projects have no table, and need not wait for a parser
        return None
    if sys.version_info >= (3, 11):
        import tomllib
    else:
        import tomli as tomllib

    tools = msgspec.convert(tomllib.loads(text).get("tool", {}), dict[str, Any])
    table: dict[str, Any] | None = msgspec.convert(tools.get("agui-check"), dict[str, Any] | None)
    return table


def _interpret(table: dict[str, Any], path: str) -> Project:
    for key in table:
        require_choice("key in [tool.agui-check]", key, (*_CHECK_KEYS, *_OTHER_KEYS))
    settings = {key.replace("-", "_"): table[key] for key in _CHECK_KEYS if key in table}
    project = msgspec.convert({key: table[key] for key in _OTHER_KEYS if key in table}, Project)
    baseline = project.baseline and os.path.join(os.path.dirname(path), project.baseline)
    return msgspec.structs.replace(
        project, options=configure(**settings), path=path, baseline=baseline
    )
