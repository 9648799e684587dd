"""A HAR file that grows as exchanges end, and is whole after each."""

import os
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, nullcontext, suppress
from functools import partial
from itertools import chain
from tempfile import TemporaryFile
from typing import IO

from msgspec import Struct

from agui_check.base.atomic import is_device, write_whole
from agui_check.base.backlog import Backlog
from agui_check.base.errors import CheckError
from agui_check.base.limits import BLOCK_BYTES, UNSAVED_BYTES
from agui_check.base.wording import plural
from agui_check.exchange.exchange import Exchange
from agui_check.recordings.har_writer import HEAD, TAIL, entry_of, notes_of

_PATIENCE_SECONDS = 10


class _Notes(Struct):
    """The end of an entry, which a probe may yet change."""

    text: bytes
    offset: int = 0  # in the file, once it is there


class Recorder:
    """`detached` leaves the writing to a thread, so that no call waits for the disk.

    `errors_conform` says that a run which ends in RUN_ERROR may be what is to be recorded.
    """

    def __init__(self, path: str, *, detached: bool = False, errors_conform: bool = False) -> None:
        self._errors_conform = errors_conform
        self._path = path
        self._backlog = Backlog(UNSAVED_BYTES) if detached else None
        self._open: dict[Exchange, None] = {}
        self._notes: dict[Exchange, _Notes] = {}
        self._problem: str | None = None
        self._dropped = 0
        # Until there is something worth replacing an earlier recording with, a temporary file.
        self._draft: IO[bytes] | None = None
        self._is_in_place = False
        self._end = len(HEAD)  # of the last entry

    def began(self, exchange: Exchange) -> None:
        self._open[exchange] = None

    def ended(self, exchange: Exchange) -> None:
        if exchange not in self._open:
            return
        del self._open[exchange]
        notes, report = _Notes(notes_of(exchange)), exchange.report
        if not self._backlog:  # nothing amends a proxy's exchanges, and they are many
            self._notes[exchange] = notes
        was_checked = bool(not report.problem if report else exchange.checker.cursor.count)
        was_checked &= self._errors_conform or exchange.checker.runs.phase != "failed"
        entry = entry_of(exchange)
        self._do(partial(self._append, entry, notes, was_checked=was_checked), len(entry))

    def amended(self, exchange: Exchange) -> None:
        notes = self._notes.get(exchange)
        if notes and notes.text != (text := notes_of(exchange)):
            self._do(partial(self._amend, notes, text))

    def close(self) -> list[str]:
        """Save the exchanges that are still open. Returns what went wrong."""
        for exchange in [*self._open]:
            self.ended(exchange)
        for exchange in self._notes:
            self.amended(exchange)
        self._do(self._finish)
        problems = [self._problem] if self._backlog is None else self._wait(self._backlog)
        return [*filter(None, problems)]

    def _wait(self, backlog: Backlog) -> list[str | None]:
        left = backlog.drain(_PATIENCE_SECONDS)
        lost = self._dropped + max(left - 1, 0)  # the last job is no exchange
        slow = f"{self._path} was written too slowly, and lacks {plural(lost, 'exchange')}"
        return [self._problem, slow if lost or left else None]

    def _do(self, write: Callable[[], None], size: int = 0) -> None:
        def attempt() -> None:
            try:
                write()
            except OSError as error:
                self._problem = f"cannot write {self._path}: {error.strerror}"
            except CheckError as error:
                self._problem = str(error)

        if not self._backlog:
            attempt()
        elif not self._backlog.offer(attempt, size):
            self._dropped += 1

    def _append(self, entry: bytes, notes: _Notes, *, was_checked: bool) -> None:
        if not self._draft:
            self._draft = TemporaryFile(buffering=0)  # noqa: SIM115
            self._write_at(0, HEAD)
        entry = (b",\n" if self._end > len(HEAD) else b"\n") + entry
        try:
            self._write_at(self._end, entry + notes.text + TAIL)
        except OSError:
            with suppress(OSError):
                self._write_at(self._end, TAIL)
            raise
        notes.offset = self._end + len(entry)
        self._end = notes.offset + len(notes.text)
        path = self._path
        if self._is_in_place or is_device(path):
            return
        if was_checked or not (os.path.exists(path) and os.path.getsize(path)):
            self._replace(self._read(0, self._end + len(TAIL)))

    def _amend(self, notes: _Notes, text: bytes) -> None:
        if not notes.offset:
            return
        after = self._read(notes.offset + len(notes.text), self._end + len(TAIL))
        if self._is_in_place:
            self._replace(chain(self._read(0, notes.offset), [text], after))
        else:
            self._write_at(notes.offset, b"".join([text, *after]))
        growth, notes.text = len(text) - len(notes.text), text
        self._end += growth
        for later in self._notes.values():
            later.offset += growth if later.offset > notes.offset else 0

    def _finish(self) -> None:
        if self._draft:
            with self._draft:
                if is_device(self._path):  # what went into a pipe cannot be taken back
                    write_whole(self._path, self._read(0, self._end + len(TAIL)))

    def _replace(self, pieces: Iterator[bytes]) -> None:
        write_whole(self._path, pieces)
        self._is_in_place = True

    def _opened(self) -> AbstractContextManager[IO[bytes]]:
        if self._draft and not self._is_in_place:
            return nullcontext(self._draft)
        return open(self._path, "r+b", buffering=0)

    def _write_at(self, offset: int, data: bytes) -> None:
        """Cutting first means that a kill leaves the beginning of a valid file, and no mixture."""
        with self._opened() as file:
            file.truncate(file.seek(offset))
            rest = memoryview(data)
            while rest:
                rest = rest[file.write(rest) :]

    def _read(self, start: int, end: int) -> Iterator[bytes]:
        with self._opened() as file:
            file.seek(start)
            for offset in range(start, end, BLOCK_BYTES):
                yield file.read(min(BLOCK_BYTES, end - offset))
