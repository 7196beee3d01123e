"""Telling whether two files hold the same bytes: a glimpse finds the candidates, and a digest decides."""

import hashlib
import os
import zlib
from collections.abc import Callable
from pathlib import Path

from earmark.audio import PathName

_GLIMPSE_BYTES = 4096


def glimpse(path: PathName) -> int:
    """A checksum of the middle of a file, where a tag or a silent lead-in is least likely to lie."""
    with Path(path).open("rb", buffering=0) as file:
        file.seek(max(os.fstat(file.fileno()).st_size - _GLIMPSE_BYTES, 0) // 2)
        return zlib.crc32(file.read(_GLIMPSE_BYTES))


def digest(path: PathName, alive: Callable[[], None] = lambda: None) -> bytes:
    """The first half of the file's SHA-256. `alive` is called after each read, because a film takes minutes."""
    summary = hashlib.sha256()
    with Path(path).open("rb", buffering=0) as file:
        while data := file.read(1 << 16):
            summary.update(data)
            alive()
    return summary.digest()[:16]
