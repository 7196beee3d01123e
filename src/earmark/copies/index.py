"""One part's landmarks, sorted by key.

The part's recordings lie end to end on one timeline of ticks, a little apart. A landmark is the number
`key << tick_bits | tick`. `entries` holds the low bits of each, and `directory` says where each value of the top bits
begins, so that a landmark takes little over four bytes in a part of any size.
"""

from collections.abc import Mapping
from typing import Any

import numpy as np

from earmark.arrays import Array, Arrays, Integers, read_only
from earmark.compiled import kernel
from earmark.copies import pairs, stored
from earmark.copies.peaks import SECONDS
from earmark.storage.parts import Indexer, Part, Table, Tables

TICK_SECONDS = 0.016
_GAP_TICKS = round(pairs.LONGEST_DELAY_SECONDS / TICK_SECONDS) + 2  # no pair spans two recordings
_FAN_OUT = 12
_MOST_A_PEAK = 3.7  # landmarks on average, which bounds the size on disk
_CHUNK_PEAKS, _SPARE_PEAKS = 1 << 14, 100
_BUCKET_ENTRIES = 24  # a directory finer than this saves less time than it costs in space
_BATCH = 32


class Index:
    """A part's index, ready to be read."""

    def __init__(self, part: Part) -> None:
        arrays = part.indexes[INDEXER.name]
        self.part, self.starts, self.ticks = part, arrays["starts"], int(arrays["starts"][-1])
        self.entries, self.directory = read_only(arrays["entries"]), read_only(arrays["directory"])
        self.tick_bits = self.ticks.bit_length()
        self.shift = pairs.KEY_BITS + self.tick_bits - (len(self.directory) - 1).bit_length() + 1

    def places(self, keys: Integers) -> Integers:
        """The first entry that has each key, or a later one."""
        places, scratch = np.empty_like(keys), np.empty((2, _BATCH), np.int64)
        _look_up(keys << self.tick_bits, self.entries, self.directory, self.shift, scratch, places)
        return places

    def slots(self, ticks: Array) -> Integers:
        """The recording at, or nearest to, each tick of the timeline."""
        return np.asarray(self.starts[1:-1].searchsorted((ticks + _GAP_TICKS // 2).astype(np.int64)))


def build(tables: Tables, fit: Arrays, settings: Mapping[str, Any]) -> Arrays:
    """The index of one part."""
    table = tables["peaks"]
    starts = _timeline(table)
    tick_bits = int(starts[-1]).bit_length()
    landmarks, count = np.empty(int((len(table.rows) + _CHUNK_PEAKS) * _MOST_A_PEAK), np.int64), 0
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


def _timeline(table: Table) -> Integers:
    """The tick at which each recording starts, and at which the last one ends."""
    ticks = np.full(len(table), _GAP_TICKS)
    filled = np.flatnonzero(np.diff(table.offsets))
    ends = table.rows["time"][table.offsets[filled + 1] - 1] * stored.TIME_STEP_SECONDS
    ticks[filled] += (ends / TICK_SECONDS).astype(np.int64)
    return np.concatenate([[0], np.cumsum(ticks)])


def _landmarks(table: Table, starts: Integers, first: int, tick_bits: int) -> Integers:
    """Those whose earlier peak is among the `_CHUNK_PEAKS` from `first`."""
    peaks = stored.decoded(table.rows[first : first + _CHUNK_PEAKS + 4 * stored.STORED_RANK])
    slots = table.offsets.searchsorted(np.arange(first, first + len(peaks)), "right") - 1
    peaks[:, SECONDS] += starts[slots] * TICK_SECONDS
    lower, higher, prices = pairs.pair_up(peaks, 1.0, _FAN_OUT)
    kept = np.flatnonzero(np.minimum(lower, higher) < _CHUNK_PEAKS)
    most = int(_MOST_A_PEAK * min(len(peaks) + _SPARE_PEAKS, _CHUNK_PEAKS))
    if len(kept) > most:
        kept = kept[np.argpartition(prices[kept], most)[:most]]
    lower, higher = lower[kept], higher[kept]
    interval, delay, frequency = (cells.astype(np.int64) for cells in pairs.coordinates(peaks, lower, higher))
    keys = (interval << pairs.DELAY_BITS | delay) << pairs.FREQUENCY_BITS | frequency
    ticks = (peaks[lower, SECONDS] / TICK_SECONDS + 0.5).astype(np.int64)
    return np.asarray(keys << tick_bits | ticks)


@kernel
def _look_up(
    landmarks: Integers, entries: Array, directory: Array, shift: int, scratch: Integers, places: Integers
) -> None:
    """Where each landmark would go in the index. A batch is bisected in step, so that its waits for memory overlap."""
    rests, last = scratch[0], len(entries) - 1
    for first in range(0, len(landmarks), _BATCH):
        sizes, found, largest = scratch[1], places[first : first + _BATCH], 0
        for i in range(len(found)):
            bucket = np.uint64(landmarks[first + i] >> shift)  # unsigned, so that it is not checked for wrapping round
            found[i], rests[i] = directory[bucket], landmarks[first + i] & (1 << shift) - 1
            sizes[i] = directory[bucket + np.uint64(1)] - found[i]
            largest |= sizes[i]
        while largest:
            largest >>= 1
            for i in range(len(found)):
                half = sizes[i] >> 1
                middle = np.uint64(found[i] + half if found[i] + half < last else last)
                found[i] += (sizes[i] - half) * (entries[middle] < rests[i])
                sizes[i] = half


INDEXER = Indexer("copies", 1, build)
