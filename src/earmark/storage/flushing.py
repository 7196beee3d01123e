"""Getting what was written onto the disk, so that it outlasts a power cut."""

import errno
import os
import sqlite3
import sys
from contextlib import suppress
from pathlib import Path

# Some network and FUSE file systems have no way to flush a folder, and say so with one of these.
_UNSUPPORTED = frozenset({errno.EINVAL, errno.ENOTSUP, errno.EOPNOTSUPP, errno.ENOSYS, errno.EBADF, errno.EACCES})


def flush_file(descriptor: int) -> None:
    """On macOS, `fsync` leaves the data in the drive's cache, and only `F_FULLFSYNC` empties that."""
    os.fsync(descriptor)
    if sys.platform == "darwin":
        import fcntl

        with suppress(OSError):  # network drives lack it
            fcntl.fcntl(descriptor, fcntl.F_FULLFSYNC)


def flush_folder(folder: Path) -> None:
    """Make the names in `folder` last, where its file system can. Windows refuses to open a folder, with EACCES."""
    try:
        descriptor = os.open(folder, os.O_RDONLY)
        try:
            flush_file(descriptor)
        finally:
            os.close(descriptor)
    except OSError as error:
        if error.errno not in _UNSUPPORTED:
            raise


def flush_commits(database: sqlite3.Connection) -> None:
    """Have SQLite flush as `flush_file` does."""
    database.execute("PRAGMA fullfsync = ON")
