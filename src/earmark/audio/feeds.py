"""Handing a Python file to FFmpeg."""

import io
import os
import re
from collections.abc import Hashable, Iterator
from contextlib import contextmanager
from typing import BinaryIO


class Feed:
    """A file as FFmpeg sees it. What is raised inside FFmpeg's callbacks, Ctrl-C too, is kept for `raise_any`."""

    def __init__(self, file: BinaryIO, name: str, *, seekable: bool) -> None:
        suffix = re.search(r"\.[0-9A-Za-z]{1,5}$", name)
        self.name = "audio" + (suffix[0] if suffix else "")  # a hint for formats that have no header
        self.file, self._seekable = file, seekable
        self._read = getattr(file, "read1", file.read)  # a pipe gives what it has
        self._error: BaseException | None = None

    def read(self, count: int) -> bytes:
        try:
            return b"" if self._error else self._read(count) or b""
        except BaseException as error:
            self._error = error
            return b""

    def seekable(self) -> bool:
        return self._seekable

    def seek(self, offset: int, whence: int = os.SEEK_SET) -> int:
        try:
            return self.file.seek(offset, whence)
        except (OSError, ValueError, OverflowError):
            return -1

    def tell(self) -> int:
        return self.file.tell()

    @contextmanager
    def aside(self) -> Iterator[BinaryIO]:
        """The file, to be read elsewhere without FFmpeg noticing."""
        at = self.file.tell()
        yield self.file
        self.file.seek(at)

    def peek(self, at: int, count: int) -> bytes:
        with self.aside() as file:
            file.seek(at)
            return file.read(count)

    def raise_any(self) -> None:
        if self._error:
            raise self._error


def identity(file: BinaryIO) -> Hashable:
    """The same for as long as a file on disk is unchanged, and never the same for any other stream."""
    if not isinstance(file, io.FileIO):
        return object()
    status = os.fstat(file.fileno())
    return status.st_dev, status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns
