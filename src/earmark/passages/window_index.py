"""The inverted index of window vectors: stage 0 for what a sound is made of.

ISODATA sorts each part's windows into classes, two windows at a time. A search reads the classes nearest to the clip
until it has seen enough, as an inverted file (IVF) does for any vectors.
"""

from collections.abc import Mapping
from typing import Any

import numpy as np

from earmark.arrays import Array, Arrays, Flags, Floats, Integers, ranges, read_only
from earmark.compiled import kernel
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


def seeds(table: Table, index: Arrays, wanted: Flags, vectors: Floats, most_units: int, handicaps: Array) -> Integers:
    """Windows of the wanted slots, from about `most_units` units, the nearest to any of `vectors` first.

    `handicaps` are added to the distances of each slot's windows.
    """
    sizes = np.diff(table.offsets)
    if 2 * most_units >= sizes[wanted].sum():  # no index is needed, and a small folder's classes may lie anywhere
        firsts = ranges(table.offsets[:-1][wanted], table.offsets[1:][wanted])[0]
        counts = np.ones_like(firsts)
    else:
        most_postings = most_units * sizes.sum() / sizes[wanted].sum()
        offsets, order = index["offsets"], np.argsort(-(index["centres"] @ vectors.T).max(axis=1), kind="stable")
        order = order[: np.diff(offsets)[order].cumsum().searchsorted(most_postings) + 1]
        firsts = index["postings"][ranges(offsets[order], offsets[order + 1])[0]]
        firsts = np.sort(firsts[firsts < len(table.rows)]).astype(np.int64)
        firsts = firsts if wanted.all() else firsts[np.repeat(wanted, sizes)[firsts]]
        counts = np.full_like(firsts, _UNIT_WINDOWS)
    likeness = np.empty(len(firsts), np.float32)
    _compare(read_only(table.rows), firsts, counts, np.ascontiguousarray(vectors, np.float32), likeness)
    counts = np.diff(firsts.searchsorted(table.offsets))
    distances = embedding_distances(likeness / np.float32(FULL_SCALE)) + np.repeat(handicaps.astype(np.float32), counts)
    return np.asarray(firsts[np.argsort(distances)])


@kernel
def _compare(rows: Array, firsts: Integers, counts: Integers, vectors: Floats, likeness: Floats) -> None:
    """For each run of windows, the greatest product of any of them with any of `vectors`."""
    for unit in range(len(firsts)):
        best = np.float32(-np.inf)
        for row in rows[firsts[unit] : firsts[unit] + counts[unit]]:
            for number in range(len(vectors)):
                vector, product = vectors[number], np.float32(0)
                for k in range(DIMENSIONS):
                    product += vector[k] * np.float32(row[k])
                best = product if product > best else best
        likeness[unit] = best
