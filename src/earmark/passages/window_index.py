"""The inverted index of window vectors: stage 0 for what a sound is made of.

ISODATA sorts each part's windows into classes, two windows at a time. A search reads the classes nearest to the clip
until it has seen enough, as an inverted file (IVF) does for any vectors.
"""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from earmark.arrays import Array, Arrays, Flags, Floats, Integers, ranges, read_only
from earmark.compiled import kernel
from earmark.cores import pipelined
from earmark.features.windows.stored import DIMENSIONS, FULL_SCALE, embeddings
from earmark.passages.context import kinds_of_recordings
from earmark.passages.isodata import isodata, nearest
from earmark.perception.distances import embedding_distances
from earmark.storage.parts import Indexer, Table, Tables

_UNIT_WINDOWS = 2  # neighbouring windows are much alike, so a posting for each would add little
_SAMPLES_A_CLASS = 24  # as in the index of frames
_CHUNK_UNITS = 1 << 14


def build(tables: Tables, fit: Arrays, settings: Mapping[str, Any]) -> Arrays:
    """The inverted file of the part's windows, and which recordings are `music` or `talk`."""
    return {**kinds_of_recordings(tables), **inverted(tables["windows"])} if len(tables["windows"].rows) else {}


def inverted(windows: Table) -> Arrays:
    """`centres`, and for each class the `postings` between two `offsets`: the first window of each of its units."""
    rows, bounds = windows.rows, windows.offsets
    counts = -(-np.diff(bounds) // _UNIT_WINDOWS)
    firsts = np.repeat(bounds[:-1], counts) + ranges(np.zeros_like(counts), counts)[0] * _UNIT_WINDOWS
    stops = np.minimum(firsts + _UNIT_WINDOWS, np.repeat(bounds[1:], counts))

    def vectors(units: Array) -> Floats:
        members, offsets = ranges(firsts[units], stops[units])
        return embeddings(rows.take(members, axis=0), offsets[:-1])

    classes = round(len(firsts) ** 0.5)
    sample = np.sort(np.random.default_rng(0).permutation(len(firsts))[: classes * _SAMPLES_A_CLASS])
    centres = isodata(vectors(sample), classes)
    chunks = np.array_split(np.arange(len(firsts)), -(-len(firsts) // _CHUNK_UNITS))
    labels = np.concatenate([nearest(vectors(chunk), centres, 1)[0][:, 0] for chunk in chunks])
    return {
        "centres": centres,
        "postings": firsts[np.argsort(labels, kind="stable")].astype(np.uint32),
        "offsets": np.concatenate([[0], np.bincount(labels, minlength=len(centres)).cumsum()]),
    }


def is_safe(index: Arrays, tables: Tables) -> bool:
    """See `Indexer.is_safe`. A class's `offsets` bound its postings."""
    if not len(tables["windows"].rows):
        return True
    offsets = index["offsets"]
    return bool(offsets[0] == 0 and offsets[-1] == len(index["postings"]) and (offsets[1:] >= offsets[:-1]).all())


INDEXER = Indexer("windows", 1, build, needs=("windows",), optional=("voice",), is_safe=is_safe)


class WindowShelf(NamedTuple):
    """What stage 0 reads of one part."""

    table: Table
    inverted: Arrays
    wanted: Flags
    handicaps: Array
    """For each slot, what is added to the distances of its windows."""

    @property
    def size(self) -> int:
        """How many windows are wanted."""
        return int(np.diff(self.table.offsets)[self.wanted].sum())


def seeds(shelves: Mapping[int, WindowShelf], vectors: Floats, most_units: int, threads: int = 0) -> Integers:
    """(part, window) from about `most_units` wanted units of the parts, the nearest to any of `vectors` first."""

    def compared(job: tuple[WindowShelf, tuple[Integers, int]]) -> tuple[Integers, Floats]:
        (table, _, _, handicaps), (firsts, count) = job
        likeness = np.empty(len(firsts), np.float32)
        _compare(read_only(table.rows), firsts, count, np.ascontiguousarray(vectors, np.float32), likeness)
        added = np.repeat(handicaps.astype(np.float32), np.diff(firsts.searchsorted(table.offsets)))
        return firsts, embedding_distances(likeness / np.float32(FULL_SCALE)) + added

    jobs = zip(shelves.values(), _shortlists([*shelves.values()], vectors, most_units), strict=True)
    windows, distances = zip(*pipelined(compared, jobs, threads), strict=True)
    numbers, order = np.repeat([*shelves], [*map(len, windows)]), np.argsort(np.concatenate(distances))
    return np.column_stack([numbers[order], np.concatenate(windows)[order]])


def _shortlists(shelves: Sequence[WindowShelf], vectors: Floats, most_units: int) -> Iterator[tuple[Integers, int]]:
    """For each part, the first windows of the runs that are to be compared, in order, and the length of a run.

    The classes of all parts compete, so a part that holds all the sounds of a kind is read as deeply as need be.
    """
    if _UNIT_WINDOWS * most_units >= sum(shelf.size for shelf in shelves):  # a small folder's classes may lie anywhere
        for table, _, wanted, _ in shelves:
            yield ranges(table.offsets[:-1][wanted], table.offsets[1:][wanted])[0], 1
        return
    likeness = [(vectors @ shelf.inverted["centres"].T).max(axis=0) for shelf in shelves]
    units = np.concatenate([np.diff(one.inverted["offsets"]) * (one.size / len(one.table.rows)) for one in shelves])
    order = np.argsort(-np.concatenate(likeness), kind="stable")
    chosen = np.zeros(len(order), bool)
    chosen[order[: units[order].cumsum().searchsorted(most_units) + 1]] = True
    for (table, index, wanted, _), own in zip(
        shelves, np.split(chosen, np.cumsum([*map(len, likeness)])), strict=False
    ):
        firsts = index["postings"][ranges(index["offsets"][:-1][own], index["offsets"][1:][own])[0]]
        firsts = np.sort(firsts[firsts < len(table.rows)]).astype(np.int64)
        yield firsts[np.repeat(wanted, np.diff(firsts.searchsorted(table.offsets)))], _UNIT_WINDOWS


@kernel
def _compare(rows: Array, firsts: Integers, count: int, vectors: Floats, likeness: Floats) -> None:
    """For each run of windows, the greatest product of any of them with any of `vectors`."""
    for unit in range(len(firsts)):
        best = np.float32(-np.inf)
        for row in rows[firsts[unit] : firsts[unit] + count]:
            for number in range(len(vectors)):
                vector, product = vectors[number], np.float32(0)
                for k in range(DIMENSIONS):
                    product += vector[k] * np.float32(row[k])
                best = product if product > best else best
        likeness[unit] = best
