"""Telling a deleted file from one on a drive that is not plugged in. In doubt, nothing is forgotten."""

import os
import sqlite3
from functools import cache
from pathlib import Path

from earmark.audio.files import walk
from earmark.storage.roots import Roots


def is_empty(folder: str) -> bool:
    """Whether there is no file under `folder`, hidden ones aside; or no such folder."""
    return not any(not name.startswith(".") for _, _, names in os.walk(folder) for name in names)


class Absence:
    """Judges files that a walk did not find. Rows are those of `recordings` or `skipped`."""

    def __init__(self, roots: Roots) -> None:
        self.unreadable: set[str] = set()
        """Where the walk met an error."""
        self._roots = roots
        self._is_hollow = cache(lambda folder: next(walk(str(folder)), None) is None)
        self._is_empty = cache(is_empty)
        self._is_mount = cache(os.path.ismount)

    def missing_folder(self, path: str, row: sqlite3.Row) -> str | None:
        """The folder that is out of reach, or None if the file was deleted or is now excluded."""
        file = Path(path)
        try:
            file.stat()
            return next((str(place) for place in [file, *file.parents] if str(place) in self.unreadable), None)
        except (FileNotFoundError, NotADirectoryError):
            pass
        except OSError:
            return str(file.parent)
        if self.is_unmounted(path, row):
            return str(file.parents[row["mount"] - 1])
        nearest = next(place for place in [file, *file.parents] if os.path.lexists(place))
        if nearest.is_symlink() and self._is_hollow(nearest if nearest != file else file.resolve().parent):
            return str(nearest)
        # A root with nothing left in it looks just like a bare mount point. One that has vanished from inside a
        # living root, or that was never named as a folder, was deleted with its files.
        holders = self._roots.above(path)
        for number, root in enumerate(holders):
            if self._is_empty(root.path):
                inside = any(outer.whole and not self._is_empty(outer.path) for outer in holders[number + 1 :])
                if not inside or (root.whole and os.path.lexists(root.path)):
                    return root.path
        return None

    def is_unmounted(self, path: str, row: sqlite3.Row) -> bool:
        """Whether the folder where the file's drive was mounted is bare, or gone."""
        above = Path(path).parents
        if not 0 < row["mount"] < len(above):
            return False
        return not self._is_mount(above[row["mount"] - 1]) and self._is_hollow(above[row["mount"] - 1])
