"""Telling a deleted file from one on a drive that is not plugged in. In doubt, nothing is forgotten."""

import os
import sqlite3
from collections import Counter
from collections.abc import Collection, Mapping
from functools import cache
from pathlib import Path
from typing import NamedTuple

from earmark.audio.files import walk
from earmark.audio.mounts import is_mount, listed_mounts
from earmark.storage.roots import Root, Roots, as_prefix

_FEW_FILES = 4  # deleting so few is ordinary tidying, even where they are most of a small folder


def is_empty(folder: str) -> bool:
    """Whether there is no file under `folder`, hidden ones aside; or no such folder."""
    return not any(not name.startswith(".") for _, _, names in os.walk(folder) for name in names)


class OutOfReach(NamedTuple):
    """Why the recordings of files that were not found are kept."""

    folder: str
    cause: str


class Absence:
    """Judges files that a walk did not find. Rows are those of `recordings`, `skipped` or `aliases`, by path."""

    def __init__(self, roots: Roots, unreadable: Collection[str], in_place: Mapping[str, sqlite3.Row]) -> None:
        """The walk met an error at each of `unreadable`, and found the recordings `in_place` where they were."""
        self._roots, self._unreadable, self._in_place = roots, unreadable, in_place
        listed = listed_mounts()
        places = cache(lambda: {(os.path.dirname(path), row["mount"]) for path, row in in_place.items()})  # noqa: PTH120
        inhabited = cache(lambda: {_mount_point(*place) for place in places()})
        self._is_bare = cache(lambda folder: not is_mount(Path(folder), listed) and folder not in inhabited())
        self._is_hollow = cache(lambda folder: next(walk(str(folder)), None) is None)
        self._is_empty = cache(is_empty)

    def out_of_reach(self, path: str, row: sqlite3.Row) -> OutOfReach | None:
        """None if the file is now excluded, or seems to have been deleted."""
        file = Path(path)
        try:
            file.stat()
            places = (str(place) for place in [file, *file.parents] if str(place) in self._unreadable)
            return next((OutOfReach(place, "it cannot be read") for place in places), None)
        except (FileNotFoundError, NotADirectoryError):
            pass
        except OSError:
            return OutOfReach(str(file.parent), "it cannot be read")
        if mount_point := self.bare_mount_point(path, row):
            return OutOfReach(mount_point, "its drive is not mounted")
        nearest = next(place for place in [file, *file.parents] if os.path.lexists(place))
        if nearest.is_symlink() and self._is_hollow(nearest if nearest != file else file.resolve().parent):
            return OutOfReach(str(nearest), "it is missing or empty")
        # A root with nothing left in it looks just like a bare mount point. One that has vanished from inside a
        # living root, or that was never named as a folder, was deleted with its files.
        holders = self._roots.above(path)
        for number, root in enumerate(holders):
            if self._is_empty(root.path):
                inside = any(outer.whole and not self._is_empty(outer.path) for outer in holders[number + 1 :])
                if not inside or (root.whole and os.path.lexists(root.path)):
                    return OutOfReach(root.path, "it is missing or empty")
        return None

    def bare_mount_point(self, path: str, row: sqlite3.Row) -> str | None:
        """The folder where the file's drive was mounted, if it has no drive now, nor any recording from that drive."""
        folder = _mount_point(str(Path(path).parent), row["mount"])
        return folder if folder and self._is_bare(folder) else None

    def missing_together(
        self, missing: Mapping[str, sqlite3.Row], present: Mapping[str, sqlite3.Row], walked: Collection[Root]
    ) -> dict[int, OutOfReach]:
        """Those of the `missing` recordings that are most of their root, or of a drive inside it.

        That is how a drive looks when another has taken its place. The missing recordings are compared with those that
        are still `present` and have the same `absence` number, so files that have been indexed from the other drive
        since then do not count.
        """
        folder_of = cache(lambda folder, height: self._drive_or_root(folder, height, walked))

        def group(path: str, row: sqlite3.Row) -> tuple[str | None, int]:
            return folder_of(os.path.dirname(path), row["mount"]), row["absence"]  # noqa: PTH120

        groups = {row["id"]: group(path, row) for path, row in missing.items()}
        lost, left = Counter(groups.values()), Counter(group(*found) for found in present.items() if missing)
        found = Counter(group(*one)[0] for one in self._in_place.items() if missing)
        most, some = "most of its files are missing", "some of its files are missing, as if it were another drive"
        return {
            number: OutOfReach(key[0], most if lost[key] > found[key[0]] else some)
            for number, key in groups.items()
            if key[0] and (not left[key] or lost[key] > max(left[key], _FEW_FILES))
        }

    def _drive_or_root(self, folder: str, height: int, walked: Collection[Root]) -> str | None:
        """The innermost mount point or walked root that holds the files of `folder`."""
        holders = self._roots.above(as_prefix(folder) + "file")
        root = next((root.path for root in holders if root in walked and os.path.lexists(root.path)), None)
        mount_point = _mount_point(folder, height)
        return mount_point if mount_point and as_prefix(mount_point).startswith(as_prefix(root or folder)) else root


def _mount_point(folder: str, height: int) -> str | None:
    """From the `FileState.mount` of a file in `folder`. None for the top of the file system, which is always there."""
    places = [Path(folder), *Path(folder).parents]
    return str(places[height - 1]) if 0 < height < len(places) else None
