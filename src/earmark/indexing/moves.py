"""Recognising the file at a new path: as one that has moved, as a further name of a known one, or as a copy."""

import os
import sqlite3
from collections import Counter
from collections.abc import Collection, Hashable, Mapping, Sequence
from functools import cache
from pathlib import Path

from earmark.audio.files import FileState
from earmark.indexing.absence import Absence
from earmark.indexing.changes import COLUMNS, Changes
from earmark.storage.identity import digest, file_key, glimpse
from earmark.storage.writer import Place, Writer


def holds_the_same(row: sqlite3.Row, path: str, state: FileState) -> bool:
    """Times change when a file is copied, touched or given to another owner. An edit can keep all but `changed_ns`."""
    try:
        return row[:3] == state[:3] or (glimpse(path) == row["glimpse"] and digest(path) == row["digest"])
    except OSError:
        return bool(row["modified_ns"] == state.modified_ns)


def is_the_very_file(row: sqlite3.Row, state: FileState) -> bool:
    """Whether it is the same file and no copy. The inode survives a rename, and `changed_ns` a FAT drive's remount."""
    return bool(row["inode"] == state.inode != 0) or row[:3] == state[:3]


class Moves:
    """Notes in `changes` what it recognises. Only a file's first recording is named, never one of `later_ids`."""

    def __init__(
        self,
        writer: Writer,
        changes: Changes,
        absence: Absence,
        replaced: Mapping[str, int],
        later_ids: Collection[int],
    ) -> None:
        """`replaced` has the recording that each changed file was."""
        self._catalogue, self._roots = writer.catalogue, writer.roots
        self._changes, self._absence, self._replaced, self._later_ids = changes, absence, replaced, later_ids
        self._vacated = changes.gone | set(replaced.values())

    def follow(self, places: Sequence[Place], aliases: Mapping[str, sqlite3.Row]) -> list[Place]:
        """Those of `places` that have to be analysed. The known `aliases` spare their files from being opened."""
        has_size = cache(lambda n: self._catalogue.execute("SELECT 1 FROM recordings WHERE size = ?", (n,)).fetchone())
        alike, new, taken = cache(self._alike), [], set()
        names = Counter(file_key(place.path, place.state) for place in places)
        for place in sorted(places, key=lambda place: (place.path not in self._replaced, place.path)):
            key, state, alias = file_key(place.path, place.state), place.state, aliases.get(place.path)
            if names[key] == 1 and not has_size(state.size):
                new.append(place)
                continue
            try:
                glimpsed = alias["glimpse"] if alias and FileState.stored(alias) == state else glimpse(place.path)
                left, stayed = alike(state.size, glimpsed)
                if (key, glimpsed) in taken:
                    self._changes.aliases.append((place, glimpsed))
                elif key in stayed and holds_the_same(stayed[key], place.path, state):
                    self._name_again(stayed[key], place)
                elif row := self._source(place, left):
                    self._take(row, place, left)
                else:
                    new.append(place)
                taken.add((key, glimpsed))
            except OSError:
                new.append(place)
        return new

    def _alike(self, size: int, glimpsed: int) -> tuple[list[sqlite3.Row], dict[Hashable, sqlite3.Row]]:
        """The recordings that may have these bytes: those that left their place, and the others by `file_key`."""
        left, stayed = [], {}
        query = f"SELECT {COLUMNS} FROM recordings WHERE size = ? AND glimpse = ?"
        for row in self._catalogue.execute(query, (size, glimpsed)).fetchall():
            if row["id"] in self._later_ids:
                continue
            path = self._roots.absolute(row)
            if row["id"] in self._vacated or not os.path.exists(path):  # noqa: PTH110
                left.append(row)
            else:
                stayed[file_key(path, FileState.of(Path(path).stat()))] = row
        return left, stayed

    def _name_again(self, row: sqlite3.Row, place: Place) -> None:
        """One file has two names. Its recording keeps the old one, unless that is a symbolic link to the new."""
        changes, path = self._changes, self._roots.absolute(row)
        if os.path.realpath(path) == place.path:
            changes.moved.append((row["id"], place))
            place = Place(self._roots.by_id[row["root"]], path, FileState.stored(row))
        else:
            changes.unchanged.add(row["id"])
            changes.seen.add(path)
        changes.aliases.append((place, row["glimpse"]))

    def _source(self, place: Place, left: Sequence[sqlite3.Row]) -> sqlite3.Row | None:
        """The recording among `left` that has the bytes of the file at `place`."""
        state = place.state
        for row in left:
            is_renamed = row["inode"] == state.inode != 0 and row["modified_ns"] == state.modified_ns
            if is_renamed and row["id"] != self._replaced.get(place.path):
                return row
        content = digest(place.path) if left else None
        equal = (row for row in left if row["digest"] == content)
        return max(equal, key=lambda row: is_the_very_file(row, state), default=None)

    def _take(self, row: sqlite3.Row, place: Place, left: list[sqlite3.Row]) -> None:
        """A file that merely equals one out of reach, such as a backup, does not replace it.

        A move keeps a file's time. A drive that is mounted at another place keeps the very file.
        """
        path, absence = self._roots.absolute(row), self._absence
        is_unplugged = row["absence"] or absence.bare_mount_point(path, row)
        if row["modified_ns"] != place.state.modified_ns:
            is_copy = is_unplugged or absence.out_of_reach(path, row)
        else:
            is_copy = is_unplugged and not is_the_very_file(row, place.state)
        if is_copy and not os.path.exists(path):  # noqa: PTH110
            self._changes.twins.append((row["id"], place))
        else:
            left.remove(row)
            self._changes.moved.append((row["id"], place))
