"""The inverted index of stage 0 (Algorithm 3, step 1).

A *unit* is 160 ms of one rough feature, and one begins every 80 ms of a recording. Each part of a library has a
codebook of its own units for each rough feature. A class lists its units as 32-bit postings, in order of time.
"""

from collections.abc import Mapping
from typing import Any

import numpy as np

from earmark.arrays import Array, Arrays, Flags, Floats, Integers, ranges
from earmark.errors import LibraryError
from earmark.features.blocks import STEP_FRAMES
from earmark.features.measured import SILENCE_DB
from earmark.features.stored import decoded
from earmark.passages.candidates import rows_of, step_offsets
from earmark.passages.isodata import isodata, nearest
from earmark.passages.settings import IndexSettings
from earmark.perception.stages import Rough, rough_rows
from earmark.storage.parts import Indexer, Tables

UNIT_STEPS = 2
UNIT_SHIFT, RANK_SHIFT, RADIUS_MASK = 8, 6, 63  # a posting is unit << 8 | rank << 6 | radius
RADIUS_STEP = 1 / 32
_MOST_CLASSES = 2048
_SAMPLES_A_CLASS = 24
_CHUNK_UNITS = 1 << 15
_ROUGH_TABLES: dict[Rough, str] = {"mfcc": "frames", "voice": "voice"}


def unit_vectors(tables: Arrays, firsts: Integers, lasts: Array, rough: Rough) -> Floats:
    """The units that begin at steps `firsts`: the means of their two halves, side by side. None reads past `lasts`."""
    steps = np.minimum(firsts[:, None] + np.arange(2 * UNIT_STEPS), lasts[:, None])
    rows = rough_rows(tables, steps.T.ravel(), rough).reshape(2 * UNIT_STEPS, len(firsts), -1)
    return np.asarray(np.hstack([rows[0] + rows[1], rows[2] + rows[3]]) * np.float32(0.5**1.5), np.float32)


def _unit_counts(bounds: Integers) -> Integers:
    return -(-np.diff(bounds) // UNIT_STEPS)


def audible_units(frames: Array, bounds: Integers, range_db: float) -> tuple[Integers, Integers, Flags]:
    """Every unit's first step, the offsets that bound each recording's units, and which of them are not silence."""
    counts = _unit_counts(bounds)
    numbers, offsets = ranges(np.zeros_like(counts), counts)
    firsts = np.repeat(bounds[:-1], counts) + numbers * UNIT_STEPS
    energy = np.maximum.reduceat(decoded(frames, "energy")[:, 0], firsts * STEP_FRAMES)
    floor = np.maximum(np.maximum.reduceat(energy, offsets[:-1][counts > 0]) - range_db, SILENCE_DB + 3)
    return firsts, offsets, energy > np.repeat(floor, counts[counts > 0])


def radius_codes(distances: Floats) -> Integers:
    """Distances from a centre, as postings hold them."""
    return np.asarray(np.minimum(distances / RADIUS_STEP, RADIUS_MASK), np.int64)


def build(tables: Tables, fit: Arrays, settings: Mapping[str, Any]) -> Arrays:
    """`units` bounds each recording's units. Each rough feature has its `centres`, `postings` and their `offsets`.

    A rough feature lists only the recordings that have its table, and is left out if none does.
    """
    chosen = IndexSettings(**settings)
    rows, bounds = rows_of(tables), step_offsets(tables)
    firsts, offsets, audible = audible_units(rows["frames"], bounds, range_db=70)
    if len(firsts) >= 1 << (32 - UNIT_SHIFT):
        raise LibraryError("a recording may be up to 300 hours long")
    lasts = np.repeat(bounds[1:] - 1, np.diff(offsets))
    index: dict[str, Array] = {"units": offsets}
    for rough, table in _ROUGH_TABLES.items():
        present = np.repeat(np.diff(tables[table].offsets) > 0, np.diff(offsets))
        if not present.any():
            continue
        units = np.flatnonzero(audible & present)
        units = units if len(units) else np.flatnonzero(present)[:1]
        classes = chosen.classes or max(min(round(len(units) ** 0.5), len(units) // 6, _MOST_CLASSES), 1)
        sample = np.sort(np.random.default_rng(0).permutation(units)[: max(classes * _SAMPLES_A_CLASS, 4096)])
        centres = isodata(unit_vectors(rows, firsts[sample], lasts[sample], rough), classes)
        labels, postings = [], []
        for chunk in np.array_split(units, -(-len(units) // _CHUNK_UNITS)):
            near, distances = nearest(unit_vectors(rows, firsts[chunk], lasts[chunk], rough), centres, chosen.nbest)
            packed = chunk[:, None] << UNIT_SHIFT | np.arange(near.shape[1]) << RANK_SHIFT | radius_codes(distances)
            labels.append(near.astype(np.uint16).ravel())
            postings.append(packed.astype(np.uint32).ravel())
        label = np.concatenate(labels)
        index[f"{rough}_centres"] = centres
        index[f"{rough}_postings"] = np.concatenate(postings)[np.argsort(label, kind="stable")]
        index[f"{rough}_offsets"] = np.concatenate([[0], np.bincount(label, minlength=len(centres)).cumsum()])
    return index


def is_safe(index: Arrays, tables: Tables) -> bool:
    """See `Indexer.is_safe`. `units` sizes the tally, and a class's `offsets` bound its postings."""
    for rough in (rough for rough in _ROUGH_TABLES if f"{rough}_offsets" in index):
        offsets = index[f"{rough}_offsets"]
        if offsets[0] != 0 or offsets[-1] != len(index[f"{rough}_postings"]) or (offsets[1:] < offsets[:-1]).any():
            return False
    return np.array_equal(index["units"], np.r_[0, np.cumsum(_unit_counts(step_offsets(tables)))])


INDEXER = Indexer("passages", 1, build, needs=("frames",), optional=("voice",), is_safe=is_safe)
