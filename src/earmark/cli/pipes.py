"""What happens when the reader of stdout or stderr leaves early, as `head` does.

The rest of that stream is discarded and the command runs to its end, so its files get written and its exit status is
true. A command that does nothing but print can ask to be stopped instead.
"""

import errno
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stderr, redirect_stdout
from typing import Any, TextIO, cast

import click


class _Pipe:
    """A text stream that outlives its reader."""

    def __init__(self, stream: TextIO) -> None:
        self._stream = stream
        self.ends_command = False

    def __getattr__(self, name: str) -> Any:
        return getattr(self._stream, name)

    def write(self, text: str) -> int:
        with self._surviving():
            self._stream.write(text)
        return len(text)

    def flush(self) -> None:
        with self._surviving():
            self._stream.flush()

    @contextmanager
    def _surviving(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            if error.errno not in (errno.EPIPE, errno.EINVAL):  # Windows reports a closed pipe as EINVAL
                raise
            with open(os.devnull, "wb") as nowhere:  # noqa: PTH123
                os.dup2(nowhere.fileno(), self._stream.fileno())
            if self.ends_command:
                raise click.exceptions.Exit from None


@contextmanager
def outliving_readers() -> Iterator[None]:
    """Within this, writing to stdout or stderr after its reader has left is no error."""
    results, messages = _Pipe(sys.stdout), _Pipe(sys.stderr)
    with redirect_stdout(cast(TextIO, results)), redirect_stderr(cast(TextIO, messages)):
        try:
            yield
        finally:
            results.ends_command = False
            results.flush()


def stop_when_unread() -> None:
    """End the command, with status 0, once stdout has no reader. For long output that is the command's only work."""
    cast(_Pipe, sys.stdout).ends_command = True
