"""Named sets of examples and counter-examples, in a file of their own beside the catalogue.

Each change is to one example, so two clients that work on one set never undo each other's marks.
"""

import hashlib
import itertools
import os
import secrets
import sqlite3
from dataclasses import dataclass
from pathlib import Path

from earmark.errors import EarmarkError
from earmark.storage.ratings import RATED
from earmark.storage.user_stores import Side, UserStore

EXAMPLES = "examples.sqlite"
_SETS = """
    SELECT sets.id, sets.name, total(wanted = 1), total(wanted = 0), say, voice, describe
    FROM sets LEFT JOIN examples ON examples.set_id = sets.id
"""


class UnknownSetError(EarmarkError):
    """No set of examples has that id."""

    def __str__(self) -> str:
        return "This library has no such examples. They may have been deleted."


@dataclass(frozen=True)
class StoredSet:
    """A set's name, how many examples and counter-examples it has, and the typed text that it began with, if any."""

    id: str
    name: str
    like: int
    unlike: int
    say: str | None
    voice: str | None
    describe: str | None


@dataclass(frozen=True)
class StoredExample:
    """A passage that is wanted or not, and the name that its file had."""

    side: Side
    name: str
    wanted: bool


def example_id(side: Side) -> str:
    """The same for the same seconds of the same sound, in any set."""
    return hashlib.sha256(b"%b %.3f %.3f" % (side.digest, side.start, side.end)).hexdigest()[:32]


class ExampleStore(UserStore):
    """The saved examples of a library."""

    contents, file_name, application, format = "examples", EXAMPLES, int.from_bytes(b"EARX"), 1
    schema = (
        "CREATE TABLE sets (id TEXT PRIMARY KEY, name TEXT NOT NULL UNIQUE, say TEXT, voice TEXT, describe TEXT)",
        """CREATE TABLE examples (
            set_id TEXT NOT NULL, id TEXT NOT NULL, digest BLOB NOT NULL, start REAL NOT NULL, end REAL NOT NULL,
            recording INTEGER, path BLOB, name BLOB NOT NULL, wanted INTEGER, UNIQUE (set_id, id)
        )""",
    )

    def sets(self) -> list[StoredSet]:
        """The newest first."""
        return [_set(*row) for row in self._read(f"{_SETS} GROUP BY sets.id ORDER BY sets.rowid DESC")]

    def set(self, set_id: str) -> StoredSet:
        if not (rows := self._read(f"{_SETS} WHERE sets.id = ? GROUP BY sets.id", set_id)):
            raise UnknownSetError
        return _set(*rows[0])

    def examples(self, set_id: str) -> list[StoredExample]:
        """In the order in which they were first marked."""
        columns = "digest, start, end, recording, path, name, wanted"
        rows = self._read(f"SELECT {columns} FROM examples WHERE set_id = ? AND wanted NOT NULL ORDER BY rowid", set_id)
        return [_example(*row) for row in rows]

    def create(self, name: str, *, say: str | None, voice: str | None, describe: str | None) -> str:
        """Start a set and give its id, which no other library has. A name that is taken gets a number."""
        set_id, add = secrets.token_hex(8), "INSERT OR IGNORE INTO sets VALUES (?, ?, ?, ?, ?)"
        names = itertools.chain([name], (f"{name} {number}" for number in itertools.count(2)))
        with self._writing() as database:
            while not database.execute(add, (set_id, next(names), say, voice, describe)).rowcount:
                pass
        return set_id

    def rename(self, set_id: str, name: str) -> None:
        with self._writing() as database:
            _require(database, set_id)
            if not database.execute("UPDATE OR IGNORE sets SET name = ? WHERE id = ?", (name, set_id)).rowcount:
                raise EarmarkError(f"Other examples are already saved as “{name}”. Choose another name.")

    def delete(self, set_id: str) -> None:
        """The sounds stay, because a table that was exported may name them."""
        with self._writing() as database:
            database.execute("DELETE FROM examples WHERE set_id = ?", (set_id,))
            database.execute("DELETE FROM sets WHERE id = ?", (set_id,))

    def put(self, set_id: str, example: StoredExample) -> None:
        """Add an example, or change whether it is wanted."""
        side, add = example.side, "INSERT INTO examples VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)"
        passage = side.digest, side.start, side.end, side.recording, side.path and os.fsencode(side.path)
        with self._writing() as database:
            _require(database, set_id)
            database.execute(
                f"{add} ON CONFLICT (set_id, id) DO UPDATE SET wanted = excluded.wanted",
                (set_id, example_id(side), *passage, os.fsencode(example.name), example.wanted),
            )

    def mark(self, set_id: str, example: str, wanted: bool | None) -> None:
        """None takes the example out of its set, but it is remembered, so that it can be put back."""
        update = "UPDATE examples SET wanted = ? WHERE set_id = ? AND id = ?"
        with self._writing() as database:
            if not database.execute(update, (wanted, set_id, example)).rowcount:
                raise UnknownSetError

    def sound_of(self, side: Side) -> Path:
        return self.sound_with(example_id(side))

    def sound_with(self, example: str) -> Path:
        """Where the sound of the example with that id is kept. `index` passes over all that is under `RATED`."""
        return self.folder / RATED / "examples" / f"{example}.flac"


def _set(set_id: str, name: str, like: float, unlike: float, *text: str | None) -> StoredSet:
    return StoredSet(set_id, name, int(like), int(unlike), *text)


def _example(
    digest: bytes, start: float, end: float, recording: int | None, path: bytes | None, name: bytes, wanted: int
) -> StoredExample:
    side = Side(digest, start, end, recording, Path(os.fsdecode(path)) if path else None)
    return StoredExample(side, os.fsdecode(name), bool(wanted))


def _require(database: sqlite3.Connection, set_id: str) -> None:
    if not database.execute("SELECT 1 FROM sets WHERE id = ?", (set_id,)).fetchone():
        raise UnknownSetError
