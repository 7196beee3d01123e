"""The way into a library's folder. Importing this loads no NumPy, and opening a store reads nothing."""

from __future__ import annotations

import logging
import os
import threading
import weakref
from pathlib import Path
from typing import TYPE_CHECKING

from earmark.audio import PathName
from earmark.storage.catalogue import CATALOGUE, NoLibraryError, connect, library_errors

if TYPE_CHECKING:
    from earmark.storage.registry import Registry
    from earmark.storage.snapshot import Snapshot


class Store:
    """The library in the folder `path`."""

    def __init__(self, path: PathName, registry: Registry) -> None:
        self.path, self.registry = Path(path).absolute(), registry
        self._warned = False
        self._lock = threading.Lock()
        self._watch: _Watch | None = None
        self._latest: tuple[tuple[_Watch, int], Snapshot] | None = None

    def exists(self) -> bool:
        return (self.path / CATALOGUE).is_file()

    def snapshot(self) -> Snapshot:
        """The last commit. It is the same object until any process commits again."""
        from earmark.storage.snapshot import Snapshot

        with self._lock, library_errors(self.path):
            try:
                file = (self.path / CATALOGUE).stat()
            except (FileNotFoundError, NotADirectoryError):
                raise NoLibraryError(self.path) from None
            identity = file.st_dev, file.st_ino, os.getpid()  # the library may be replaced, and the process forked
            if self._watch is None or self._watch.identity != identity:
                self._watch = _Watch(self.path, identity)
            version = self._watch, self._watch.catalogue.execute("PRAGMA data_version").fetchone()[0]
            if self._latest is None or self._latest[0] != version:
                previous = self._latest[1] if self._latest else None
                self._latest = version, Snapshot(self._watch.catalogue, self.path, self.registry, previous)
                if not self._warned and (incomplete := self._latest[1].incomplete()):
                    self._warned = True
                    logging.getLogger("earmark").warning("%s", incomplete)
            return self._latest[1]


class _Watch:
    """A connection that stays open, because SQLite tells only such a one that others have committed."""

    def __init__(self, path: Path, identity: tuple[int, ...]) -> None:
        self.catalogue, self.identity = connect(path), identity
        weakref.finalize(self, self.catalogue.close)
