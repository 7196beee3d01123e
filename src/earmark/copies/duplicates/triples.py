"""Which recordings may be duplicates, and at which offsets, in time that grows as one sort of the library does.

Three strong peaks in a row make a key so rare that two recordings seldom share it by chance. It does not survive
heavy damage, as a pair does, but it survives a change of format or gain.
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence

import numpy as np

from earmark.arrays import Array, Integers, ranges
from earmark.copies.stored import FREQUENCY_STEP_HERTZ, RANK_STEP, TIME_STEP_SECONDS
from earmark.storage.parts import Part

_STRONG_RANK = 16
_SHAPES = ((1, 2), (1, 3), (2, 3))  # how many strong peaks after the first come the second and the third
_CELL_HERTZ, _CELL_SECONDS = 8.0, 0.048
_MIXER = np.uint64(0x9E3779B97F4A7C15)
_SHORT_PEAKS = 300  # a longer recording has keys to spare, and keeps one in `_THINNING`
_THINNING = 4
_CHUNK_PEAKS = 1 << 18
_LINKS = 3  # a key links each of its recordings to this many others: a crowd of copies becomes a chain
# One vote is asked for each of these numbers of peaks that the shorter recording has. A tenth of it gives many more.
_PEAKS_FOR_VOTES = (0, 0, 25, 200, *range(400, 12_000, 600))
_MOST_PARTNERS = 16
_OFFSET_SECONDS = 0.03  # votes this close are for one offset
_MOST_REPEATS, _MOST_OFFSETS = 64, 12


def triples(rows: Array, owners: Integers | None = None) -> tuple[Array, Integers]:
    """The hashed key of each triple in rows of the `peaks` table, and the row of its lowest peak."""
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
    return keys.view(np.uint64) * _MIXER, members[:, 0]


def partners(parts: Sequence[Part]) -> dict[int, list[int]]:
    """For each wanted recording that has any, the recordings that share several triples with it at one offset."""
    ids = np.concatenate([part.ids for part in parts])
    sizes = np.concatenate([np.diff(part.tables["peaks"].offsets) for part in parts])
    firsts = np.concatenate([[0], np.cumsum(sizes)])
    bits = np.uint64(int(firsts[-1]).bit_length())
    marks = np.concatenate([np.empty(0, np.uint64), *_marks(parts, bits)])
    marks.sort()

    times = np.concatenate([part.tables["peaks"].rows["time"] for part in parts])
    votes = [np.empty(0, np.int64)]
    for begin in range(0, len(marks), _CHUNK_PEAKS):
        chunk = marks[begin : begin + _CHUNK_PEAKS + _LINKS]
        keys, rows = chunk >> bits, (chunk & (np.uint64(1) << bits) - np.uint64(1)).astype(np.int64)
        for step in range(1, _LINKS + 1):
            alike = np.flatnonzero((keys[:-step] == keys[step:])[:_CHUNK_PEAKS])
            linked = rows[alike], rows[alike + step]
            one, other = (firsts.searchsorted(side, "right") - 1 for side in linked)
            # In cells of 128 ms, with no offset in the middle of one. Wrapping round does no harm.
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


def _marks(parts: Sequence[Part], bits: np.uint64) -> Iterator[Array]:
    """Each triple as one number: the top of its key, and in the low `bits` its row among those of all parts."""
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
    """Finds where other recordings lie in one."""

    def __init__(self, rows: Array) -> None:
        keys, lowest = triples(rows)
        order = np.argsort(keys)
        self._keys, self._seconds = keys[order], rows["time"][lowest[order]] * TIME_STEP_SECONDS

    def offsets(self, rows: Array, natural: float) -> list[float]:
        """The seconds of this recording at which the other may start, likeliest first.

        In looped music many offsets are as good, so votes near the `natural` one count for more.
        """
        keys, lowest = triples(rows)
        starts, stops = self._keys.searchsorted(keys), self._keys.searchsorted(keys, "right")
        stops = np.minimum(stops, starts + _MOST_REPEATS)
        seconds = np.repeat(rows["time"][lowest] * TIME_STEP_SECONDS, stops - starts)
        votes = np.sort(self._seconds[ranges(starts, stops)[0]] - seconds)
        sizes = votes.searchsorted(votes + _OFFSET_SECONDS) - np.arange(len(votes))
        counts = np.where(np.abs(votes - natural) < 4 * _OFFSET_SECONDS, 8 * sizes, sizes)
        least = max(sizes.max(initial=0) // 100, 1)
        found: list[float] = []
        while len(found) < _MOST_OFFSETS and counts.max(initial=0) >= least:
            best = counts.argmax()
            found.append(float(votes[best + sizes[best] // 2]))
            counts[np.abs(votes - found[-1]) < 4 * _OFFSET_SECONDS] = 0
            least = max(least, 3)
        return found
