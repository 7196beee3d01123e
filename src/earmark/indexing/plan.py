"""Comparing what is on the disk with what the catalogue holds. Nothing is changed here."""

import logging
import os
import sqlite3
import stat
from collections import defaultdict
from collections.abc import Callable, Collection, Hashable, Sequence
from contextlib import suppress
from functools import cache, partial
from pathlib import Path

from earmark.audio.files import FileState, is_hidden, walk
from earmark.audio.mounts import listed_mounts, mount_height
from earmark.indexing.absence import Absence
from earmark.indexing.changes import COLUMNS, Changes
from earmark.indexing.moves import Moves, holds_the_same, is_the_very_file
from earmark.indexing.report import decoder_version
from earmark.storage.identity import file_key
from earmark.storage.ratings import RATED
from earmark.storage.roots import Root
from earmark.storage.writer import Place, Writer


def scan(writer: Writer, folders: Sequence[Root], files: Sequence[tuple[Root, str]], *, everything: bool) -> Changes:
    """The changes under the roots `folders` and to the named `files`; or to `everything` that the library knows."""
    roots = writer.roots

    def known(table: str, columns: str) -> dict[str, sqlite3.Row]:
        if everything:
            rows = writer.catalogue.execute(f"SELECT {columns} FROM {table}").fetchall()
        else:
            rows = [row for root in folders for row in roots.rows_under(root.path, table, columns)]
            rows += [row for _, path in files for row in roots.rows_at(path, table, columns)]
        if table == "recordings":  # of a file's tracks, the first is the one that stays
            rows.sort(key=lambda row: -row["id"])
        return {roots.absolute(row): row for row in rows}

    reached = roots if everything else (root for top in folders for root in roots.within(top.path))
    walked = {root for root in reached if root.whole}
    found = _Scan(writer, known)
    for root, path in files:
        found.see_named(root, path)
    for root in sorted(walked, key=lambda root: root.path):
        found.see_folder(root)
    return found.finish(walked)


class _Scan:
    """Files are compared, so until `_include_other_tracks` a file's first recording stands for all of its tracks."""

    def __init__(self, writer: Writer, known: Callable[[str, str], dict[str, sqlite3.Row]]) -> None:
        """`known(table, columns)` gives the rows that the scan answers for, by path."""
        self._changes, self._writer, self._roots = Changes(), writer, writer.roots
        self._own = str(writer.path.resolve() / RATED)
        tracks = defaultdict(list)
        for number, *file in writer.catalogue.execute("SELECT id, root, path FROM recordings WHERE track != 0"):
            tracks[tuple(file)].append(number)
        self._later_tracks = {min(ids): sorted(ids)[1:] for ids in tracks.values()}
        self._known = known("recordings", COLUMNS)
        self._skipped, self._aliases = known("skipped", "*"), known("aliases", "*")
        self._in_place: dict[str, FileState] = {}
        """The known files that hold the bytes that they held."""
        self._replaced: dict[str, int] = {}
        self._unreadable: set[str] = set()
        self._mount_height = cache(partial(mount_height, listed=listed_mounts()))

    def see_folder(self, root: Root) -> None:
        def elsewhere(path: str, linked: bool) -> bool:  # another root answers for it, with its own exclusions
            owners = [owner for owner in self._roots.above(path) if owner.whole] if linked else []
            reached = any(not is_hidden(path[len(owner.prefix) :]) for owner in owners)
            return reached or path == self._own or self._roots.at(path, whole=True) is not None

        def failed(error: OSError) -> None:
            if not isinstance(error, FileNotFoundError):
                logging.getLogger("earmark").warning("%s: %s. Passed over.", error.filename, error.strerror)
                self._unreadable.add(error.filename)

        for path, state in walk(root.path, root.exclude, elsewhere=elsewhere, failed=failed):
            self._see(root, path, state)

    def see_named(self, root: Root, path: str) -> None:
        with suppress(OSError):
            if stat.S_ISREG((status := Path(path).stat()).st_mode):
                self._see(root, path, FileState.of(status, self._mount_height(str(Path(path).parent))))

    def _see(self, root: Root, path: str, state: FileState) -> None:
        if path in self._changes.seen:
            return
        self._changes.seen.add(path)
        changes, row, skipped = self._changes, self._known.get(path), self._skipped.pop(path, None)
        if skipped:
            if skipped["decoder"] == decoder_version() and FileState.stored(skipped)[:2] == state[:2]:
                changes.still_skipped.append(skipped)
                return
            changes.no_longer_skipped.append(skipped)
        if row and row["size"] == state.size and holds_the_same(row, path, state):
            self._in_place[path] = state
        else:
            changes.to_analyse.append(Place(root, path, state))
            if row:
                self._replaced[path] = row["id"]

    def finish(self, walked: Collection[Root]) -> Changes:
        """Account for what the walks have found, and for what they have not."""
        changes = self._changes
        for rows in (self._known, self._skipped, self._aliases):
            for path, row in list(rows.items()):
                if not (root := self._roots.by_id[row["root"]]).whole:
                    self.see_named(root, path)
        absence = Absence(self._roots, self._unreadable, {path: self._known[path] for path in self._in_place})
        missing = self._account_for_the_unseen(absence, self._account_for_those_in_place())
        present = self._follow_moves(absence)
        missing = {path: row for path, row in missing.items() if row["id"] in changes.gone}
        kept = absence.missing_together(missing, present, walked)
        changes.gone -= kept.keys()
        changes.away |= kept
        changes.newly_absent = {row["id"] for row in missing.values() if row["id"] in kept and not row["absence"]}
        self._account_for_the_other_files(absence)
        self._include_other_tracks()
        changes.to_analyse.sort(key=lambda place: place.path)
        return changes

    def _account_for_those_in_place(self) -> set[Hashable]:
        """Of two recordings of one file, the later becomes an alias. Gives each file's `file_key` and glimpse."""
        changes, files = self._changes, set[Hashable]()
        for path in sorted(self._in_place, key=lambda path: self._known[path]["id"]):
            row, state = self._known[path], self._in_place[path]
            if (file := (file_key(path, state), row["glimpse"])) in files:
                changes.gone.add(row["id"])
                changes.aliases.append((Place(self._roots.by_id[row["root"]], path, state), row["glimpse"]))
                continue
            files.add(file)
            changes.unchanged.add(row["id"])
            if row[:5] != state or row["absence"]:
                changes.touched.append((row["id"], Place(self._roots.by_id[row["root"]], path, state)))
        return files

    def _account_for_the_unseen(self, absence: Absence, files: Collection[Hashable]) -> dict[str, sqlite3.Row]:
        """Mark the recordings that were not found as gone or away. Gives those gone only for want of a file."""
        changes, missing = self._changes, {}
        for path in self._known.keys() - changes.seen:
            row = self._known[path]
            if (file_key(path, FileState.stored(row)), row["glimpse"]) in files:  # its file has another recording
                changes.gone.add(row["id"])
            elif reason := absence.out_of_reach(path, row):
                changes.away[row["id"]] = reason
            else:
                changes.gone.add(row["id"])
                if not os.path.exists(path):  # noqa: PTH110
                    missing[path] = row
        return missing

    def _follow_moves(self, absence: Absence) -> dict[str, sqlite3.Row]:
        """Gives the recordings whose very files were found, under whatever name and with whatever bytes."""
        changes = self._changes
        states = self._in_place | {place.path: place.state for place in changes.to_analyse}
        later_ids = {number for ids in self._later_tracks.values() for number in ids}
        moves = Moves(self._writer, changes, absence, self._replaced, later_ids)
        changes.to_analyse = moves.follow(changes.to_analyse, self._aliases)
        moved = {number: place.state for number, place in changes.moved}
        pending = {place.path for place in changes.to_analyse}
        changes.gone |= {number for path, number in self._replaced.items() if path not in pending}
        changes.gone -= moved.keys()
        changes.unchanged -= moved.keys()
        changes.touched = [(number, place) for number, place in changes.touched if number not in moved]
        changes.away = {number: reason for number, reason in changes.away.items() if number not in moved}
        self._replaced = {path: n for path, n in self._replaced.items() if path in pending and n not in moved}
        return {
            path: row
            for path, row in self._known.items()
            if (state := moved.get(row["id"]) or states.get(path)) and is_the_very_file(row, state)
        }

    def _account_for_the_other_files(self, absence: Absence) -> None:
        """Skipped files and aliases. Those that are out of reach are kept, as recordings are."""
        changes, names = self._changes, {place.path for place, _ in self._changes.aliases}
        changes.no_longer_skipped += [row for path, row in self._skipped.items() if not absence.out_of_reach(path, row)]
        changes.no_longer_aliases = [
            row for path, row in self._aliases.items() if path not in names and not absence.out_of_reach(path, row)
        ]
        known = {path: FileState.stored(row) for path, row in self._aliases.items()}
        changes.aliases = [
            (place, glimpsed) for place, glimpsed in changes.aliases if known.get(place.path) != place.state
        ]
        changes.no_longer_aliases += [self._aliases[place.path] for place, _ in changes.aliases if place.path in known]

    def _include_other_tracks(self) -> None:
        """What happens to a file happens to the recording of each of its sound tracks."""
        changes = self._changes
        changes.replaced = {path: self._tracks(number) for path, number in self._replaced.items()}
        changes.away = {track: reason for number, reason in changes.away.items() for track in self._tracks(number)}
        for numbers in (changes.unchanged, changes.gone, changes.newly_absent):
            numbers.update([track for first in numbers & self._later_tracks.keys() for track in self._tracks(first)])
        for placed in (changes.touched, changes.moved, changes.twins):
            placed[:] = [(track, place) for number, place in placed for track in self._tracks(number)]

    def _tracks(self, first: int) -> list[int]:
        return [first, *self._later_tracks.get(first, ())]
