"""Progress on stderr: a bar on a terminal, and otherwise a line now and then."""

import sys
from contextlib import ExitStack
from time import monotonic
from typing import Any

from earmark.cli.output import warn

_LOG_SECONDS = 30  # between lines of progress, where there is no terminal to redraw


class ProgressBar:
    """It appears at the first `show`, and is wiped when `stack` closes."""

    def __init__(self, stack: ExitStack) -> None:
        self._stack = stack
        self._bar: Any = None
        self._logged = monotonic()

    def show(self, fraction: float, text: str, line: str) -> None:
        """`text` stands beside the bar, and `line` is written in place of both."""
        if sys.stderr.isatty():
            self._draw(fraction, text)
        elif (now := monotonic()) - self._logged > _LOG_SECONDS:
            self._logged = now
            warn(line)

    def _draw(self, fraction: float, text: str) -> None:
        from rich import console, progress

        if self._bar is None:
            columns = (
                progress.SpinnerColumn(),
                progress.BarColumn(),
                progress.TaskProgressColumn(),
                "{task.description}",
            )
            bar = progress.Progress(
                *columns, console=console.Console(stderr=True), transient=True, refresh_per_second=5
            )
            self._bar = self._stack.enter_context(bar)
            self._task = bar.add_task(text, total=1.001)  # the spinner goes on turning at 100%
        self._bar.update(self._task, completed=fraction, description=text)
