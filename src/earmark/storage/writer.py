"""The one writer. A file is on the disk before the catalogue names it, and is deleted only after it no longer does."""

import json
import logging
import os
import sqlite3
import threading
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager, nullcontext, suppress
from dataclasses import astuple, dataclass
from pathlib import Path

import filelock

from earmark.arrays import Arrays
from earmark.audio import Facts
from earmark.audio.files import FileState
from earmark.storage.arrayfiles import PATTERN, Entry
from earmark.storage.catalogue import ARRAYS, LOCK, NoLibraryError, connect, library_errors
from earmark.storage.contents import Contents
from earmark.storage.partfiles import analysis_checksum, write_part
from earmark.storage.roots import Root, Roots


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
    """What a file was found to hold."""

    seconds: float
    tables: Arrays
    facts: Facts
    glimpse: int
    digest: bytes
    warning: str | None = None


class Writer:
    """Changes to a library. Those inside one `transaction` happen together or not at all."""

    def __init__(self, path: Path, catalogue: sqlite3.Connection) -> None:
        self.path, self.catalogue = path, catalogue
        self.roots = Roots(catalogue, path)
        self.turn = threading.RLock()
        """Held while the catalogue is used, by the thread that merges and the one that adds."""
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
            self._delete(entry.path(self.path) for entry in self._unnamed)

    def contents(self) -> Contents:
        with self.turn, library_errors(self.path):
            return Contents.read(self.catalogue, self.path)

    def insert(self, table: str, **columns: object) -> int:
        query = f"INSERT OR REPLACE INTO {table} ({', '.join(columns)}) VALUES ({', '.join('?' * len(columns))})"
        return self.catalogue.execute(query, tuple(columns.values())).lastrowid or 0

    def name_file(self, entry: Entry) -> int:
        self.catalogue.execute("INSERT INTO files VALUES (?, ?, ?)", astuple(entry))
        return entry.id

    def drop_unused(self) -> None:
        """Forget the parts with no recordings, and the files that nothing refers to."""
        self.catalogue.execute("DELETE FROM parts WHERE recordings = 0")
        self.catalogue.execute("DELETE FROM indexes WHERE part NOT IN (SELECT id FROM parts)")
        unused = (
            "FROM files WHERE id NOT IN (SELECT file FROM parts UNION SELECT file FROM indexes"
            " UNION SELECT fit FROM engines WHERE fit IS NOT NULL)"
        )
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

    def drop_roots(self, roots: Iterable[Root]) -> None:
        """Forget those of `roots` that no file belongs to."""
        self.catalogue.executemany(
            "DELETE FROM roots WHERE id = :id AND NOT EXISTS (SELECT 1 FROM recordings WHERE root = :id)"
            " AND NOT EXISTS (SELECT 1 FROM skipped WHERE root = :id)",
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
        entry = write_part(self.path, {number: analysed.tables for number, _, analysed in recordings})
        count, seconds = len(recordings), sum(analysed.seconds for _, _, analysed in recordings)
        sizes = {"slots": count, "stored_seconds": seconds, "recordings": count, "seconds": seconds}
        part = self.insert("parts", file=self.name_file(entry), settled=False, **sizes)
        for number, place, analysed in recordings:
            columns = {name: value for name, value in vars(analysed).items() if name not in ("tables", "facts")}
            columns |= vars(analysed.facts) | place.columns()
            self.insert("recordings", id=number, part=part, checksum=analysis_checksum(analysed.tables), **columns)
        self.catalogue.execute(
            "UPDATE engines SET added_recordings = added_recordings + ?, added_seconds = added_seconds + ?",
            (count, seconds),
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
        query = f"UPDATE recordings SET {settings} WHERE id = :id"
        self.catalogue.executemany(query, ({"id": number, **place.columns()} for number, place in places))

    def skip(self, place: Place, reason: str, decoder: str | None) -> None:
        """Remember why a file gave no sound to that version of the `decoder`; None if the cause may pass."""
        self.insert("skipped", **place.columns(), reason=reason.encode(errors="replace").decode(), decoder=decoder)

    def unskip(self, rows: Iterable[sqlite3.Row]) -> None:
        keys = [(row["root"], row["path"]) for row in rows]
        self.catalogue.executemany("DELETE FROM skipped WHERE root = ? AND path = ?", keys)

    def sweep(self) -> None:
        """Delete the files that a stopped run wrote and never named."""
        named = {Entry(*row).path(self.path) for row in self.catalogue.execute("SELECT id, size, checksum FROM files")}
        self._delete(set((self.path / ARRAYS).glob(PATTERN)) - named)

    def close(self) -> None:
        """Give back the space of unfinished files. A thread that is still merging can commit nothing after this."""
        with self.turn, closing(self.catalogue), suppress(sqlite3.Error):
            self.catalogue.rollback()
            self.sweep()

    @staticmethod
    def _delete(paths: Iterable[Path]) -> None:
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
            writer.sweep()
        yield writer
