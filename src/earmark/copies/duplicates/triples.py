"""Candidate pairs of duplicates and their offsets, from a self-join of the library that costs one sort.

The hash key is made of three nearby strong peaks, and is so specific that two recordings seldom share one by chance.
It does not survive heavy degradation, as a pair of peaks does, but it survives a change of format or gain.
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence

import numpy as np

from earmark.arrays import Array, Integers, ranges
from earmark.copies.stored import FREQUENCY_STEP_HERTZ, RANK_STEP, TIME_STEP_SECONDS
from earmark.storage.parts import Part

_STRONG_RANK = 16  # under half of the stored peaks: re-encoding seldom removes these, or puts new ones between them
# The second and third peak of a triple, counted in strong peaks after the first. With these three shapes, some triple
# outlasts the loss or the insertion of any one peak.
_SHAPES = ((1, 2), (1, 3), (2, 3))
# Keys must match exactly, with no probing of neighbours. So a cell is coarse: about a bin and a row of the spectrogram.
_CELL_HERTZ, _CELL_SECONDS = 8.0, 0.048
_HASH_MULTIPLIER = np.uint64(0x9E3779B97F4A7C15)  # Fibonacci hashing, which mixes all fields into the top bits
# A recording of over about 8 s has keys to spare, and keeps one in `_THINNING` to shorten the sort. They are chosen by
# hash value, so two copies keep the same ones.
_SHORT_PEAKS, _THINNING = 300, 4
_CHUNK_PEAKS = 1 << 18  # bounds the memory of temporary arrays
# Each occurrence of a key votes with only the next few, so n copies cost 3n votes and not n squared. Grouping then
# follows these links from copy to copy.
_LINKS = 3
# A pair needs one vote for each of these numbers that the shorter recording's count of peaks reaches: from 2 votes to
# 24, as longer recordings share more keys by chance. 600 peaks give some 200 keys, so an overlap of a tenth has plenty.
_PEAKS_FOR_VOTES = (0, 0, 25, 200, *range(400, 12_000, 600))
_MOST_PARTNERS = 16  # bounds the verifications. A pair is dropped only if both recordings have this many better ones.
_OFFSET_SECONDS = 0.03  # votes this close are for the same offset: a peak's timing error in either direction
_APART_SECONDS = 4 * _OFFSET_SECONDS  # offsets that are closer than this would verify the same frames again
_MOST_REPEATS = 64  # the occurrences of one key that vote, which keeps a loop from costing quadratic time
_MOST_OFFSETS = 12  # each costs a verification. An edit that is cut into more pieces is matched only in part.
_EXPECTED_BONUS = 8  # in looped music many offsets have about as many votes, and the expected one must be tried first
# After the first, an offset needs this many votes and a hundredth of the best one's. Fewer are mostly chance.
_LEAST_VOTES, _VOTES_DIVISOR = 3, 100


def triples(rows: Array, owners: Integers | None = None) -> tuple[Array, Integers]:
    """The hashed key of each triple in rows of the `peaks` table, and the row of its lowest-pitched peak.

    `owners` is the recording of each row. With it, triples that span two recordings are left out.
    """
    strong = np.flatnonzero(rows["rank"] <= _STRONG_RANK / RANK_STEP)
    firsts = np.arange(max(len(strong) - 2, 0))
    members = np.concatenate([firsts[: len(firsts) + 2 - shape[1], None] + (0, *shape) for shape in _SHAPES])
    members = strong[members]
    if owners is not None:
        members = members[owners[members[:, 0]] == owners[members[:, 2]]]
    members = np.take_along_axis(members, rows["frequency"][members].argsort(axis=1), axis=1)
    times = rows["time"][members] * (TIME_STEP_SECONDS / _CELL_SECONDS)
    delays = np.rint(times[:, 1:] - times[:, :1]).astype(np.int64)
    cells = rows["frequency"][members] // round(_CELL_HERTZ / FREQUENCY_STEP_HERTZ)
    keys = cells @ np.array([1, 1 << 10, 1 << 20]) + delays @ np.array([1 << 30, 1 << 42])
    return keys.view(np.uint64) * _HASH_MULTIPLIER, members[:, 0]


def partners(parts: Sequence[Part]) -> dict[int, list[int]]:
    """For each wanted recording that has any, the recordings that share several triples with it at one offset."""
    ids = np.concatenate([part.ids for part in parts])
    sizes = np.concatenate([np.diff(part.tables["peaks"].offsets) for part in parts])
    firsts = np.concatenate([[0], np.cumsum(sizes)])
    bits = np.uint64(int(firsts[-1]).bit_length())
    packed = np.concatenate([np.empty(0, np.uint64), *_packed_triples(parts, bits)])
    packed.sort()

    times = np.concatenate([part.tables["peaks"].rows["time"] for part in parts])
    votes = [np.empty(0, np.int64)]
    for begin in range(0, len(packed), _CHUNK_PEAKS):
        chunk = packed[begin : begin + _CHUNK_PEAKS + _LINKS]
        keys, rows = chunk >> bits, (chunk & (np.uint64(1) << bits) - np.uint64(1)).astype(np.int64)
        for step in range(1, _LINKS + 1):
            alike = np.flatnonzero((keys[:-step] == keys[step:])[:_CHUNK_PEAKS])
            linked = rows[alike], rows[alike + step]
            one, other = (firsts.searchsorted(side, "right") - 1 for side in linked)
            # Offsets are binned by 128 ms, with zero mid-bin. They wrap at 16 bits, which only adds a rare false vote.
            offsets = (times[linked[0]].astype(np.int64) - times[linked[1]] + 64) >> 7 & 0xFFFF
            votes.append(((one * len(ids) + other) << 16 | offsets)[one != other])
    cells, counts = np.unique(np.concatenate(votes), return_counts=True)
    ones, others = np.divmod(cells >> 16, len(ids))
    enough = np.flatnonzero(counts >= np.digitize(np.minimum(sizes[ones], sizes[others]), _PEAKS_FOR_VOTES))
    enough = enough[np.argsort(-counts[enough], kind="stable")]

    found: defaultdict[int, list[int]] = defaultdict(list)
    for first, second in zip(ids[ones[enough]].tolist(), ids[others[enough]].tolist(), strict=True):
        if min(len(found[first]), len(found[second])) < _MOST_PARTNERS and second not in found[first]:
            found[first].append(second)
            found[second].append(first)
    return {recording: others for recording, others in found.items() if others}


def _packed_triples(parts: Sequence[Part], bits: np.uint64) -> Iterator[Array]:
    """Each triple as one sortable integer: the top of its hash, then in the low `bits` its row across all parts."""
    base = 0
    for part in parts:
        table = part.tables["peaks"]
        short = np.diff(table.offsets) <= _SHORT_PEAKS
        for first in range(0, len(table.rows), _CHUNK_PEAKS):
            rows = table.rows[first : first + _CHUNK_PEAKS]
            owners = table.offsets.searchsorted(np.arange(first, first + len(rows)), "right") - 1
            keys, lowest = triples(rows, owners)
            slots = owners[lowest]
            kept = part.wanted[slots] & (short[slots] | (keys < np.uint64(2**64 // _THINNING)))
            yield keys[kept] >> bits << bits | (lowest[kept] + base + first).astype(np.uint64)
        base += len(table.rows)


class Aligner:
    """The triples of one recording, sorted, to find the offsets at which other recordings lie in it."""

    def __init__(self, rows: Array) -> None:
        keys, lowest = triples(rows)
        order = np.argsort(keys)
        self._keys, self._seconds = keys[order], rows["time"][lowest[order]] * TIME_STEP_SECONDS

    def offsets(self, rows: Array, expected: float) -> list[float]:
        """The seconds of this recording at which the other may start, likeliest first.

        `rows` are the other's peaks. Votes near the `expected` offset count for more.
        """
        keys, lowest = triples(rows)
        starts, stops = self._keys.searchsorted(keys), self._keys.searchsorted(keys, "right")
        stops = np.minimum(stops, starts + _MOST_REPEATS)
        seconds = np.repeat(rows["time"][lowest] * TIME_STEP_SECONDS, stops - starts)
        votes = np.sort(self._seconds[ranges(starts, stops)[0]] - seconds)
        sizes = votes.searchsorted(votes + _OFFSET_SECONDS) - np.arange(len(votes))
        counts = np.where(np.abs(votes - expected) < _APART_SECONDS, _EXPECTED_BONUS * sizes, sizes)
        least = max(sizes.max(initial=0) // _VOTES_DIVISOR, 1)
        found: list[float] = []
        while len(found) < _MOST_OFFSETS and counts.max(initial=0) >= least:
            best = counts.argmax()
            found.append(float(votes[best + sizes[best] // 2]))
            counts[np.abs(votes - found[-1]) < _APART_SECONDS] = 0
            least = max(least, _LEAST_VOTES)
        return found
