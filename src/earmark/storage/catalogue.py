"""The SQLite file that says what a library holds. Nothing else in the folder counts until it is named here."""

import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from earmark.errors import LibraryError

FORMAT = 1
# These names are all that earmark touches, so a library can share its folder with other things.
CATALOGUE, ARRAYS, LOCK = "earmark.sqlite", "earmark-arrays", "earmark.lock"
_APPLICATION = int.from_bytes(b"EARM")
_BUSY_SECONDS = 120  # a commit takes milliseconds, but a slow drive may be flushing gigabytes before it

_SCHEMA = f"""
PRAGMA auto_vacuum = FULL;
BEGIN;
PRAGMA application_id = {_APPLICATION};
PRAGMA user_version = {FORMAT};
CREATE TABLE counters (next_recording INTEGER NOT NULL);
INSERT INTO counters VALUES (1);
CREATE TABLE roots (
    id INTEGER PRIMARY KEY, path BLOB NOT NULL, home BLOB NOT NULL, whole INTEGER NOT NULL, exclude TEXT NOT NULL
);
CREATE TABLE recordings (
    id INTEGER PRIMARY KEY, root INTEGER NOT NULL, path BLOB NOT NULL,
    size INTEGER NOT NULL, modified_ns INTEGER NOT NULL, changed_ns INTEGER NOT NULL, inode INTEGER NOT NULL,
    mount INTEGER NOT NULL, glimpse INTEGER NOT NULL, digest BLOB NOT NULL,
    part INTEGER NOT NULL, checksum INTEGER NOT NULL, seconds REAL NOT NULL,
    format TEXT NOT NULL, codec TEXT NOT NULL, bit_rate INTEGER, rate INTEGER NOT NULL, channels INTEGER NOT NULL,
    title TEXT, artist TEXT, warning TEXT
);
CREATE UNIQUE INDEX recordings_by_path ON recordings (root, path);
CREATE INDEX recordings_by_content ON recordings (size, glimpse);
CREATE INDEX recordings_by_part ON recordings (part);
CREATE INDEX recordings_with_warnings ON recordings (id) WHERE warning IS NOT NULL;
CREATE TABLE skipped (
    root INTEGER NOT NULL, path BLOB NOT NULL,
    size INTEGER NOT NULL, modified_ns INTEGER NOT NULL, changed_ns INTEGER NOT NULL, inode INTEGER NOT NULL,
    mount INTEGER NOT NULL, reason TEXT NOT NULL, decoder TEXT, PRIMARY KEY (root, path)
);
CREATE TABLE files (id INTEGER PRIMARY KEY, size INTEGER NOT NULL, checksum INTEGER NOT NULL);
CREATE TABLE parts (
    id INTEGER PRIMARY KEY AUTOINCREMENT, file INTEGER NOT NULL, settled INTEGER NOT NULL,
    slots INTEGER NOT NULL, stored_seconds REAL NOT NULL, recordings INTEGER NOT NULL, seconds REAL NOT NULL
);
CREATE TABLE engines (
    name TEXT PRIMARY KEY, version INTEGER NOT NULL, settings TEXT NOT NULL, fit INTEGER,
    fitted_recordings INTEGER NOT NULL, fitted_seconds REAL NOT NULL,
    added_recordings INTEGER NOT NULL, added_seconds REAL NOT NULL
);
CREATE TABLE indexes (part INTEGER NOT NULL, engine TEXT NOT NULL, file INTEGER NOT NULL, PRIMARY KEY (part, engine));
COMMIT;
"""


def connect(folder: Path, *, create: bool = False) -> sqlite3.Connection:
    """Open the catalogue of the library in `folder`. Only the holder of the writer's lock may `create` it."""
    if not create and not (folder / CATALOGUE).is_file():
        raise NoLibraryError(folder)
    with library_errors(folder):
        # A reader asks to write too, so that it can roll back a killed commit. SQLite settles for reading if it must.
        address = f"{(folder / CATALOGUE).as_uri()}?mode={'rwc' if create else 'rw'}"
        catalogue = sqlite3.connect(
            address, timeout=_BUSY_SECONDS, uri=True, isolation_level=None, check_same_thread=False
        )
        try:
            _prepare(catalogue, folder, create)
        except BaseException:
            catalogue.close()
            raise
    return catalogue


def _prepare(catalogue: sqlite3.Connection, folder: Path, create: bool) -> None:
    catalogue.row_factory = sqlite3.Row
    catalogue.execute("PRAGMA trusted_schema = OFF")
    application, version, entries, programs = catalogue.execute(
        "SELECT (SELECT * FROM pragma_application_id), (SELECT * FROM pragma_user_version), count(*),"
        " total(type NOT IN ('table', 'index')) FROM sqlite_master"
    ).fetchone()
    if not (application or version or entries):
        if not create:
            raise NoLibraryError(folder)
        catalogue.executescript(_SCHEMA)
    elif application == _APPLICATION and version > FORMAT:
        raise LibraryError(
            f"{folder} is a library of format {version}, and this earmark reads format {FORMAT}. Upgrade earmark."
        )
    elif application != _APPLICATION or programs:  # views and triggers are programs, and we write none
        raise LibraryError(f"{folder / CATALOGUE} was not written by earmark. Choose another folder for the library.")


class NoLibraryError(LibraryError):
    """Nothing has been indexed in that folder yet."""

    def __str__(self) -> str:
        return f"There is no library in {self.args[0]}. Make one with `earmark index FOLDER`."


def damaged(what: object, cause: object) -> LibraryError:
    return LibraryError(f"{what} is damaged ({cause}). Run `earmark check --repair`.")


def broken_catalogue(folder: Path, cause: object) -> LibraryError:
    return LibraryError(
        f"{folder / CATALOGUE} is damaged, or is not a catalogue ({cause}). "
        "Restore it from a backup, or move it away and index again."
    )


@contextmanager
def library_errors(folder: Path) -> Iterator[None]:
    """Turn the failures of SQLite and of the disk into errors that say what to do."""
    try:
        yield
    except (sqlite3.DatabaseError, OSError) as error:
        name = getattr(error, "sqlite_errorname", "SQLITE_MISUSE" if isinstance(error, sqlite3.Error) else "")
        if name.startswith(("SQLITE_CORRUPT", "SQLITE_NOTADB", "SQLITE_ERROR")):
            raise broken_catalogue(folder, error) from error
        cause = error.strerror if isinstance(error, OSError) and error.strerror else error
        raise LibraryError(
            f"The library in {folder} cannot be used ({cause}). What it holds is safe: put that right and try again."
        ) from error
