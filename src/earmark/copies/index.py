"""One part's landmarks, sorted by key.

The part's recordings lie end to end on one timeline of ticks, a little apart. A landmark is the number
`key << tick_bits | tick`. `entries` holds the low 32 bits of each, and `directory` says where each value of the top
bits begins, so that a landmark takes little over four bytes in a part of any size.
"""

from collections.abc import Mapping
from typing import Any

import numpy as np

from earmark.arrays import Arrays, Integers
from earmark.copies import pairs, stored
from earmark.copies.peaks import SECONDS
from earmark.storage.parts import Indexer, Table, Tables

TICK_SECONDS = 0.016
GAP_TICKS = round(pairs.LONGEST_DELAY_SECONDS / TICK_SECONDS) + 2  # no pair spans two recordings
_FAN_OUT = 12
_MOST_A_PEAK = 3.6  # landmarks on average, which bounds the size on disk
_CHUNK_PEAKS = 1 << 14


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
    shift = min(pairs.KEY_BITS + tick_bits - (count // 24).bit_length(), 32)
    bounds = np.arange((1 << pairs.KEY_BITS + tick_bits - shift) + 1) << shift
    directory = landmarks.searchsorted(bounds).astype(np.uint32)
    landmarks &= (1 << shift) - 1
    return {"starts": starts, "entries": landmarks.astype(np.uint32), "directory": directory}


def _timeline(table: Table) -> Integers:
    """The tick at which each recording starts, and at which the last one ends."""
    ticks = np.full(len(table), GAP_TICKS)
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
    most = int(_MOST_A_PEAK * _CHUNK_PEAKS)
    if len(kept) > most:
        kept = kept[np.argpartition(prices[kept], most)[:most]]
    lower, higher = lower[kept], higher[kept]
    interval, delay, frequency = (cells.astype(np.int64) for cells in pairs.coordinates(peaks, lower, higher))
    keys = (interval << pairs.DELAY_BITS | delay) << pairs.FREQUENCY_BITS | frequency
    return keys << tick_bits | (peaks[lower, SECONDS] / TICK_SECONDS + 0.5).astype(np.int64)


INDEXER = Indexer("copies", 1, build)
