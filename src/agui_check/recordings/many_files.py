"""Checking many files, on any executor."""

import os
from collections.abc import Generator, Iterable, Sequence
from typing import TYPE_CHECKING, Any

from agui_check.base.errors import describe_error
from agui_check.base.untrusted import printable
from agui_check.config.options import Options, configure
from agui_check.recordings.chunks import OnBytes
from agui_check.recordings.files import check_file
from agui_check.results.report import Failure, Report

if TYPE_CHECKING:
    from concurrent.futures import Executor

# Small files go to a worker together, but every worker is to get several lots.
_MOST_IN_A_LOT = 32
_FEWEST_LOTS = 256


class Lost(Failure):
    """A file whose worker died, perhaps over another file."""


def check_many(
    paths: Iterable[str | os.PathLike[str]],
    request: object = None,
    *,
    executor: "Executor | None" = None,
    **settings: Any,
) -> list[Report | Failure]:
    """One result for each path, in order. A file that cannot be checked gives a `Failure`."""
    if isinstance(paths, str):
        raise TypeError("check_many takes a list of paths, not one")
    names = [os.fspath(path) for path in paths]
    return [
        Failure(each.target, each.problem) if isinstance(each, Report) and each.problem else each
        for each in results_of(names, request, configure(**settings), executor)
    ]


def results_of(
    paths: Sequence[str],
    request: object,
    options: Options,
    executor: "Executor | None",
    on_bytes: OnBytes | None = None,
) -> Generator[Report | Failure, None, None]:
    if executor is None:
        yield from (_result_of(path, request, options, on_bytes) for path in paths)
        return
    if request is not None:  # pickle cannot follow nesting as deep as JSON can
        from agui_check.exchange.exchange import given_request

        request = given_request(request)
    size = max(1, min(_MOST_IN_A_LOT, len(paths) // _FEWEST_LOTS))
    lots = [paths[start : start + size] for start in range(0, len(paths), size)]
    futures = [executor.submit(_check_lot, lot, request, options) for lot in lots]
    for lot, future in zip(lots, futures, strict=True):
        try:
            yield from future.result()
        except Exception as error:  # a worker was lost, with whatever its executor raises for that
            yield from (
                Lost(printable(path), printable(f"its worker failed: {error!r}")) for path in lot
            )


def _check_lot(paths: Sequence[str], request: object, options: Options) -> list[Report | Failure]:
    return [_result_of(path, request, options, None) for path in paths]


def _result_of(
    path: str, request: object, options: Options, on_bytes: OnBytes | None
) -> Report | Failure:
    try:
        return check_file(path, request, options, on_bytes)
    except Exception as error:  # the other files are still to get their results
        return Failure(printable(path), printable(describe_error(error)))
