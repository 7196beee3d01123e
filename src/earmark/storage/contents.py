"""The array files that a catalogue names at one moment."""

import json
import sqlite3
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

from earmark.storage.arrayfiles import ArrayFile, Entry
from earmark.storage.catalogue import broken_catalogue
from earmark.storage.partfiles import PartFile


@dataclass(frozen=True)
class StoredPart:
    """A row of `parts`, with its files. `recordings` and `seconds` leave out what has been removed."""

    id: int
    file: PartFile
    settled: bool
    """False for a part that a run committed on its way, and has yet to merge and index."""
    slots: int
    stored_seconds: float
    recordings: int
    seconds: float
    indexes: Mapping[str, ArrayFile]


@dataclass(frozen=True)
class StoredEngine:
    """A row of `engines`: what all of that engine's stored indexes were built with."""

    name: str
    version: int
    settings: Mapping[str, Any]
    fit: ArrayFile | None
    fitted_recordings: int
    fitted_seconds: float
    added_recordings: int
    added_seconds: float


@dataclass(frozen=True)
class Contents:
    parts: Mapping[int, StoredPart]
    engines: Mapping[str, StoredEngine]

    @classmethod
    def read(cls, catalogue: sqlite3.Connection, library: Path) -> Self:
        """Map every file. Inside a transaction, no writer can delete one meanwhile."""
        entries = {row["id"]: Entry(**row) for row in catalogue.execute("SELECT id, size, checksum FROM files")}
        parts, engines = {}, {}
        try:
            for row in catalogue.execute("SELECT * FROM parts ORDER BY id").fetchall():
                listed = catalogue.execute("SELECT engine, file FROM indexes WHERE part = ?", (row["id"],))
                indexes = {engine: ArrayFile(library, entries[file]) for engine, file in listed}
                values = {**row, "file": PartFile(library, entries[row["file"]]), "indexes": indexes}
                parts[row["id"]] = StoredPart(**values)
            for row in catalogue.execute("SELECT * FROM engines"):
                fit = None if row["fit"] is None else ArrayFile(library, entries[row["fit"]])
                engines[row["name"]] = StoredEngine(**{**row, "fit": fit, "settings": json.loads(row["settings"])})
        except (KeyError, TypeError, ValueError) as error:
            raise broken_catalogue(library, "it contradicts itself") from error
        return cls(parts, engines)
