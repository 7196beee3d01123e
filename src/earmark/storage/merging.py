"""Writing the files of a settled part, one for each extractor and version, in flat memory."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path

import numpy as np

from earmark.arrays import Array, Integers
from earmark.storage.arrayfiles import write_arrays
from earmark.storage.catalogue import damaged
from earmark.storage.contents import StoredAnalysis
from earmark.storage.partfiles import RELEASE_BYTES, PartFile

Sources = Mapping[StoredAnalysis, Integers]
"""The recordings to take from each stored analysis."""


def newest(analyses: Sequence[StoredAnalysis], recordings: Integers) -> dict[StoredAnalysis, Integers]:
    """Where `recordings` have their analyses. Of two by one extractor, the later replaces the earlier."""
    sources, left = {}, defaultdict[str, Integers](lambda: recordings)
    for analysis in reversed(analyses):
        taken = np.isin(left[analysis.extractor], analysis.ids)
        if taken.any():
            sources[analysis] = left[analysis.extractor][taken]
            left[analysis.extractor] = left[analysis.extractor][~taken]
    return sources


def write_merged(
    library: Path, ids: Integers, sources: Sources, format_1_checksums: Mapping[int, int]
) -> list[StoredAnalysis]:
    """New files whose slots are `ids`, and that hold the rows of `sources`."""
    groups: defaultdict[tuple[str, str], dict[StoredAnalysis, Integers]] = defaultdict(dict)
    for analysis, taken in sources.items():
        groups[analysis.extractor, analysis.version][analysis] = taken
    written = []
    for (extractor, version), group in sorted(groups.items()):
        file = PartFile(library, write_arrays(library, _arrays(ids, group, format_1_checksums)))
        held = np.sort(np.concatenate(list(group.values())))
        tables = next(iter(group)).tables
        written.append(StoredAnalysis(extractor, version, file, tables, None if len(held) == len(ids) else held))
    return written


def _arrays(
    ids: Integers, sources: Sources, format_1_checksums: Mapping[int, int]
) -> Iterator[tuple[str, Iterable[Array]]]:
    """The arrays of one file, from sources of one extractor and version."""
    example, files = next(iter(sources)), [analysis.file for analysis in sources]
    owners, checksums, places = np.zeros(len(ids), np.int64), np.zeros(len(ids), np.uint32), []
    for owner, (analysis, taken) in enumerate(sources.items()):
        if not (np.isin(taken, analysis.file.ids) & np.isin(taken, ids)).all():
            raise damaged(analysis.file.path, "its ids are not those of its part")
        slots = ids.searchsorted(taken)
        owners[slots], checksums[slots] = owner, analysis.checksums(taken, format_1_checksums)
        places.append((slots, analysis.file.ids.searchsorted(taken)))
    yield "ids", [ids]
    yield f"checksums/{example.extractor}", [checksums]
    for name in example.tables:
        starts, stops = np.zeros((2, len(ids)), np.int64)
        for file, (slots, old_slots) in zip(files, places, strict=True):
            offsets = file.table(name).offsets
            starts[slots], stops[slots] = offsets[old_slots], offsets[old_slots + 1]
        filled = stops > starts
        yield f"offsets/{name}", [np.r_[0, np.cumsum(stops - starts)]]
        yield f"rows/{name}", _rows(files, name, owners[filled], starts[filled], stops[filled])


def _rows(files: Sequence[PartFile], name: str, owners: Integers, starts: Integers, stops: Integers) -> Iterator[Array]:
    """Rows `starts[i]:stops[i]` of a table in `files[owners[i]]`. Ranges that follow each other are copied as one."""
    yield files[0].table(name).rows[:0]
    if not len(owners):
        return
    breaks = np.flatnonzero((owners[1:] != owners[:-1]) | (starts[1:] != stops[:-1]))
    firsts, lasts, held = np.r_[0, breaks + 1], np.r_[breaks, len(owners) - 1], 0
    for owner, start, stop in np.column_stack([owners[firsts], starts[firsts], stops[lasts]]).tolist():
        for piece in files[owner].pieces(files[owner].table(name).rows[start:stop]):
            yield piece
            held += piece.nbytes
        if held > RELEASE_BYTES or stop == stops[-1]:
            held = 0
            for file in files:
                file.release()
