"""The file of a part: `ids`, and for each table `rows/NAME` and `offsets/NAME`. Slots are in the order of the ids."""

import zlib
from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property
from pathlib import Path

import numpy as np

from earmark.arrays import Array, Arrays, Integers
from earmark.errors import LibraryError
from earmark.storage.arrayfiles import ArrayFile, Entry, raw_bytes, write_arrays
from earmark.storage.catalogue import damaged
from earmark.storage.parts import Table, Tables

_RELEASE_BYTES = 16 << 20


class PartFile(ArrayFile):
    """The analyses of some recordings."""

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

    def analysis(self, recording: int) -> Arrays:
        """One recording's tables."""
        slot = int(self.ids.searchsorted(recording))
        if slot == len(self.ids) or self.ids[slot] != recording:
            raise damaged(self.path, f"recording {recording} is not in it")
        return {name: table[slot] for name, table in self.tables.items()}


def analysis_checksum(tables: Arrays) -> int:
    """It goes with a recording from part to part, so a merge cannot hide damage, and a repair loses no sound rows."""
    checksum = 0
    for name in sorted(tables):
        checksum = zlib.crc32(raw_bytes(tables[name]), checksum)
    return checksum


def write_part(library: Path, analyses: Mapping[int, Arrays]) -> Entry:
    """A new part from the tables of each recording, by id."""
    ids = sorted(analyses)
    arrays = [("ids", [np.array(ids, np.int64)])]
    for name in sorted(analyses[ids[0]]):
        rows = [analyses[recording][name] for recording in ids]
        arrays += [(f"offsets/{name}", [np.cumsum([0, *map(len, rows)], dtype=np.int64)]), (f"rows/{name}", rows)]
    return write_arrays(library, arrays)


def write_merged(library: Path, parts: Sequence[PartFile], kept: Sequence[int]) -> Entry:
    """A new part from those recordings of `parts` whose ids are in `kept`, in flat memory."""
    if any(part.tables.keys() != parts[0].tables.keys() for part in parts):
        raise LibraryError(f"The parts of {library} hold different tables, so they are not all of its format.")
    ids = np.concatenate([part.ids for part in parts])
    order = np.argsort(ids)
    order = order[np.isin(ids[order], kept)]
    sources = np.repeat(np.arange(len(parts)), [len(part.ids) for part in parts])[order]

    def rows(name: str, starts: Integers, stops: Integers) -> Iterator[Array]:
        yield parts[0].tables[name].rows[:0]
        breaks = np.flatnonzero((sources[1:] != sources[:-1]) | (starts[1:] != stops[:-1]))
        firsts, lasts, held = np.r_[0, breaks + 1], np.r_[breaks, len(order) - 1], 0
        for source, start, stop in np.column_stack([sources[firsts], starts[firsts], stops[lasts]]).tolist():
            for piece in parts[source].pieces(parts[source].tables[name].rows[start:stop]):
                yield piece
                held += piece.nbytes
            if held > _RELEASE_BYTES or stop == stops[-1]:
                held = 0
                for part in parts:
                    part.release()

    def arrays() -> Iterator[tuple[str, Iterator[Array] | list[Array]]]:
        yield "ids", [ids[order]]
        for name in parts[0].tables:
            starts = np.concatenate([part.tables[name].offsets[:-1] for part in parts])[order]
            stops = np.concatenate([part.tables[name].offsets[1:] for part in parts])[order]
            yield f"offsets/{name}", [np.r_[0, np.cumsum(stops - starts)]]
            yield f"rows/{name}", rows(name, starts, stops)

    return write_arrays(library, arrays())
