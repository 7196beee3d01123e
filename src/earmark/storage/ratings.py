"""Listeners' ratings, in a file of their own beside the catalogue. Each rated sound is kept with them."""

import os
import sqlite3
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from earmark.storage.user_stores import Side, UserStore

FORMAT = 1
RATINGS, RATED = "ratings.sqlite", "earmark-rated"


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


class RatingStore(UserStore):
    """The ratings of a library."""

    contents, file_name, application, format = "ratings", RATINGS, int.from_bytes(b"EARR"), FORMAT
    schema = (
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

    def all(self) -> list[StoredRating]:
        """Oldest first."""
        rows = self._read("SELECT id, a, b, score, test, listener FROM ratings ORDER BY id")
        sides = {  # no side is ever deleted, so a later reading has all of these ratings' sides
            number: Side(digest, start, end, recording, path and Path(os.fsdecode(path)))
            for number, digest, start, end, recording, path in self._read("SELECT * FROM sides")
        }
        return [StoredRating(number, sides[a], sides[b], *rest) for number, a, b, *rest in rows]

    def put(self, a: Side, b: Side, score: int, *, set_name: str, listener: str) -> int:
        """Keep a rating in place of that listener's last of the pair, either way round, and give its id."""
        add_rating = "REPLACE INTO ratings (a, b, score, test, listener) VALUES (?, ?, ?, ?, ?)"
        with self._writing() as ratings:
            sides = [_keep_side(ratings, side) for side in (a, b)]
            return ratings.execute(add_rating, (*sides, score, set_name, listener)).lastrowid or 0

    def sign(self, numbers: Iterable[int], listener: str) -> list[int]:
        """Put ratings under another name, and say which. One of a pair that this listener has rated stays as it is."""
        update = "UPDATE OR IGNORE ratings SET listener = ? WHERE id = ?"
        with self._writing() as ratings:
            return [number for number in numbers if ratings.execute(update, (listener, number)).rowcount]

    def remove(self, rating: int) -> None:
        """Take a rating back, if it is there. Its sounds stay, because a table that was exported may name them."""
        if self._path.exists():
            with self._writing() as ratings:
                ratings.execute("DELETE FROM ratings WHERE id = ?", (rating,))

    def sound_of(self, side: Side) -> Path:
        return self.folder / RATED / f"{side.digest.hex()}-{side.start:.3f}-{side.end:.3f}.flac"
