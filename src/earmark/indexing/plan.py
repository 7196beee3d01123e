"""Comparing what is on the disk with what the catalogue holds. Nothing is changed here."""

import logging
import os
import sqlite3
import stat
from collections import defaultdict
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path

from earmark.audio.files import FileState, is_hidden, mount_height, walk
from earmark.indexing.absence import Absence
from earmark.indexing.report import decoder_version
from earmark.storage.identity import digest, glimpse
from earmark.storage.ratings import RATED
from earmark.storage.roots import Root
from earmark.storage.writer import Place, Writer

_COLUMNS = f"{', '.join(FileState._fields)}, id, root, path, glimpse, digest"


@dataclass
class Changes:
    """What a run has to do. Rows are those of the catalogue."""

    unchanged: int = 0
    to_analyse: list[Place] = field(default_factory=list)
    replaced: dict[str, list[int]] = field(default_factory=dict)
    """The recordings that a file was before it changed, by path."""
    touched: list[tuple[int, Place]] = field(default_factory=list)
    """Recordings whose files have new times and the same bytes."""
    moved: list[tuple[int, Place]] = field(default_factory=list)
    twins: list[tuple[int, Place]] = field(default_factory=list)
    """New files with the very bytes of a recording on an unplugged drive, whose analysis serves for both."""
    gone: set[int] = field(default_factory=set)
    away: dict[int, str] = field(default_factory=dict)
    """For each recording that cannot be reached, the folder that is missing."""
    still_skipped: list[sqlite3.Row] = field(default_factory=list)
    no_longer_skipped: list[sqlite3.Row] = field(default_factory=list)
    seen: set[str] = field(default_factory=set)
    """The path of every file that was found."""


def scan(writer: Writer, folders: Sequence[Root], files: Sequence[tuple[Root, str]], *, everything: bool) -> Changes:
    """The changes under the roots `folders` and to the named `files`; or to `everything` that the library knows."""
    roots = writer.roots
    if everything:
        known = writer.catalogue.execute(f"SELECT {_COLUMNS} FROM recordings").fetchall()
        skipped = writer.catalogue.execute("SELECT * FROM skipped").fetchall()
    else:
        known = [row for root in folders for row in roots.rows_under(root.path, columns=_COLUMNS)]
        known += [row for _, path in files for row in roots.rows_at(path, columns=_COLUMNS)]
        skipped = [row for root in folders for row in roots.rows_under(root.path, "skipped")]
        skipped += [row for _, path in files for row in roots.rows_at(path, "skipped")]
    comparison = _Comparison(writer, known, skipped)
    for root, path in files:
        comparison.see_named(root, path)
    walked = [root for root in roots if everything] or {root for top in folders for root in roots.within(top.path)}
    for root in sorted(walked, key=lambda root: root.path):
        if root.whole:
            comparison.see_folder(root)
    comparison.account_for_the_unseen()
    comparison.follow_moves()
    comparison.include_other_tracks()
    changes = comparison.changes
    changes.to_analyse.sort(key=lambda place: place.path)
    return changes


class _Comparison:
    """Files are compared, so until `include_other_tracks` a file's first recording stands for all of its tracks."""

    def __init__(self, writer: Writer, known: Iterable[sqlite3.Row], skipped: Iterable[sqlite3.Row]) -> None:
        self.changes = Changes()
        self._catalogue, self._roots = writer.catalogue, writer.roots
        self._own = str(writer.path.resolve() / RATED)
        self._absence = Absence(writer.roots)
        tracks = defaultdict(list)
        for number, *file in self._catalogue.execute("SELECT id, root, path FROM recordings WHERE track != 0"):
            tracks[tuple(file)].append(number)
        self._later_tracks = {min(ids): sorted(ids)[1:] for ids in tracks.values()}
        self._later_ids = {number for ids in self._later_tracks.values() for number in ids}
        self._unseen = {self._roots.absolute(row): row for row in known if row["id"] not in self._later_ids}
        self._replaced: dict[str, int] = {}
        self._unseen_skipped = {self._roots.absolute(row): row for row in skipped}
        self._mount_height = cache(mount_height)

    def see_folder(self, root: Root) -> None:
        def elsewhere(path: str, linked: bool) -> bool:  # another root answers for it, with its own exclusions
            owners = [owner for owner in self._roots.above(path) if owner.whole] if linked else []
            reached = any(not is_hidden(path[len(owner.prefix) :]) for owner in owners)
            return reached or path == self._own or self._roots.at(path, whole=True) is not None

        def failed(error: OSError) -> None:
            if not isinstance(error, FileNotFoundError):
                logging.getLogger("earmark").warning("%s: %s. Passed over.", error.filename, error.strerror)
                self._absence.unreadable.add(error.filename)

        for path, state in walk(root.path, root.exclude, elsewhere=elsewhere, failed=failed):
            self._see(root, path, state)

    def see_named(self, root: Root, path: str) -> None:
        with suppress(OSError):
            if stat.S_ISREG((status := Path(path).stat()).st_mode):
                self._see(root, path, FileState.of(status, self._mount_height(str(Path(path).parent))))

    def _see(self, root: Root, path: str, state: FileState) -> None:
        if path in self.changes.seen:
            return
        self.changes.seen.add(path)
        changes, row, skipped = self.changes, self._unseen.pop(path, None), self._unseen_skipped.pop(path, None)
        if skipped:
            if skipped["decoder"] == decoder_version() and tuple(skipped[n] for n in state._fields[:2]) == state[:2]:
                changes.still_skipped.append(skipped)
                return
            changes.no_longer_skipped.append(skipped)
        if row and row[:3] == state[:3] and row["mount"] == state.mount:
            changes.unchanged += len(self._tracks(row["id"]))
        elif row and row["size"] == state.size and _holds_the_same(row, path, state):
            changes.unchanged += len(self._tracks(row["id"]))
            changes.touched.append((row["id"], Place(self._roots.by_id[row["root"]], path, state)))
        else:
            changes.to_analyse.append(Place(root, path, state))
            if row:
                self._replaced[path] = row["id"]

    def account_for_the_unseen(self) -> None:
        for path, row in [*self._unseen.items(), *self._unseen_skipped.items()]:
            if not (root := self._roots.by_id[row["root"]]).whole:
                self.see_named(root, path)
        for path, row in self._unseen.items():
            if folder := self._absence.missing_folder(path, row):
                self.changes.away[row["id"]] = folder
            else:
                self.changes.gone.add(row["id"])
        skipped = self._unseen_skipped.items()
        self.changes.no_longer_skipped += [row for path, row in skipped if not self._absence.missing_folder(path, row)]

    def follow_moves(self) -> None:
        """Find, for each file that would be analysed, a recording of the same bytes that has left its place."""
        changes, new = self.changes, []
        vacated = changes.gone | set(self._replaced.values())
        has_size = cache(lambda n: self._catalogue.execute("SELECT 1 FROM recordings WHERE size = ?", (n,)).fetchone())
        alike = cache(lambda size, glimpsed: self._alike(size, glimpsed, vacated))
        for place in changes.to_analyse:
            try:
                size = place.state.size
                if not has_size(size) or not self._follow(place, *alike(size, glimpse(place.path))):
                    new.append(place)
            except OSError:
                new.append(place)
        moved = {number for number, _ in changes.moved}
        pending = {place.path for place in new}
        changes.gone |= {number for path, number in self._replaced.items() if path not in pending}
        changes.gone -= moved
        changes.away = {number: folder for number, folder in changes.away.items() if number not in moved}
        self._replaced = {path: n for path, n in self._replaced.items() if path in pending and n not in moved}
        changes.to_analyse = new

    def include_other_tracks(self) -> None:
        """What happens to a file happens to the recording of each of its sound tracks."""
        changes = self.changes
        changes.replaced = {path: self._tracks(number) for path, number in self._replaced.items()}
        changes.gone = {track for number in changes.gone for track in self._tracks(number)}
        changes.away = {track: folder for number, folder in changes.away.items() for track in self._tracks(number)}
        for placed in (changes.touched, changes.moved, changes.twins):
            placed[:] = [(track, place) for number, place in placed for track in self._tracks(number)]

    def _tracks(self, first: int) -> list[int]:
        return [first, *self._later_tracks.get(first, ())]

    def _alike(self, size: int, glimpsed: int, vacated: set[int]) -> tuple[list[sqlite3.Row], dict[str, sqlite3.Row]]:
        """The recordings that may have these bytes: those that left their place, and the others by their real path."""
        left, stayed = [], {}
        query = f"SELECT {_COLUMNS} FROM recordings WHERE size = ? AND glimpse = ?"
        for row in self._catalogue.execute(query, (size, glimpsed)).fetchall():
            if row["id"] in self._later_ids:
                continue
            path = self._roots.absolute(row)
            if row["id"] in vacated or not os.path.exists(path):  # noqa: PTH110
                left.append(row)
            else:
                stayed[os.path.realpath(path)] = row
        return left, stayed

    def _follow(self, place: Place, left: list[sqlite3.Row], stayed: dict[str, sqlite3.Row]) -> bool:
        changes, state = self.changes, place.state
        if stayed and (row := stayed.get(real := os.path.realpath(place.path))):  # one file under two names
            if real == place.path and _holds_the_same(row, real, state):
                changes.moved.append((stayed.pop(real)["id"], place))
            else:
                changes.unchanged += len(self._tracks(row["id"]))
            return True
        row = next(
            (row for row in left if (row["inode"], row["modified_ns"]) == (state.inode, state.modified_ns)), None
        )
        if left and (row is None or row["id"] == self._replaced.get(place.path)):
            content = digest(place.path)
            row = next((row for row in left if row["digest"] == content), None)
        if row is None:
            return False
        # A move keeps a file's time. A file that merely equals one out of reach, such as a backup, does not replace it.
        path = self._roots.absolute(row)
        is_copy = row["modified_ns"] != state.modified_ns or self._absence.is_unmounted(path, row)
        if is_copy and self._absence.missing_folder(path, row):
            changes.twins.append((row["id"], place))
        else:
            left.remove(row)
            changes.moved.append((row["id"], place))
        return True


def _holds_the_same(row: sqlite3.Row, path: str, state: FileState) -> bool:
    """Times change when a file is copied, touched or given to another owner. An edit can keep all but `changed_ns`."""
    try:
        return row[:3] == state[:3] or (glimpse(path) == row["glimpse"] and digest(path) == row["digest"])
    except OSError:
        return bool(row["modified_ns"] == state.modified_ns)
