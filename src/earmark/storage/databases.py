"""Telling earmark's SQLite files from other programs', and from those of a later earmark."""

import sqlite3
from pathlib import Path

from earmark.errors import LibraryError


def stored_format(
    database: sqlite3.Connection,
    path: Path,
    *,
    application: int,
    newest: int,
    way_out: str,
    views_allowed: bool = False,
) -> int:
    """The format of the file at `path`, or 0 if it is still empty. One that must not be touched is an error.

    `way_out` says what to do about a file that another program wrote. Views and triggers run code, and earmark
    writes none, so they mark a file as foreign unless `views_allowed`.
    """
    database.execute("PRAGMA trusted_schema = OFF")
    found, version, entries, programs = database.execute(
        "SELECT (SELECT * FROM pragma_application_id), (SELECT * FROM pragma_user_version), count(*),"
        " total(type NOT IN ('table', 'index')) FROM sqlite_master"
    ).fetchone()
    if not (found or version or entries):
        return 0
    if found == application and version > newest:
        raise LibraryError(
            f"{path} has format {version}, and this earmark reads up to format {newest}. Upgrade earmark."
        )
    if found != application or version < 1 or (programs and not views_allowed):
        raise LibraryError(f"{path} was not written by earmark. {way_out}")
    return int(version)
