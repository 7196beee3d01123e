"""The inverted index of one part: its landmarks, sorted by hash key.

The part's recordings lie end to end on one timeline, which is counted in *ticks*, with a gap after each. A landmark is
the integer `key << tick_bits | tick`, so a key's posting list is a contiguous run. `entries` holds the low 32 bits of
each landmark, in a part of any size.

A look-up is two array reads and no search. The top bits of a key are its *page*. Each page is cut into a power of two
of equal *buckets*, as many as leave a few entries in each, and `directory` gives the first entry of each bucket.
That tells roughly how many entries a range of keys has. Only a range worth reading is narrowed to its exact run.
"""

from collections.abc import Mapping
from typing import Any

import numpy as np

from earmark.arrays import Array, Arrays, Flags, Integers, read_only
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
# The mean numbers of entries. Smaller buckets cost more space than the time that they save.
_PAGE_ENTRIES, _BUCKET_ENTRIES = 128, 6
_WIDTH_BITS = 5  # an item of `pages` is its first bucket, and in these low bits the log2 of a bucket's width in keys
_BATCH = 256  # probes whose entries are fetched together. They must fit in the processor's first-level cache.
_OVERFULL = 20  # buckets that hold this many entries more than expected have a common key, which may be the one wanted

LANDMARK, LOW, HIGH, START, STOP = range(5)
"""The columns of a *probe*: the landmark of the clip that it belongs to, a half-open range of keys within one page, and
a run of entries that holds those keys."""


class Index:
    """A part's index, ready to be read."""

    def __init__(self, part: Part) -> None:
        arrays = part.indexes[INDEXER.name]
        self.part, self.starts, self.ticks = part, arrays["starts"], int(arrays["starts"][-1])
        self.entries, self.directory = read_only(arrays["entries"]), read_only(arrays["directory"])
        self.pages, self.tick_bits = read_only(arrays["pages"]), self.ticks.bit_length()
        self.page_bits = pairs.KEY_BITS - len(self.pages).bit_length() + 1

    def locate(self, probes: Array, landmarks: int) -> Array:
        """Give each probe the run of its buckets. Returns about how many entries each landmark will find."""
        sizes = np.zeros(landmarks)
        _locate(probes, self.pages, self.page_bits, self.directory, len(self.entries), sizes)
        return sizes

    def narrow(self, probes: Array, chosen: Flags) -> tuple[Array, Integers]:
        """The located probes of `chosen` landmarks with their exact runs, and how many entries each landmark found.

        Probes that found nothing are left out. The given `probes` are overwritten.
        """
        sizes = np.zeros(len(chosen), np.int64)
        count, _ = _narrow(probes, chosen, self.entries, self.tick_bits, sizes)
        return probes[:count], sizes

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
    pages, first_keys = _buckets(landmarks, tick_bits)
    directory = landmarks.searchsorted(first_keys << tick_bits).astype(np.uint32)
    return {"starts": starts, "entries": landmarks.astype(np.uint32), "pages": pages, "directory": directory}


def _buckets(landmarks: Integers, tick_bits: int) -> tuple[Array, Integers]:
    """The `pages` of sorted landmarks, and the first key of each bucket, with the end of the last."""
    # An entry must hold all the bits that tell the keys of a page apart.
    page_bits = min(pairs.KEY_BITS - (len(landmarks) // _PAGE_ENTRIES).bit_length(), 32 - tick_bits)
    sizes = np.diff(landmarks.searchsorted(np.arange((1 << pairs.KEY_BITS - page_bits) + 1) << page_bits + tick_bits))
    cuts = np.rint(np.log2(np.maximum(sizes / _BUCKET_ENTRIES, 1))).astype(np.int64).clip(max=page_bits)
    counts, width_bits = 1 << cuts, page_bits - cuts
    pages = (counts.cumsum() - counts) << _WIDTH_BITS | width_bits
    return pages.astype(np.uint32), np.r_[0, np.repeat(1 << width_bits, counts).cumsum()]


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


# In these kernels indices are unsigned, so that Numba omits its check for negative ones. A loop that reads far apart is
# short and has no branch, so that the processor can wait for many cache misses at once.


@kernel
def _locate(probes: Array, pages: Array, page_bits: int, directory: Array, entries: int, sizes: Array) -> None:
    """A probe is expected to find its share of the entries in its buckets, as if their keys were evenly spread."""
    within, buckets = (1 << page_bits) - 1, len(directory) - 1
    for probe in probes:  # for now `START` and `STOP` are buckets, which a damaged index must not lead beyond
        page = np.int64(pages[np.uint64(probe[LOW] >> page_bits)])
        base, width_bits = page >> _WIDTH_BITS, page & (1 << _WIDTH_BITS) - 1
        probe[START] = min(base + ((probe[LOW] & within) >> width_bits), buckets)
        probe[STOP] = min(base + ((probe[HIGH] - 1 & within) >> width_bits) + 1, buckets)
    for probe in probes:
        stop = min(np.int64(directory[np.uint64(probe[STOP])]), entries)
        probe[START], probe[STOP] = min(np.int64(directory[np.uint64(probe[START])]), stop), stop
    for probe in probes:
        rest = (1 << (pages[np.uint64(probe[LOW] >> page_bits)] & (1 << _WIDTH_BITS) - 1)) - 1
        share = (probe[HIGH] - probe[LOW]) / ((probe[HIGH] - 1 | rest) - (probe[LOW] & ~rest) + 1)
        size = probe[STOP] - probe[START]
        sizes[np.uint64(probe[LANDMARK])] += max(size * share, size - _OVERFULL)


@kernel
def _narrow(probes: Array, chosen: Flags, entries: Array, tick_bits: int, sizes: Integers) -> tuple[int, int]:
    """Cut the runs of `chosen` landmarks to their keys, move those that are not empty to the front, and count them.

    Both ends of a batch of runs are first read into the cache. Their sum is returned only to keep those reads.
    """
    wanted, count, total = np.uint64(0), np.uint64(0), 0
    for probe in probes:
        landmark, low, high, start, stop = probe[LANDMARK], probe[LOW], probe[HIGH], probe[START], probe[STOP]
        is_wanted, kept = chosen[np.uint64(landmark)] & (start < stop), probes[wanted]
        kept[LANDMARK], kept[LOW], kept[HIGH], kept[START], kept[STOP] = landmark, low, high, start, stop
        wanted += np.uint64(is_wanted)
    for first in range(0, int(wanted), _BATCH):
        batch = probes[first : min(first + _BATCH, int(wanted))]
        for probe in batch:
            total += int(entries[np.uint64(probe[START])] ^ entries[np.uint64(probe[STOP] - 1)])
        for probe in batch:
            lowest = np.uint32(np.int64(probe[LOW]) << tick_bits)
            highest = np.uint32((np.int64(probe[HIGH]) << tick_bits) - 1)
            start = stop = np.int64(probe[START])
            for entry in range(np.uint64(probe[START]), np.uint64(probe[STOP])):
                start, stop = start + (entries[entry] < lowest), stop + (entries[entry] <= highest)
            probe[START], probe[STOP] = start, stop
        for probe in batch:
            landmark, low, high, start, stop = probe[LANDMARK], probe[LOW], probe[HIGH], probe[START], probe[STOP]
            kept = probes[count]
            kept[LANDMARK], kept[LOW], kept[HIGH], kept[START], kept[STOP] = landmark, low, high, start, stop
            sizes[np.uint64(landmark)] += stop - start
            count += np.uint64(start < stop)
    return int(count), total


INDEXER = Indexer("copies", 2, build, needs=("peaks",), is_safe=is_safe)
