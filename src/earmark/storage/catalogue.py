"""The SQLite file that says what a library holds. Nothing else in the folder counts until it is named here."""

import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path, PurePath

from earmark.errors import LibraryError
from earmark.storage import format_1
from earmark.storage.databases import stored_format
from earmark.storage.flushing import flush_commits

FORMAT = 2
# These names are all that earmark touches, so a library can share its folder with other things.
CATALOGUE, ARRAYS, LOCK = "earmark.sqlite", "earmark-arrays", "earmark.lock"
ONLY_TRACK, UNKNOWN_TRACK = 0, -1
"""In `recordings.track`, which otherwise counts from 1. Format 1 did not note whether a file has other tracks."""
_APPLICATION = int.from_bytes(b"EARM")
_BUSY_SECONDS = 120  # a commit takes milliseconds, but a slow drive may be flushing gigabytes before it

SCHEMA = f"""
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
    part INTEGER NOT NULL, format_1_checksum INTEGER NOT NULL, seconds REAL NOT NULL, gaps TEXT NOT NULL,
    format TEXT NOT NULL, codec TEXT NOT NULL, bit_rate INTEGER, rate INTEGER NOT NULL, channels INTEGER NOT NULL,
    title TEXT, artist TEXT, warning TEXT, track INTEGER NOT NULL, is_default INTEGER NOT NULL,
    absence INTEGER NOT NULL DEFAULT 0
);
CREATE UNIQUE INDEX recordings_by_path ON recordings (root, path, track);
CREATE INDEX recordings_with_tracks ON recordings (track) WHERE track != 0;
CREATE INDEX recordings_by_content ON recordings (size, glimpse);
CREATE INDEX recordings_by_part ON recordings (part);
CREATE INDEX recordings_with_warnings ON recordings (id) WHERE warning IS NOT NULL;
CREATE TABLE skipped (
    root INTEGER NOT NULL, path BLOB NOT NULL,
    size INTEGER NOT NULL, modified_ns INTEGER NOT NULL, changed_ns INTEGER NOT NULL, inode INTEGER NOT NULL,
    mount INTEGER NOT NULL, reason TEXT NOT NULL, decoder TEXT, PRIMARY KEY (root, path)
);
CREATE TABLE aliases (
    root INTEGER NOT NULL, path BLOB NOT NULL,
    size INTEGER NOT NULL, modified_ns INTEGER NOT NULL, changed_ns INTEGER NOT NULL, inode INTEGER NOT NULL,
    mount INTEGER NOT NULL, glimpse INTEGER NOT NULL, PRIMARY KEY (root, path)
);
CREATE TABLE files (id INTEGER PRIMARY KEY, size INTEGER NOT NULL, checksum INTEGER NOT NULL);
CREATE TABLE parts (
    id INTEGER PRIMARY KEY AUTOINCREMENT, settled INTEGER NOT NULL,
    slots INTEGER NOT NULL, stored_seconds REAL NOT NULL, recordings INTEGER NOT NULL, seconds REAL NOT NULL
);
CREATE TABLE analyses (
    part INTEGER, extractor TEXT NOT NULL, version TEXT NOT NULL, file INTEGER NOT NULL, tables TEXT NOT NULL,
    held TEXT, PRIMARY KEY (file, extractor)
);
CREATE TABLE engines (
    name TEXT PRIMARY KEY, version INTEGER NOT NULL, settings TEXT NOT NULL, fit INTEGER,
    fitted_recordings INTEGER NOT NULL, fitted_seconds REAL NOT NULL,
    added_recordings INTEGER NOT NULL, added_seconds REAL NOT NULL, inputs TEXT NOT NULL
);
CREATE TABLE indexes (
    part INTEGER NOT NULL, engine TEXT NOT NULL, file INTEGER NOT NULL, inputs TEXT NOT NULL, PRIMARY KEY (part, engine)
);
COMMIT;
"""


def connect(folder: Path, *, create: bool = False) -> sqlite3.Connection:
    """Open the catalogue of the library in `folder`. Only the holder of the writer's lock may `create` it."""
    if not create and not (folder / CATALOGUE).is_file():
        raise NoLibraryError(folder)
    with library_errors(folder):
        # A reader asks to write too, so that it can roll back a killed commit. SQLite settles for reading if it must.
        address = f"{file_uri(folder / CATALOGUE)}?mode={'rwc' if create else 'rw'}"
        catalogue = sqlite3.connect(
            address, timeout=_BUSY_SECONDS, uri=True, isolation_level=None, check_same_thread=False
        )
        try:
            _prepare(catalogue, folder, create)
        except BaseException:
            catalogue.close()
            raise
    return catalogue


def file_uri(path: PurePath) -> str:
    """As SQLite takes it: the server of a Windows share belongs to the path, since a host in the URI is refused."""
    rest = path.as_uri().removeprefix("file://")
    return f"file://{rest}" if rest.startswith("/") else f"file:////{rest}"


def _prepare(catalogue: sqlite3.Connection, folder: Path, create: bool) -> None:
    catalogue.row_factory = sqlite3.Row
    flush_commits(catalogue)
    way_out = "Choose another folder for the library."
    if not stored_format(catalogue, folder / CATALOGUE, application=_APPLICATION, newest=FORMAT, way_out=way_out):
        if not create:
            raise NoLibraryError(folder)
        catalogue.executescript(SCHEMA)


def format_of(catalogue: sqlite3.Connection) -> int:
    return int(catalogue.execute("PRAGMA user_version").fetchone()[0])


def upgrade(catalogue: sqlite3.Connection, *, for_writing: bool) -> None:
    """Bring a catalogue to the current format. On disk, only the holder of the writer's lock may."""
    if format_of(catalogue) == 1:
        format_1.upgrade(catalogue, for_writing=for_writing)


def copy_in_memory(catalogue: sqlite3.Connection) -> sqlite3.Connection:
    """A reader's own copy, in the current format. It takes milliseconds even for 100,000 recordings."""
    copy = sqlite3.connect(":memory:", isolation_level=None, check_same_thread=False)
    copy.row_factory = sqlite3.Row
    try:
        copy.execute("PRAGMA trusted_schema = OFF")
        catalogue.backup(copy)
        upgrade(copy, for_writing=False)
    except BaseException:
        copy.close()
        raise
    return copy


@contextmanager
def reading(folder: Path) -> Iterator[tuple[sqlite3.Connection, int]]:
    """One commit of the catalogue, in the current format, and the format that it has on disk. Nothing is written."""
    with closing(connect(folder)) as catalogue, library_errors(folder):
        catalogue.execute("BEGIN")
        if (found := format_of(catalogue)) == FORMAT:
            yield catalogue, found
        else:
            with closing(copy_in_memory(catalogue)) as copy:
                yield copy, found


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
    except UnicodeDecodeError as error:  # SQLite's own message quotes the damaged bytes
        raise broken_catalogue(folder, "its schema cannot be read") from error
    except (sqlite3.DatabaseError, OSError) as error:
        name = getattr(error, "sqlite_errorname", "SQLITE_MISUSE" if isinstance(error, sqlite3.Error) else "")
        if name.startswith(("SQLITE_CORRUPT", "SQLITE_NOTADB", "SQLITE_ERROR")) or "decode to UTF-8" in str(error):
            raise broken_catalogue(folder, error) from error
        cause = error.strerror if isinstance(error, OSError) and error.strerror else error
        raise LibraryError(
            f"The library in {folder} cannot be used ({cause}). What it holds is safe: put that right and try again."
        ) from error
