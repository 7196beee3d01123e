"""Listeners' ratings, in a file of their own beside the catalogue.

An index can be made again and ratings cannot. So they share neither the catalogue's format nor its writer's lock, and
each rated sound is kept with them.
"""

import os
import sqlite3
import tempfile
from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass
from pathlib import Path

from earmark.errors import LibraryError
from earmark.storage.databases import stored_format
from earmark.storage.flushing import flush_commits, flush_file, flush_folder

FORMAT = 1
RATINGS, RATED = "ratings.sqlite", "earmark-rated"
_APPLICATION = int.from_bytes(b"EARR")
_BUSY_SECONDS = 30

_SCHEMA = (
    f"PRAGMA application_id = {_APPLICATION}",
    f"PRAGMA user_version = {FORMAT}",
    """CREATE TABLE sides (
        id INTEGER PRIMARY KEY, digest BLOB NOT NULL, start REAL NOT NULL, end REAL NOT NULL,
        recording INTEGER, path BLOB, UNIQUE (digest, start, end)
    )""",
    """CREATE TABLE ratings (
        id INTEGER PRIMARY KEY AUTOINCREMENT, a INTEGER NOT NULL, b INTEGER NOT NULL, score INTEGER NOT NULL,
        test TEXT NOT NULL, listener TEXT NOT NULL, rated_at TEXT NOT NULL DEFAULT CURRENT_TIMESTAMP
    )""",
    "CREATE UNIQUE INDEX one_opinion ON ratings (min(a, b), max(a, b), test, listener)",
)


@dataclass(frozen=True)
class Side:
    """Seconds of the sound that has `digest`. An upload has no `recording` or `path`; others may be out of date."""

    digest: bytes
    start: float
    end: float
    recording: int | None = None
    path: Path | None = None


@dataclass(frozen=True)
class StoredRating:
    """What one listener said of one pair, in one set."""

    id: int
    a: Side
    b: Side
    score: int
    set: str
    listener: str


def _keep_side(ratings: sqlite3.Connection, side: Side) -> int:
    """The id of the side's row, which gains the recording and the path if the side has them."""
    key, where = (side.digest, side.start, side.end), "WHERE digest = ? AND start = ? AND end = ?"
    ratings.execute("INSERT OR IGNORE INTO sides (digest, start, end) VALUES (?, ?, ?)", key)
    update = f"UPDATE sides SET recording = coalesce(?, recording), path = coalesce(?, path) {where}"
    ratings.execute(update, (side.recording, side.path and os.fsencode(side.path), *key))
    return int(ratings.execute(f"SELECT id FROM sides {where}", key).fetchone()[0])


class RatingStore:
    """The ratings of the library in `folder`. Threads and processes may share them."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder

    def all(self) -> list[StoredRating]:
        """Oldest first."""
        if not (self.folder / RATINGS).exists():
            return []
        with self._transaction(write=False) as ratings:
            if not self._is_ours(ratings):
                return []
            sides = {
                number: Side(digest, start, end, recording, path and Path(os.fsdecode(path)))
                for number, digest, start, end, recording, path in ratings.execute("SELECT * FROM sides")
            }
            rows = ratings.execute("SELECT id, a, b, score, test, listener FROM ratings ORDER BY id")
            return [StoredRating(number, sides[a], sides[b], *rest) for number, a, b, *rest in rows]

    def put(self, a: Side, b: Side, score: int, *, set_name: str, listener: str) -> int:
        """Keep a rating in place of that listener's last of the pair, either way round, and give its id."""
        add_rating = "REPLACE INTO ratings (a, b, score, test, listener) VALUES (?, ?, ?, ?, ?)"
        with self._transaction(write=True) as ratings:
            sides = [_keep_side(ratings, side) for side in (a, b)]
            return ratings.execute(add_rating, (*sides, score, set_name, listener)).lastrowid or 0

    def remove(self, rating: int) -> None:
        """Take a rating back, if it is there. Its sounds stay, because a table that was exported may name them."""
        if (self.folder / RATINGS).exists():
            with self._transaction(write=True) as ratings:
                ratings.execute("DELETE FROM ratings WHERE id = ?", (rating,))

    def sound_of(self, side: Side) -> Path:
        """Where that side's sound is kept."""
        return self.folder / RATED / f"{side.digest.hex()}-{side.start:.3f}-{side.end:.3f}.flac"

    def keep_sound(self, side: Side, flac: bytes) -> None:
        """The file appears whole or not at all."""
        target = self.sound_of(side)
        with self._errors():
            target.parent.mkdir(exist_ok=True)
            with tempfile.TemporaryDirectory(dir=target.parent) as scratch:
                with (whole := Path(scratch, "sound")).open("wb") as file:
                    file.write(flac)
                    file.flush()
                    flush_file(file.fileno())
                whole.replace(target)
            flush_folder(target.parent)

    @contextmanager
    def _transaction(self, *, write: bool) -> Iterator[sqlite3.Connection]:
        path = self.folder / RATINGS
        with self._errors(), closing(sqlite3.connect(path, _BUSY_SECONDS, isolation_level=None)) as ratings, ratings:
            flush_commits(ratings)
            ratings.execute("BEGIN IMMEDIATE" if write else "BEGIN")
            if write and not self._is_ours(ratings):
                for statement in _SCHEMA:
                    ratings.execute(statement)
            yield ratings

    def _is_ours(self, ratings: sqlite3.Connection) -> bool:
        """False for a file with nothing in it yet. One that must not be touched is an error."""
        path, way_out = self.folder / RATINGS, "Move it out of the library."
        # Ratings cannot be made again, so a view that someone added to study them must not lock them away.
        found = stored_format(
            ratings, path, application=_APPLICATION, newest=FORMAT, way_out=way_out, views_allowed=True
        )
        return found > 0

    @contextmanager
    def _errors(self) -> Iterator[None]:
        try:
            yield
        except (sqlite3.DatabaseError, OSError) as error:
            way_out = "Check that the folder can be written, or restore the file from a backup."
            raise LibraryError(f"The ratings in {self.folder / RATINGS} cannot be used ({error}). {way_out}") from error
