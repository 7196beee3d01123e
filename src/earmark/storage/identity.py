"""Telling whether two names lead to one file, and whether two files hold the same bytes.

For the bytes, a *glimpse* (a checksum of 4 KB) finds the candidates, and a digest of the whole file decides.
"""

import hashlib
import os
import zlib
from collections.abc import Callable, Hashable
from pathlib import Path

from earmark.audio import PathName
from earmark.audio.files import FileState

_GLIMPSE_BYTES = 4096


def file_key(path: str, state: FileState) -> Hashable:
    """What all names of a file have in common: its links, its other spellings, and its paths at other mount points.

    The device is left out, because one share may be mounted twice. Files on two drives can thus share a key by chance,
    so their glimpses must match too. Some network drives have no inodes, and give 0.
    """
    return state.inode or os.path.realpath(path), state.size, state.modified_ns, state.changed_ns


def folder_key(folder: PathName) -> Hashable:
    """What all names of a folder have in common. None if that cannot be told."""
    try:
        status = Path(folder).stat()
    except OSError:
        return None
    return (status.st_dev, status.st_ino) if status.st_ino else None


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
