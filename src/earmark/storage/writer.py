"""A library's single writer. A file is flushed before it enters the catalogue, and deleted after it has left."""

import json
import logging
import os
import sqlite3
import threading
from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack, closing, contextmanager, nullcontext, suppress
from dataclasses import astuple, dataclass, replace
from pathlib import Path
from typing import Literal

import filelock

from earmark.audio import Facts
from earmark.audio.files import FileState
from earmark.storage.arrayfiles import PATTERN, Entry
from earmark.storage.catalogue import ARRAYS, LOCK, ONLY_TRACK, NoLibraryError, connect, library_errors, upgrade
from earmark.storage.contents import Contents, StoredAnalysis
from earmark.storage.flushing import flush_folder
from earmark.storage.partfiles import write_part
from earmark.storage.registry import Extracted
from earmark.storage.roots import Root, Roots

_USED_FILES = (
    "SELECT file FROM analyses UNION SELECT file FROM indexes UNION SELECT fit FROM engines WHERE fit NOT NULL"
)


@dataclass(frozen=True)
class Place:
    """A file under a root, as it was seen."""

    root: Root
    path: str
    state: FileState

    def columns(self) -> dict[str, object]:
        return {"root": self.root.id, "path": self.root.relative(self.path), **self.state._asdict()}


@dataclass(frozen=True, kw_only=True)
class Analysed:
    """What one sound track of a file was found to hold."""

    seconds: float
    analyses: Mapping[str, Extracted]
    """By extractor."""
    facts: Facts
    glimpse: int
    digest: bytes
    warning: str | None = None
    track: int = ONLY_TRACK
    is_default: bool = True
    gaps: str = "[]"
    """What `seconds` counts and the tables leave out, as `Gaps.from_json` reads it."""


class Writer:
    """Changes to a library. Those inside one `transaction` happen together or not at all."""

    def __init__(self, path: Path, catalogue: sqlite3.Connection) -> None:
        self.path, self.catalogue = path, catalogue
        self.roots = Roots(catalogue, path)
        self.turn = threading.RLock()
        """The lock on the catalogue, which the thread that merges shares with the one that adds."""
        self._unnamed: list[Entry] = []

    @contextmanager
    def transaction(self) -> Iterator[sqlite3.Connection]:
        with self.turn, library_errors(self.path):
            self._unnamed = []
            self.catalogue.execute("BEGIN IMMEDIATE")
            try:
                yield self.catalogue
                self.catalogue.commit()
            except BaseException:
                self.catalogue.rollback()
                raise
            self._delete([entry.path(self.path) for entry in self._unnamed])

    def contents(self) -> Contents:
        with self.turn, library_errors(self.path):
            return Contents.read(self.catalogue, self.path)

    def insert(self, table: str, **columns: object) -> int:
        query = f"INSERT OR REPLACE INTO {table} ({', '.join(columns)}) VALUES ({', '.join('?' * len(columns))})"
        return self.catalogue.execute(query, tuple(columns.values())).lastrowid or 0

    def name_file(self, entry: Entry) -> int:
        self.catalogue.execute("INSERT OR IGNORE INTO files VALUES (?, ?, ?)", astuple(entry))
        return entry.id

    def name_analysis(
        self, part: int | None, extractor: str, version: str, file: Entry, tables: Iterable[str], held: list[int] | None
    ) -> None:
        """Add a row to `analyses`. With no `part`, it is pending. `held` is None if every slot has the analysis."""
        listed = {"tables": json.dumps(list(tables)), "held": None if held is None else json.dumps(held)}
        self.insert("analyses", part=part, extractor=extractor, version=version, file=self.name_file(file), **listed)

    def narrow_analysis(self, analysis: StoredAnalysis, held: list[int]) -> None:
        """Let only the recordings `held` count as having a stored analysis. With none, it is forgotten."""
        where, key = "WHERE file = ? AND extractor = ?", (analysis.file.entry.id, analysis.extractor)
        if held:
            self.catalogue.execute(f"UPDATE analyses SET held = ? {where}", (json.dumps(held), *key))
        else:
            self.catalogue.execute(f"DELETE FROM analyses {where}", key)

    def drop_unused(self) -> None:
        """Forget the parts with no recordings, and the files that nothing refers to."""
        self.catalogue.execute("DELETE FROM parts WHERE recordings = 0")
        self.catalogue.execute("DELETE FROM indexes WHERE part NOT IN (SELECT id FROM parts)")
        self.catalogue.execute(
            "DELETE FROM analyses WHERE CASE WHEN part IS NOT NULL THEN part NOT IN (SELECT id FROM parts)"
            " ELSE NOT EXISTS (SELECT 1 FROM json_each(held) JOIN recordings ON recordings.id = value) END"
        )
        unused = f"FROM files WHERE id NOT IN ({_USED_FILES})"
        self._unnamed += [Entry(*row) for row in self.catalogue.execute(f"SELECT id, size, checksum {unused}")]
        self.catalogue.execute(f"DELETE {unused}")

    def keep_root(self, path: str, *, whole: bool, exclude: Sequence[str] = ()) -> Root:
        """Make a root known, or record where it now lies and what it excludes."""
        known = self.roots.at(path, whole=whole)
        columns = {"path": os.fsencode(path), "home": os.fsencode(os.path.realpath(self.path)), "whole": whole}
        values = {"id": known.id if known else None, **columns, "exclude": json.dumps(list(exclude))}
        stored = self.catalogue.execute("SELECT * FROM roots WHERE id = :id", values).fetchone()
        number = stored["id"] if stored and dict(stored) == values else self.insert("roots", **values)
        self.roots.remember(root := Root(number, path, whole, tuple(exclude)))
        return root

    def set_exclusions(self, root: Root, exclude: Sequence[str]) -> None:
        self.catalogue.execute("UPDATE roots SET exclude = ? WHERE id = ?", (json.dumps(list(exclude)), root.id))
        self.roots.remember(replace(root, exclude=tuple(exclude)))

    def drop_roots(self, roots: Iterable[Root]) -> None:
        """Forget those of `roots` that no file belongs to."""
        self.catalogue.executemany(
            "DELETE FROM roots WHERE id = :id AND NOT EXISTS (SELECT 1 FROM recordings WHERE root = :id)"
            " AND NOT EXISTS (SELECT 1 FROM skipped WHERE root = :id)"
            " AND NOT EXISTS (SELECT 1 FROM aliases WHERE root = :id)",
            [{"id": root.id} for root in roots],
        )
        self.roots = Roots(self.catalogue, self.path)

    def reserve_ids(self, count: int) -> range:
        """Ids are handed out before the analysis, so that they do not depend on which file is finished first."""
        first = self.catalogue.execute("SELECT next_recording FROM counters").fetchone()[0]
        if count:
            self.catalogue.execute("UPDATE counters SET next_recording = ?", (first + count,))
        return range(first, first + count)

    def add(self, recordings: Sequence[tuple[int, Place, Analysed]]) -> None:
        """Store the analyses, each with its reserved id, as a new part that has no indexes yet."""
        if not recordings:
            return
        count, seconds = len(recordings), sum(analysed.seconds for _, _, analysed in recordings)
        sizes = {"slots": count, "stored_seconds": seconds, "recordings": count, "seconds": seconds}
        part = self.insert("parts", settled=False, **sizes)
        self._store({number: analysed.analyses for number, _, analysed in recordings}, part)
        for number, place, analysed in recordings:
            columns = {name: value for name, value in vars(analysed).items() if name not in ("analyses", "facts")}
            columns |= vars(analysed.facts) | place.columns()
            self.insert("recordings", id=number, part=part, format_1_checksum=0, **columns)
        self.catalogue.execute(
            "UPDATE engines SET added_recordings = added_recordings + ?, added_seconds = added_seconds + ?",
            (count, seconds),
        )

    def backfill(self, recordings: Mapping[int, Mapping[str, Extracted]]) -> None:
        """Store further analyses of known recordings. Searches see them once `Upkeep` has moved them into the parts."""
        self._store({number: analyses for number, analyses in recordings.items() if analyses}, None)

    def _store(self, recordings: Mapping[int, Mapping[str, Extracted]], part: int | None) -> None:
        """All extractors of one commit share a file, so that it costs one flush. A merge sets them apart."""
        examples = {name: extracted for analyses in recordings.values() for name, extracted in analyses.items()}
        if not examples:
            return
        entry = write_part(self.path, recordings)
        for name, example in examples.items():
            held = sorted(number for number, analyses in recordings.items() if name in analyses)
            everyone = part is not None and len(held) == len(recordings)
            self.name_analysis(part, name, example.version, entry, example.tables, None if everyone else held)

    def number_tracks(self, tracks: Mapping[int, int]) -> None:
        """Say which sound track each of these recordings of format 1 has turned out to be."""
        self.catalogue.executemany(
            "UPDATE recordings SET track = ? WHERE id = ?", [(track, n) for n, track in tracks.items()]
        )

    def remove(self, ids: Iterable[int]) -> int:
        """Forget recordings, and say how many there were. Their rows stay in a part until it is rewritten."""
        counts, seconds = Counter[int](), dict[int, float]()
        for number in ids:
            for part, length in self.catalogue.execute("SELECT part, seconds FROM recordings WHERE id = ?", (number,)):
                counts[part] += 1
                seconds[part] = seconds.get(part, 0) + length
            self.catalogue.execute("DELETE FROM recordings WHERE id = ?", (number,))
        query = "UPDATE parts SET recordings = recordings - ?, seconds = max(seconds - ?, 0) WHERE id = ?"
        self.catalogue.executemany(query, [(counts[part], seconds[part], part) for part in counts])
        if counts:
            self.drop_unused()
        return counts.total()

    def move(self, places: Sequence[tuple[int, Place]]) -> None:
        """Say where recordings now lie. They may swap names."""
        self.catalogue.executemany("UPDATE recordings SET root = -id WHERE id = ?", [(n,) for n, _ in places])
        settings = ", ".join(f"{name} = :{name}" for name in ("root", "path", *FileState._fields))
        query = f"UPDATE recordings SET {settings}, absence = 0 WHERE id = :id"
        self.catalogue.executemany(query, ({"id": number, **place.columns()} for number, place in places))

    def mark_absent(self, ids: Collection[int]) -> None:
        """Note that these recordings went missing together, with a number that no others have."""
        if ids:
            (number,) = self.catalogue.execute("SELECT max(absence) + 1 FROM recordings").fetchone()
            self.catalogue.executemany("UPDATE recordings SET absence = ? WHERE id = ?", [(number, n) for n in ids])

    def add_aliases(self, aliases: Iterable[tuple[Place, int]]) -> None:
        """Remember further names of files, each with the file's glimpse."""
        for place, glimpsed in aliases:
            self.insert("aliases", **place.columns(), glimpse=glimpsed)

    def skip(self, place: Place, reason: str, decoder: str | None) -> None:
        """Remember why a file gave no sound to that version of the `decoder`; None if the cause may pass."""
        self.insert("skipped", **place.columns(), reason=reason.encode(errors="replace").decode(), decoder=decoder)

    def forget(self, table: Literal["skipped", "aliases"], rows: Iterable[sqlite3.Row]) -> None:
        keys = [(row["root"], row["path"]) for row in rows]
        self.catalogue.executemany(f"DELETE FROM {table} WHERE root = ? AND path = ?", keys)

    def sweep(self) -> None:
        """Delete the files that a stopped run never committed. One that any table names is kept, in case of damage."""
        numbers = self.catalogue.execute(f"SELECT id FROM files UNION {_USED_FILES}")
        named = {Entry(number, 0, 0).path(self.path) for (number,) in numbers}
        self._delete(set((self.path / ARRAYS).glob(PATTERN)) - named)

    def close(self) -> None:
        """Give back the space of unfinished files. A thread that is still merging can commit nothing after this."""
        with self.turn, closing(self.catalogue), suppress(sqlite3.Error, OSError):
            self.catalogue.rollback()
            self.sweep()

    def _delete(self, paths: Collection[Path]) -> None:
        if paths:  # SQLite commits by deleting its journal. If a power cut brought that back, these would be needed.
            flush_folder(self.path)
        for path in paths:
            with suppress(OSError):  # Windows keeps a file that a reader has mapped; a later sweep gets it
                path.unlink()


@contextmanager
def writing(path: Path, *, create: bool = False) -> Iterator[Writer]:
    """Wait for any other writer, then be the one. The system frees the lock of a process that dies."""
    with suppress(NoLibraryError) if create else nullcontext():
        connect(path).close()  # what is not ours to write is refused before anything is made
    with ExitStack() as stack:
        with library_errors(path):
            (path / ARRAYS).mkdir(parents=True, exist_ok=True)
            lock = filelock.FileLock(path / LOCK)
            try:
                stack.enter_context(lock.acquire(timeout=0))
            except filelock.Timeout:
                logging.getLogger("earmark").warning("Another earmark is writing to %s. Waiting for it.", path)
                stack.enter_context(lock.acquire())
            writer = Writer(path, connect(path, create=create))
            stack.callback(writer.close)
            upgrade(writer.catalogue, for_writing=True)
            writer.sweep()
        yield writer
