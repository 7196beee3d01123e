"""The array files that a catalogue names at one moment."""

import json
import sqlite3
from collections import defaultdict
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cache, cached_property
from pathlib import Path
from typing import Any, Self

import numpy as np

from earmark.arrays import Array, Flags, Integers, read_only
from earmark.errors import LibraryError
from earmark.storage.arrayfiles import ArrayFile, Entry
from earmark.storage.catalogue import broken_catalogue, damaged
from earmark.storage.partfiles import PartFile
from earmark.storage.parts import Indexer, Table, Tables
from earmark.storage.registry import Extracted, Registry, TableMaker


@dataclass(frozen=True, eq=False)
class StoredAnalysis:
    """A row of `analyses`: the tables that one version of one extractor has in one file."""

    extractor: str
    version: str
    file: PartFile
    tables: Sequence[str]
    held: Integers | None
    """The recordings that have this analysis, in rising order. None if every slot of the file does."""

    @property
    def ids(self) -> Integers:
        return self.file.ids if self.held is None else self.held

    def holds(self, recording: int) -> bool:
        return self.held is None or recording in self.held

    def is_intact(self, recording: int, format_1_checksum: int) -> bool:
        return bool(self.intact(np.array([recording]), {recording: format_1_checksum})[0])

    def intact(self, ids: Integers, format_1_checksums: Mapping[int, int]) -> Flags:
        """Whether the rows of each of these recordings are as they were computed."""
        intact = np.zeros(len(ids), bool)
        with suppress(LibraryError):
            ids = ids[present := self.file.has(ids)]
            if (stored := self.file.stored_checksums(self.extractor)) is None:
                expected = [format_1_checksums.get(number, 0) for number in ids.tolist()]
                intact[present] = np.equal(self.file.whole_checksums(ids), expected)
            else:
                intact[present] = self.file.checksums(ids, self.tables) == stored[self.file.slots(ids)]
        return intact

    def checksums(self, ids: Integers, format_1_checksums: Mapping[int, int]) -> Array:
        """What the rows of these recordings should sum to. Rows of format 1 that are damaged get a sum that fails."""
        if (stored := self.file.stored_checksums(self.extractor)) is not None:
            return stored[self.file.slots(ids)]
        return self.file.checksums(ids, self.tables) ^ ~self.intact(ids, format_1_checksums)


@dataclass(frozen=True)
class StoredIndex:
    """A row of `indexes`."""

    file: ArrayFile
    inputs: Mapping[str, str]
    """The version of each extractor whose tables it was built from."""


@dataclass(frozen=True, eq=False)
class StoredPart:
    """A row of `parts`, with its files. `recordings` and `seconds` leave out what has been removed."""

    id: int
    settled: bool
    """False for a part that a run committed on its way, and has yet to merge and index."""
    slots: int
    stored_seconds: float
    recordings: int
    seconds: float
    analyses: Sequence[StoredAnalysis]
    indexes: Mapping[str, StoredIndex]
    bare_ids: Sequence[int] = ()
    """The recordings of a part that has lost all of its files."""

    @property
    def files(self) -> list[PartFile]:
        """Those of its analyses, each once."""
        return list(dict.fromkeys(analysis.file for analysis in self.analyses))

    @cached_property
    def ids(self) -> Integers:
        """The recording in each slot. All of a part's files have the same slots."""
        if not self.analyses:
            return read_only(np.array(self.bare_ids, np.int64))
        first, *others = self.files
        for file in others:
            if not np.array_equal(file.ids, first.ids):
                raise damaged(file.path, "its ids are not those of its part")
        return first.ids

    def current(self, extractor: TableMaker) -> StoredAnalysis | None:
        """Its tables of exactly that version."""
        wanted = extractor.name, extractor.version
        return next((one for one in self.analyses if (one.extractor, one.version) == wanted), None)

    def has(self, extractor: TableMaker) -> Flags:
        """Which slots have that extractor's current analysis."""
        analysis = self.current(extractor)
        if analysis is None or analysis.held is None:
            return read_only(np.full(len(self.ids), analysis is not None))
        return read_only(np.isin(self.ids, analysis.held))

    def tables(self, extractors: Sequence[TableMaker]) -> Tables:
        """The tables of `extractors`. A slot whose analysis is missing or stale has no rows in them."""
        tables, slots = dict[str, Table](), len(self.ids)
        for extractor in extractors:
            if analysis := self.current(extractor):
                tables |= {name: analysis.file.table(name) for name in analysis.tables}
            else:
                offsets = read_only(np.zeros(slots + 1, np.int64))
                tables |= {name: Table(read_only(np.empty(0, row)), offsets) for name, row in extractor.layout.items()}
        return tables

    def extracted(self, recording: int, extractors: Sequence[TableMaker]) -> dict[str, Extracted]:
        """Those analyses of one recording that are current."""
        held = [one for one in map(self.current, extractors) if one and one.holds(recording)]
        return {one.extractor: Extracted(one.version, one.file.rows(recording, one.tables)) for one in held}

    def inputs(self, extractors: Sequence[TableMaker]) -> dict[str, str]:
        """The versions of those `extractors` that any slot has."""
        return {extractor.name: extractor.version for extractor in extractors if self.current(extractor)}

    def index(self, indexer: Indexer, registry: Registry) -> ArrayFile | None:
        """The stored index, if it was built from the tables that the engine now sees."""
        stored, inputs = self.indexes.get(indexer.name), self.inputs(registry.read_by(indexer))
        if stored is None or any(stored.inputs.get(name) != inputs.get(name) for name in (*indexer.needs, *inputs)):
            return None
        return stored.file

    def release(self) -> None:
        """Give back the pages of its tables that were read."""
        for file in self.files:
            file.release()


@dataclass(frozen=True)
class StoredEngine:
    """A row of `engines`: what all of that engine's stored indexes were built with."""

    name: str
    version: int
    settings: Mapping[str, Any]
    fit: ArrayFile | None
    inputs: Mapping[str, str]
    """The version of each extractor that the fit was made for."""
    fitted_recordings: int
    fitted_seconds: float
    added_recordings: int
    added_seconds: float

    def serves(self, indexer: Indexer, registry: Registry) -> bool:
        """Whether its fit and indexes are of this indexer's version, and the fit is of the current tables."""
        current = all(self.inputs.get(one.name) == one.version for one in registry.read_by(indexer))
        return self.version == indexer.version and (current or indexer.fit is None)


@dataclass(frozen=True)
class Contents:
    parts: Mapping[int, StoredPart]
    engines: Mapping[str, StoredEngine]
    pending: Sequence[StoredAnalysis]
    """Backfilled analyses that are committed, and have yet to be moved into their recordings' parts. Oldest first."""

    @classmethod
    def read(cls, catalogue: sqlite3.Connection, library: Path) -> Self:
        """Map every file. While a transaction is open on the catalogue, no writer can delete one."""
        entries = {row["id"]: Entry(**row) for row in catalogue.execute("SELECT id, size, checksum FROM files")}
        part_file = cache(lambda number: PartFile(library, entries[number]))
        analyses: defaultdict[int | None, list[StoredAnalysis]] = defaultdict(list)
        indexes: defaultdict[int, dict[str, StoredIndex]] = defaultdict(dict)
        parts, engines = {}, {}
        try:
            for row in catalogue.execute("SELECT * FROM analyses ORDER BY rowid"):
                held = None if row["held"] is None else np.array(json.loads(row["held"]), np.int64)
                file, tables = part_file(row["file"]), json.loads(row["tables"])
                analyses[row["part"]].append(StoredAnalysis(row["extractor"], row["version"], file, tables, held))
            for row in catalogue.execute("SELECT * FROM indexes"):
                index = StoredIndex(ArrayFile(library, entries[row["file"]]), dict(json.loads(row["inputs"])))
                indexes[row["part"]][row["engine"]] = index
            for row in catalogue.execute("SELECT * FROM parts ORDER BY id").fetchall():
                number, query = row["id"], "SELECT id FROM recordings WHERE part = ? ORDER BY id"
                bare = [] if analyses[number] else [found[0] for found in catalogue.execute(query, (number,))]
                parts[number] = StoredPart(**row, analyses=analyses[number], indexes=indexes[number], bare_ids=bare)
            for row in catalogue.execute("SELECT * FROM engines"):
                fit = None if row["fit"] is None else ArrayFile(library, entries[row["fit"]])
                parsed = {name: dict(json.loads(row[name])) for name in ("settings", "inputs")}
                engines[row["name"]] = StoredEngine(**{**row, **parsed, "fit": fit})
        except (KeyError, TypeError, ValueError, OverflowError) as error:
            raise broken_catalogue(library, "it contradicts itself") from error
        return cls(parts, engines, analyses[None])
