"""The files of a check: finding them, spreading them over cores, and showing progress."""

import os
import signal
from collections.abc import Generator, Iterator
from contextlib import closing, contextmanager
from typing import TYPE_CHECKING

from agui_check.cli.progress import ProgressBar
from agui_check.config.options import Options
from agui_check.recordings.many_files import Lost, results_of
from agui_check.results.report import Failure, Report

if TYPE_CHECKING:
    from concurrent.futures import Executor

# Starting workers takes as long as checking this much, and each file counts for a little.
_WORTH_WORKERS = 16 * 1024 * 1024
_COST_OF_A_FILE = 64 * 1024


def check_files(
    paths: list[str], request: object, options: Options, jobs: int | None
) -> Iterator[Report | Failure]:
    sizes = [os.path.getsize(path) if os.path.isfile(path) else None for path in paths]
    total = sum(filter(None, sizes))
    if None in sizes and any(os.path.exists(p) and not os.path.isfile(p) for p in paths):
        jobs = 1  # a worker might not be able to open this process's pipe
    elif jobs is None:
        jobs = _cores() if total + _COST_OF_A_FILE * len(paths) > _WORTH_WORKERS else 1
    jobs = min(jobs, len(paths))
    with ProgressBar(total) as bar:
        results = (
            _on_workers(paths, request, options, jobs)
            if jobs > 1
            else results_of(paths, request, options, None, bar.advance)
        )
        with closing(results):
            for size, result in zip(sizes, results, strict=True):
                bar.hide()
                yield result
                bar.advance((size or 0) if jobs > 1 else 0)


def _on_workers(
    paths: list[str], request: object, options: Options, jobs: int
) -> Generator[Report | Failure, None, None]:
    """A killed worker breaks the whole pool, so the first lost file is tried again alone."""
    done = 0
    while done < len(paths):
        with _workers(jobs) as pool:
            for result in results_of(paths[done:], request, options, pool):
                if isinstance(result, Lost):
                    break
                yield result
                done += 1
        if done < len(paths):
            with _workers(1) as pool:
                yield from results_of([paths[done]], request, options, pool)
            done += 1


def _cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def _leave_signals_to_the_parent() -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    signal.signal(signal.SIGTERM, signal.SIG_DFL)


@contextmanager
def _workers(count: int) -> Iterator["Executor"]:
    import multiprocessing
    from concurrent.futures import ProcessPoolExecutor

    with ProcessPoolExecutor(count, initializer=_leave_signals_to_the_parent) as pool:
        try:
            yield pool
        except BaseException:
            for worker in multiprocessing.active_children():
                worker.terminate()
            raise
