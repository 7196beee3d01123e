"""The inverted index of one part: its landmarks, sorted by hash key.

The part's recordings lie end to end on one timeline, which is counted in *ticks*, with a gap after each. A landmark is
the integer `key << tick_bits | tick`, so a key's posting list is a contiguous run. `entries` holds only the low bits of
each landmark, and `directory` gives the first entry for each value of the top bits. A landmark therefore takes little
over four bytes in a part of any size.
"""

from collections.abc import Mapping
from typing import Any

import numpy as np

from earmark.arrays import Array, Arrays, Integers, read_only
from earmark.compiled import kernel
from earmark.copies import pairs, stored
from earmark.copies.peaks import SECONDS
from earmark.storage.parts import Indexer, Part, Table, Tables

TICK_SECONDS = 0.016  # about a peak's timing error, so finer ticks would not sharpen the votes
_GAP_TICKS = round(pairs.LONGEST_DELAY_SECONDS / TICK_SECONDS) + 2  # no pair spans two recordings
_FAN_OUT = 12  # keeps one strong peak from using up the landmarks of its neighbourhood
_LANDMARKS_PER_PEAK = 3.7  # the most on average, which bounds the index at about 2 MB an hour
_CHUNK_PEAKS = 1 << 14  # paired at a time, which bounds the memory. The average above holds within each chunk.
_SPARE_PEAKS = 100  # a very small part may exceed that average by this many peaks' worth, as it needs all its pairs
_BUCKET_ENTRIES = 24  # per directory slot. A finer directory costs more space than the time that it saves.
_BATCH = 32  # look-ups that advance together, so that their cache misses overlap


class Index:
    """A part's index, ready to be read."""

    def __init__(self, part: Part) -> None:
        arrays = part.indexes[INDEXER.name]
        self.part, self.starts, self.ticks = part, arrays["starts"], int(arrays["starts"][-1])
        self.entries, self.directory = read_only(arrays["entries"]), read_only(arrays["directory"])
        self.tick_bits = self.ticks.bit_length()
        self.shift = pairs.KEY_BITS + self.tick_bits - (len(self.directory) - 1).bit_length() + 1

    def places(self, keys: Integers) -> Integers:
        """For each key, the position of the first entry with that key or a greater one."""
        places, scratch = np.empty_like(keys), np.empty((2, _BATCH), np.int64)
        _look_up(keys << self.tick_bits, self.entries, self.directory, self.shift, scratch, places)
        return places

    def slots(self, ticks: Array) -> Integers:
        """The slot of the recording at, or nearest to, each tick of the timeline."""
        return np.asarray(self.starts[1:-1].searchsorted((ticks + _GAP_TICKS // 2).astype(np.int64)))


def build(tables: Tables, fit: Arrays, settings: Mapping[str, Any]) -> Arrays:
    """The index of one part."""
    table = tables["peaks"]
    starts = _timeline(table)
    tick_bits = int(starts[-1]).bit_length()
    landmarks, count = np.empty(int((len(table.rows) + _CHUNK_PEAKS) * _LANDMARKS_PER_PEAK), np.int64), 0
    for first in range(0, len(table.rows), _CHUNK_PEAKS):
        chunk = _landmarks(table, starts, first, tick_bits)
        landmarks[count : count + len(chunk)] = chunk
        count += len(chunk)
    landmarks = landmarks[:count]
    landmarks.sort()
    shift = min(pairs.KEY_BITS + tick_bits - (count // _BUCKET_ENTRIES).bit_length(), 32)
    bounds = np.arange((1 << pairs.KEY_BITS + tick_bits - shift) + 1) << shift
    directory = landmarks.searchsorted(bounds).astype(np.uint32)
    landmarks &= (1 << shift) - 1
    return {"starts": starts, "entries": landmarks.astype(np.uint32), "directory": directory}


def is_safe(index: Arrays, tables: Tables) -> bool:
    """See `Indexer.is_safe`. The timeline's end decides how landmarks are packed, so it is computed again."""
    starts, table = index["starts"], tables["peaks"]
    last = _timeline(Table(table.rows, table.offsets[-2:]))[-1]
    return bool(starts[0] == 0 and (starts[1:] > starts[:-1]).all() and starts[-1] - starts[-2] == last)


def _timeline(table: Table) -> Integers:
    """The tick at which each recording starts, and at which the last one ends."""
    ticks = np.full(len(table), _GAP_TICKS)
    filled = np.flatnonzero(np.diff(table.offsets))
    ends = table.rows["time"][table.offsets[filled + 1] - 1] * stored.TIME_STEP_SECONDS
    ticks[filled] += (ends / TICK_SECONDS).astype(np.int64)
    return np.concatenate([[0], np.cumsum(ticks)])


def _landmarks(table: Table, starts: Integers, first: int, tick_bits: int) -> Integers:
    """The landmarks whose earlier peak is among the `_CHUNK_PEAKS` rows from `first`."""
    # About four more seconds of peaks are read, as partners for the last ones of the chunk.
    peaks = stored.decoded(table.rows[first : first + _CHUNK_PEAKS + 4 * stored.STORED_RANK])
    slots = table.offsets.searchsorted(np.arange(first, first + len(peaks)), "right") - 1
    peaks[:, SECONDS] += starts[slots] * TICK_SECONDS
    lower, higher, costs = pairs.pair_up(peaks, 1.0, _FAN_OUT)
    kept = np.flatnonzero(np.minimum(lower, higher) < _CHUNK_PEAKS)
    most = int(_LANDMARKS_PER_PEAK * min(len(peaks) + _SPARE_PEAKS, _CHUNK_PEAKS))
    if len(kept) > most:
        kept = kept[np.argpartition(costs[kept], most)[:most]]
    lower, higher = lower[kept], higher[kept]
    interval, delay, frequency = (cells.astype(np.int64) for cells in pairs.coordinates(peaks, lower, higher))
    keys = (interval << pairs.DELAY_BITS | delay) << pairs.FREQUENCY_BITS | frequency
    ticks = (peaks[lower, SECONDS] / TICK_SECONDS + 0.5).astype(np.int64)
    return np.asarray(keys << tick_bits | ticks)


@kernel
def _look_up(
    landmarks: Integers, entries: Array, directory: Array, shift: int, scratch: Integers, places: Integers
) -> None:
    """`searchsorted` on the index: each landmark's bucket is bisected without branches, a batch in lockstep."""
    rests, last = scratch[0], len(entries) - 1
    for first in range(0, len(landmarks), _BATCH):
        sizes, found, largest = scratch[1], places[first : first + _BATCH], 0
        for i in range(len(found)):
            bucket = np.uint64(landmarks[first + i] >> shift)  # unsigned, so Numba omits its negative-index check
            start, stop = np.int64(directory[bucket]), np.int64(directory[bucket + np.uint64(1)])
            stop = stop if stop <= last else np.int64(last + 1)  # a damaged directory must not lead outside the entries
            found[i], rests[i] = start if start < stop else stop, landmarks[first + i] & (1 << shift) - 1
            sizes[i] = stop - found[i]
            largest |= sizes[i]
        while largest:
            largest >>= 1
            for i in range(len(found)):
                half = sizes[i] >> 1
                middle = np.uint64(found[i] + half if found[i] + half < last else last)
                found[i] += (sizes[i] - half) * (entries[middle] < rests[i])
                sizes[i] = half


INDEXER = Indexer("copies", 1, build, needs=("peaks",), is_safe=is_safe)
