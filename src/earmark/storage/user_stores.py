"""What ratings and saved examples share: an SQLite file beside the catalogue, and the sound of each passage.

An index can be made again and people's judgements cannot. So these share neither the catalogue's format nor its
writer's lock, and they name a passage by its content.
"""

import sqlite3
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any, ClassVar

from earmark.errors import LibraryError
from earmark.storage.databases import stored_format
from earmark.storage.flushing import flush_commits, flush_file, flush_folder

_BUSY_SECONDS = 30


@dataclass(frozen=True)
class Side:
    """A passage of the sound that has `digest`. Its `recording` and `path` are hints, and an upload has neither."""

    digest: bytes
    start: float
    end: float
    recording: int | None = None
    path: Path | None = None


class UserStore:
    """One such file in the library's `folder`. Threads and processes may share it."""

    contents: ClassVar[str]
    """What messages call the things in it."""
    file_name: ClassVar[str]
    application: ClassVar[int]
    format: ClassVar[int]
    schema: ClassVar[Sequence[str]]

    def __init__(self, folder: Path) -> None:
        self.folder, self._path = folder, folder / self.file_name

    def sound_of(self, side: Side) -> Path:
        """Where that passage's sound is kept."""
        raise NotImplementedError

    def keep_sound(self, side: Side, flac: bytes) -> None:
        """The file appears whole or not at all."""
        target = self.sound_of(side)
        with self._errors():
            target.parent.mkdir(parents=True, exist_ok=True)
            with tempfile.TemporaryDirectory(dir=target.parent) as scratch:
                with (whole := Path(scratch, "sound")).open("wb") as file:
                    file.write(flac)
                    file.flush()
                    flush_file(file.fileno())
                whole.replace(target)
            flush_folder(target.parent)

    def _read(self, query: str, *values: object) -> list[Any]:
        """The rows of one query. Reading creates nothing."""
        if not self._path.exists():
            return []
        with self._transaction("BEGIN") as database:
            return database.execute(query, values).fetchall() if self._is_ours(database) else []

    @contextmanager
    def _writing(self) -> Iterator[sqlite3.Connection]:
        with self._transaction("BEGIN IMMEDIATE") as database:
            if not self._is_ours(database):
                marks = f"PRAGMA application_id = {self.application}", f"PRAGMA user_version = {self.format}"
                for statement in (*marks, *self.schema):
                    database.execute(statement)
            yield database

    @contextmanager
    def _transaction(self, begin: str) -> Iterator[sqlite3.Connection]:
        with (
            self._errors(),
            closing(sqlite3.connect(self._path, _BUSY_SECONDS, isolation_level=None)) as database,
            database,
        ):
            flush_commits(database)
            database.execute(begin)
            yield database

    def _is_ours(self, database: sqlite3.Connection) -> bool:
        """False for a file with nothing in it yet. One that must not be touched is an error."""
        way_out = "Move it out of the library."
        # A view that someone added to study the contents must not lock them away.
        found = stored_format(
            database, self._path, application=self.application, newest=self.format, way_out=way_out, views_allowed=True
        )
        return found > 0

    @contextmanager
    def _errors(self) -> Iterator[None]:
        try:
            yield
        except (sqlite3.DatabaseError, OSError) as error:
            way_out = "Check that the folder can be written, or restore the file from a backup."
            raise LibraryError(f"The {self.contents} in {self._path} cannot be used ({error}). {way_out}") from error
