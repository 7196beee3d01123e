"""A file of analyses: `ids`, `checksums/EXTRACTOR`, and for each table `rows/NAME` and `offsets/NAME`.

Slots are in the order of the ids. A slot that lacks an extractor's analysis has no rows in its tables.
"""

import zlib
from collections.abc import Iterable, Mapping
from functools import cached_property
from pathlib import Path

import numpy as np

from earmark.arrays import Array, Arrays, Flags, Integers
from earmark.storage.arrayfiles import ArrayFile, Entry, raw_bytes, write_arrays
from earmark.storage.catalogue import damaged
from earmark.storage.parts import Table, Tables
from earmark.storage.registry import Extracted

RELEASE_BYTES = 16 << 20  # read between two releases of a file's pages


class PartFile(ArrayFile):
    """The tables of one or more extractors, for some recordings."""

    def __init__(self, library: Path, entry: Entry) -> None:
        super().__init__(library, entry)
        self._whole_checksums: dict[int, int] = {}

    @cached_property
    def ids(self) -> Integers:
        ids = self.arrays.get("ids")
        if ids is None or ids.dtype != np.int64 or ids.ndim != 1 or (np.diff(ids) <= 0).any():
            raise damaged(self.path, "its ids are out of order")
        return ids

    @cached_property
    def tables(self) -> Tables:
        """Offsets are checked here, because compiled loops trust them."""
        tables = {}
        for name in (key.removeprefix("rows/") for key in self.arrays if key.startswith("rows/")):
            rows, offsets = self.arrays[f"rows/{name}"], self.arrays.get(f"offsets/{name}", np.empty(0))
            fits = offsets.dtype == np.int64 and offsets.shape == (len(self.ids) + 1,) and rows.ndim > 0
            if not fits or offsets[0] != 0 or offsets[-1] != len(rows) or (np.diff(offsets) < 0).any():
                raise damaged(self.path, f"the offsets of {name!r} do not fit its rows")
            tables[name] = Table(rows, offsets)
        return tables

    def table(self, name: str) -> Table:
        if name not in self.tables:
            raise damaged(self.path, f"it has no table {name!r}")
        return self.tables[name]

    def has(self, recordings: Integers) -> Flags:
        return np.asarray(self.ids.searchsorted(recordings) < self.ids.searchsorted(recordings, "right"))

    def slots(self, recordings: Integers) -> Integers:
        if len(missing := recordings[~self.has(recordings)]):
            raise damaged(self.path, f"recording {missing[0]} is not in it")
        return self.ids.searchsorted(recordings)

    def rows(self, recording: int, names: Iterable[str]) -> Arrays:
        """One recording's rows in the named tables."""
        (slot,) = self.slots(np.array([recording]))
        return {name: self.table(name)[slot] for name in names}

    def stored_checksums(self, extractor: str) -> Array | None:
        """One for each slot. None in a file of format 1, whose catalogue has one checksum for all of the tables."""
        checksums = self.arrays.get(f"checksums/{extractor}")
        if checksums is not None and (checksums.dtype != np.uint32 or checksums.shape != self.ids.shape):
            raise damaged(self.path, f"the checksums of {extractor!r} do not fit its ids")
        return checksums

    def checksums(self, recordings: Integers, names: Iterable[str]) -> Array:
        """The `analysis_checksum` of the rows that each recording now has in the named tables, in flat memory."""
        slots, checksums, unreleased_bytes = self.slots(recordings), [0] * len(recordings), 0
        for table in map(self.table, sorted(names)):
            data, row_bytes = raw_bytes(table.rows), table.rows[:1].nbytes
            starts, stops = (row_bytes * table.offsets[[slots, slots + 1]]).tolist()
            for number, (start, stop) in enumerate(zip(starts, stops, strict=True)):
                checksums[number] = zlib.crc32(data[start:stop], checksums[number])
                if (unreleased_bytes := unreleased_bytes + stop - start) > RELEASE_BYTES:
                    unreleased_bytes = 0
                    self.release()
        return np.array(checksums, np.uint32)

    def whole_checksums(self, recordings: Integers) -> list[int]:
        """Of each recording's rows in every table, as format 1 computed it."""
        new = [number for number in recordings.tolist() if number not in self._whole_checksums]
        checksums = self.checksums(np.array(new, np.int64), self.tables)
        self._whole_checksums.update(zip(new, checksums.tolist(), strict=True))
        return [self._whole_checksums[number] for number in recordings.tolist()]


def analysis_checksum(tables: Arrays) -> int:
    """Of one recording's tables. Merges copy it, so that they cannot hide damage and a repair can keep intact rows."""
    checksum = 0
    for name in sorted(tables):
        checksum = zlib.crc32(raw_bytes(tables[name]), checksum)
    return checksum


def write_part(library: Path, recordings: Mapping[int, Mapping[str, Extracted]]) -> Entry:
    """One new file for the analyses of these recordings, which are given by id and then by extractor."""
    ids = sorted(recordings)
    arrays: list[tuple[str, list[Array]]] = [("ids", [np.array(ids, np.int64)])]
    examples = {name: extracted for analyses in recordings.values() for name, extracted in analyses.items()}
    for extractor, example in sorted(examples.items()):
        lacking = Extracted(example.version, {name: rows[:0] for name, rows in example.tables.items()})
        slots = [recordings[recording].get(extractor, lacking).tables for recording in ids]
        arrays.append((f"checksums/{extractor}", [np.array(list(map(analysis_checksum, slots)), np.uint32)]))
        for name in example.tables:
            pieces = [tables[name] for tables in slots]
            offsets = np.cumsum([0, *map(len, pieces)], dtype=np.int64)
            arrays += [(f"offsets/{name}", [offsets]), (f"rows/{name}", pieces)]
    return write_arrays(library, arrays)
