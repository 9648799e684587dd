"""A progress bar for long work, on a terminal only."""

import sys
import time
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from rich.progress import Progress

_PATIENCE_SECONDS = 0.5


class ProgressBar:
    """It appears once the work has taken a moment, so quick work never loads the library."""

    def __init__(self, total: float, *, at_once: bool = False) -> None:
        self._total = total
        self._done = 0.0
        self._wanted = sys.stderr is not None and sys.stderr.isatty()
        self._due = time.monotonic() + (0 if at_once else _PATIENCE_SECONDS)
        self._bar: Progress | None = None

    def __enter__(self) -> "ProgressBar":
        return self

    def __exit__(self, *_: object) -> None:
        self.hide()

    def advance(self, amount: float, label: str = "checking") -> None:
        self._done += amount
        if self._wanted and time.monotonic() >= self._due:
            self._bar = self._bar or self._show()
            self._bar.update(self._bar.task_ids[0], completed=self._done, description=label)

    def hide(self) -> None:
        """Clear the line, for output. The next advance brings the bar back."""
        if self._bar:
            self._bar.stop()
            self._bar = None

    def _show(self) -> "Progress":
        from rich.console import Console
        from rich.progress import Progress

        bar = Progress(console=Console(stderr=True), transient=True, redirect_stdout=False)
        bar.add_task("", total=self._total)
        bar.start()
        return bar
