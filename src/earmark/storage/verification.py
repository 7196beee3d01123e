"""Finding damage in the catalogue. SQLite keeps no checksums, and its own check looks only at its trees."""

import json
import sqlite3
from contextlib import closing
from functools import cache
from pathlib import Path

from earmark.storage.catalogue import SCHEMA, broken_catalogue

_TYPES = {"INTEGER": int, "REAL": float, "TEXT": str, "BLOB": bytes}
_JSON = {"roots.exclude": list, "analyses.tables": list, "analyses.held": list, "indexes.inputs": dict,
          "recordings.gaps": list, "engines.inputs": dict, "engines.settings": dict}  # fmt: skip
_FAULTS = {
    "a file belongs to no root": """
        SELECT 1 FROM (SELECT root FROM recordings UNION SELECT root FROM skipped UNION SELECT root FROM aliases)
        WHERE root NOT IN (SELECT id FROM roots)""",
    "a path is impossible": """
        SELECT 1 FROM (SELECT path FROM recordings UNION ALL SELECT path FROM skipped UNION ALL SELECT path FROM aliases
        UNION ALL SELECT path FROM roots UNION ALL SELECT home FROM roots)
        WHERE instr(path, x'00') OR NOT length(path)""",
    "a recording belongs to no part": "SELECT 1 FROM recordings WHERE part NOT IN (SELECT id FROM parts)",
    "a recording's id has not been given out": "SELECT 1 FROM recordings, counters WHERE id >= next_recording",
    "a length is impossible": """
        SELECT 1 FROM recordings WHERE NOT seconds BETWEEN 1e-9 AND 1e12
        UNION SELECT 1 FROM parts WHERE NOT seconds BETWEEN 0 AND 1e12 OR NOT stored_seconds BETWEEN 0 AND 1e12""",
    "a pending analysis names no recordings": "SELECT 1 FROM analyses WHERE part IS NULL AND held IS NULL",
    "the next id is missing": "SELECT 1 WHERE (SELECT count(*) FROM counters) != 1",
}


def verify_catalogue(catalogue: sqlite3.Connection, library: Path) -> None:
    """Raise if anything in the catalogue is not as a writer leaves it."""
    if (verdict := catalogue.execute("PRAGMA integrity_check(1)").fetchone()[0]) != "ok":
        raise broken_catalogue(library, " ".join(verdict.split()))
    for table, columns in _schema().items():
        if _columns(catalogue, table) != columns:
            raise broken_catalogue(library, f"the table {table} has other columns")
        for row in catalogue.execute(f"SELECT * FROM {table}"):
            verify_row(table, row, library)
    for name, kind in _JSON.items():
        table = name.partition(".")[0]
        for (text,) in catalogue.execute(f"SELECT DISTINCT {name} FROM {table} WHERE {name} IS NOT NULL"):
            if not _holds(text, kind):
                raise broken_catalogue(library, f"a value of {name} cannot be read")
    for fault, query in _FAULTS.items():
        if catalogue.execute(query).fetchone():
            raise broken_catalogue(library, fault)


def verify_row(table: str, row: sqlite3.Row, library: Path) -> None:
    """Raise if a value is not of its column's type. One bit tells text from bytes."""
    if not _fit(table, tuple(row.keys()), tuple(map(type, row))):
        raise broken_catalogue(library, f"a value in {table} has the wrong type")


@cache
def _fit(table: str, names: tuple[str, ...], types: tuple[type, ...]) -> bool:
    return all(kind in _schema()[table].get(name, ()) for name, kind in zip(names, types, strict=True))


def _holds(text: str, kind: type) -> bool:
    try:
        return isinstance(json.loads(text), kind)
    except ValueError:
        return False


@cache
def _schema() -> dict[str, dict[str, set[type | None]]]:
    """The `_columns` of each table."""
    with closing(sqlite3.connect(":memory:")) as empty:
        empty.executescript(SCHEMA)
        tables = empty.execute("SELECT name FROM sqlite_master WHERE type = 'table' AND name NOT LIKE 'sqlite%'")
        return {table: _columns(empty, table) for (table,) in tables.fetchall()}


def _columns(database: sqlite3.Connection, table: str) -> dict[str, set[type | None]]:
    """The Python types that each column may hold."""
    columns = database.execute('SELECT name, type, "notnull" OR pk FROM pragma_table_info(?)', (table,))
    return {name: {_TYPES.get(kind), *([] if needed else [type(None)])} for name, kind, needed in columns}
