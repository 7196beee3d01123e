"""A library as it was at one commit, whatever a writer does to it afterwards."""

import json
import os
import sqlite3
import threading
import weakref
from collections.abc import Hashable, Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from earmark.arrays import Arrays, Flags, read_only
from earmark.audio import PathName, SoundTrack
from earmark.audio.files import FileState
from earmark.errors import LibraryError
from earmark.notation import folded
from earmark.storage.catalogue import copy_in_memory, library_errors
from earmark.storage.contents import Contents, StoredPart
from earmark.storage.coverage import Incomplete, incomplete
from earmark.storage.derived import Derived, Indexes
from earmark.storage.identity import file_key, glimpse
from earmark.storage.parts import Part
from earmark.storage.recordings import Recording
from earmark.storage.registry import Registry
from earmark.storage.roots import Roots, spellings
from earmark.storage.verification import verify_row

_REMEMBERED_FOLDERS = 16


class Snapshot:
    """Threads may share a snapshot."""

    def __init__(
        self, source: sqlite3.Connection, path: Path, registry: Registry, previous: "Snapshot | None" = None
    ) -> None:
        self.path = path
        source.execute("BEGIN")
        try:
            source.execute("SELECT count(*) FROM files").fetchall()  # locks the catalogue until its files are mapped
            self._catalogue = copy_in_memory(source)  # a transaction that stayed open would stall the writer
            weakref.finalize(self, self._catalogue.close)
            self._contents = Contents.read(self._catalogue, path)
        finally:
            source.rollback()
        self.registry = registry.of(self._catalogue)
        self._roots = Roots(self._catalogue, path)
        root_names = {root.id: Path(root.path).name for root in self._roots}
        self._catalogue.create_function("holds", -1, partial(_holds, root_names))
        self._reading = threading.Lock()
        self._parts: dict[tuple[str, ...] | None, list[Part]] = {}
        inherited = previous._derived if previous and previous.registry.versions == self.registry.versions else None
        self._derived: Derived = Derived(self._contents, self.registry, inherited)

    def __len__(self) -> int:
        return sum(part.recordings for part in self._contents.parts.values())

    @property
    def seconds(self) -> float:
        """The length of all recordings together."""
        return sum(part.seconds for part in self._contents.parts.values())

    def incomplete(self) -> Incomplete | None:
        """How many recordings lack a current analysis, if any do."""
        with self._query():
            return incomplete(self._catalogue, self.registry.versions)

    def parts(self, under: PathName | None = None) -> list[Part]:
        """Every part, always in the same order. With `under`, only the slots at or under that path are wanted."""
        folders = None if under is None else tuple(spellings(under))
        with self._query():
            if folders not in self._parts:
                if len(self._parts) == _REMEMBERED_FOLDERS:
                    self._parts.clear()
                inside = None
                if under is not None:
                    names = self._roots.names_of(under)
                    inside = [number for name in names for number in self._roots.ids_under(name)]
                    if not inside and any(self._roots.at(name, whole=True) for name in names):
                        raise LibraryError(f"{under} held no audio that could be read when it was last indexed.")
                    if not inside:
                        raise LibraryError(f"The library holds no recording under {under}. `earmark index` adds them.")
                self._parts[folders] = [self._part(part, inside) for part in self._contents.parts.values()]
            return list(self._parts[folders])

    def _part(self, part: StoredPart, inside: list[int] | None) -> Part:
        extractors = self.registry.extractors
        analysed = {one.name: flags for one in extractors if not (flags := part.has(one)).all()}
        indexes = Indexes(self._derived, part)
        return Part(part.ids, self._wanted(part, inside), part.tables(extractors), indexes, analysed)

    def _wanted(self, part: StoredPart, inside: list[int] | None) -> Flags:
        if inside is None and part.recordings < part.slots:
            query = "SELECT json_group_array(id) FROM recordings WHERE part = ?"
            inside = json.loads(self._catalogue.execute(query, (part.id,)).fetchone()[0])
        return read_only(np.ones(len(part.ids), bool) if inside is None else np.isin(part.ids, inside))

    def fit(self, engine: str) -> Arrays:
        """What that engine's `Indexer.fit` made of the library; nothing if it has none, or the library is empty."""
        return self._derived.fit(engine)

    def settings(self, engine: str) -> Mapping[str, Any]:
        """The settings that were given for that engine's index."""
        return self._derived.settings(engine)

    def recordings(self, ids: Iterable[int]) -> dict[int, Recording]:
        """The recordings with these ids. An id that the library does not hold is left out."""
        with self._query():
            query = "SELECT * FROM recordings WHERE id IN (SELECT value FROM json_each(?))"
            rows = self._catalogue.execute(query, (json.dumps([int(number) for number in ids]),))
            return {row["id"]: self._recording(row) for row in rows}

    def recordings_with(self, digests: Iterable[bytes]) -> list[Recording]:
        """The recordings that have one of these as their `sound_digest`, in order of id."""
        wanted = set(digests)
        query = "SELECT * FROM recordings WHERE NOT is_default OR hex(digest) IN (SELECT value FROM json_each(?))"
        with self._query():
            rows = self._catalogue.execute(f"{query} ORDER BY id", (json.dumps([one.hex().upper() for one in wanted]),))
            return [one for one in map(self._recording, rows) if one.sound_digest in wanted]

    def identities(self) -> list[tuple[int, bytes, int, str]]:
        """The id, digest, track and path of every recording: enough to tell whether two snapshots hold the same."""
        with self._query():
            rows = self._catalogue.execute("SELECT id, digest, track, root, path FROM recordings ORDER BY id")
            return [(row["id"], row["digest"], row["track"], self._roots.absolute(row)) for row in rows]

    def root_of(self, recording: Recording) -> Path:
        """The folder that was indexed, and holds that recording."""
        return Path(self._roots.above(str(recording.path))[0].path)

    def recording_at(self, path: PathName) -> Recording | None:
        """The recording that decoding `path` would give: its default track, unless it is a `SoundTrack`."""
        track = path.track if isinstance(path, SoundTrack) else None
        return next(
            (one for one in self.recordings_at(path) if (one.track == track if track else one.is_default)), None
        )

    def recordings_at(self, path: PathName) -> list[Recording]:
        """The recording of each sound track of that file, by whichever links it is named or was indexed."""
        names = spellings(path)
        with self._query():
            rows = [row for name in names for row in self._roots.rows_at(name)]
            if not rows and os.path.isfile(names[0]):  # noqa: PTH113
                with suppress(OSError):
                    state = FileState.of(Path(names[0]).stat())
                    content, key = (state.size, glimpse(names[0])), file_key(names[0], state)
                    alike = self._catalogue.execute("SELECT * FROM recordings WHERE size = ? AND glimpse = ?", content)
                    rows = [row for row in alike if self._file_key(row) == key]
            return [self._recording(row) for row in rows]

    def doubles(self, ids: Iterable[int]) -> list[int]:
        """The recordings whose file is also indexed, with a lower id, under another name. A refresh removes them."""
        query = """
            SELECT * FROM recordings WHERE id IN (SELECT value FROM json_each(?))
            AND (size, glimpse) IN (SELECT size, glimpse FROM recordings GROUP BY size, glimpse HAVING count(*) > 1)
        """
        with self._query():
            rows = self._catalogue.execute(f"{query} ORDER BY id", (json.dumps(list(ids)),)).fetchall()
        firsts: dict[Hashable, int] = {}
        keys = {row["id"]: (self._file_key(row), row["digest"], row["is_default"] or -row["track"]) for row in rows}
        return [number for number, key in keys.items() if firsts.setdefault(key, number) != number]

    def _file_key(self, row: sqlite3.Row) -> Hashable:
        """Of a recording's file as it is now, or as it was last seen if it is out of reach."""
        path = self._roots.absolute(row)
        try:
            return file_key(path, FileState.of(Path(path).stat()))
        except OSError:
            return file_key(path, FileState.stored(row))

    def tables(self, recording: int) -> Arrays:
        """The tables of the recording with that id. Those of a missing or stale analysis are left out."""
        with self._query():
            row = self._catalogue.execute("SELECT part FROM recordings WHERE id = ?", (int(recording),)).fetchone()
        if row is None:
            raise LibraryError(f"The library holds no recording {recording}.")
        analyses = self._contents.parts[row["part"]].extracted(recording, self.registry.extractors)
        return {name: rows for analysis in analyses.values() for name, rows in analysis.tables.items()}

    def listing(self, name_filter: str = "", limit: int | None = None, offset: int = 0) -> list[Recording]:
        """Recordings by root and path.

        Each word of the filter must be in a tag, or in the path from the root's own name on, whatever its accents.
        """
        query = (
            "SELECT * FROM recordings WHERE :words = '' OR holds(:words, root, path, title, artist)"
            " ORDER BY root, path, track LIMIT :limit OFFSET :offset"
        )
        words = folded(name_filter).encode(errors="replace").decode().strip()
        with self._query():
            values = {"words": words, "limit": -1 if limit is None else limit, "offset": offset}
            return [self._recording(row) for row in self._catalogue.execute(query, values)]

    def _recording(self, row: sqlite3.Row) -> Recording:
        verify_row("recordings", row, self.path)
        return Recording.of(row, self._roots.absolute(row))

    @contextmanager
    def _query(self) -> Iterator[None]:
        with self._reading, library_errors(self.path):
            yield


def _holds(roots: dict[int, str], words: str, root: int, path: bytes, title: str | None, artist: str | None) -> bool:
    text = folded(f"{roots.get(root)}/{os.fsdecode(path)} {title or ''} {artist or ''}")
    return all(word in text for word in words.split())
