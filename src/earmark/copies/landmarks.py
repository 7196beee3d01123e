"""A clip's landmarks, and the multi-probe look-up that finds their near matches in an index."""

import math
from dataclasses import dataclass
from typing import Self

import numpy as np

from earmark.arrays import Array, Flags, Integers
from earmark.compiled import kernel
from earmark.copies import pairs
from earmark.copies.index import HIGH, LANDMARK, LOW, STOP, Index
from earmark.copies.pairs import DELAY_BITS, DELAY_CELL_SECONDS, FREQUENCY_BITS, FREQUENCY_CELL, INTERVAL_BITS
from earmark.copies.peaks import HERTZ, RANK, SECONDS, Peaks

MOST_LANDMARKS = 1 << 12  # no sweep looks up more. A landmark's number takes 12 bits of a vote.
# A clip is paired far more generously than a recording. Added sound worsens the ranks of the surviving peaks, which
# raises the cost of a stored pair, and puts other peaks between its two. The limits are empirical.
_HIGHEST_RANK, _HIGHEST_COST, _FAN_OUT = 80, 5.0, 48
# The look-up tolerance: half of the peaks that survive degradation stay this close. A wider one finds fewer true
# entries for the same work.
_ERROR_HERTZ, _ERROR_SECONDS = 0.6, 0.012
_LARGEST_ERROR = 0.008  # of the frequency. Without this cap a bass landmark would probe a dozen cells of interval.
_PROBES_EACH = 24  # the size of a buffer: the most probes for each landmark, on average
_COST_STEPS = 1 << 24
INTERVAL, DELAY, FREQUENCY, _ERROR, _TOLERANCE = range(5)


@dataclass(frozen=True)
class Landmarks:
    """The pairs of peaks in a window of a clip, lowest cost first."""

    middle: float
    """The second of the clip that lies midway between the first peak and the last."""
    reach: float
    """The seconds from the middle to either end."""
    times: Array
    """The time of each pair's lower peak, in seconds from the middle."""
    cells: Array
    """A row for each pair: the three fields of its key, its relative frequency error, and a factor on its tolerance."""
    priors: Array
    """Proportional to the probability that the index holds each pair, given that it holds a copy of the clip."""

    @classmethod
    def of(cls, peaks: Peaks, tolerance: float = 1.0) -> Self:
        """Pair up one peak or more. `tolerance` scales the reach of every look-up.

        A pair of high cost is less likely to be in the index, so it has a lower prior and a narrower tolerance. Both
        curves are empirical.
        """
        first, last = float(peaks[0, SECONDS]), float(peaks[-1, SECONDS])
        peaks = peaks.compress(peaks[:, RANK] <= _HIGHEST_RANK, axis=0)
        lower, higher, costs = pairs.pair_up(peaks, _HIGHEST_COST, _FAN_OUT)
        # Sorting integers that end in the pair's number is several times as fast as `argsort`.
        order = np.sort((costs * _COST_STEPS).astype(np.int64) << 32 | np.arange(len(costs)))[:MOST_LANDMARKS]
        order &= (1 << 32) - 1
        lower, higher, costs = lower[order], higher[order], costs[order]
        errors = np.minimum(_ERROR_HERTZ / peaks[:, HERTZ], _LARGEST_ERROR)[lower]
        cells = np.column_stack([*pairs.coordinates(peaks, lower, higher), errors, tolerance / np.sqrt(1 + costs)])
        middle = (first + last) / 2
        return cls(middle, last - middle, (peaks[:, SECONDS] - middle)[lower], cells, (0.5 + costs) ** -1.5)

    def select(self, chosen: slice | Integers) -> Self:
        """A subset of the landmarks, with times from the same middle."""
        return type(self)(self.middle, self.reach, self.times[chosen], self.cells[chosen], self.priors[chosen])


class Probes:
    """What each landmark reads of an index. `rows` has the probes, and `sizes` about how many entries they hold."""

    def __init__(self, landmarks: Landmarks, index: Index, pitch: float, tempo: float, linked: bool = False) -> None:
        """`pitch`, `tempo` and `linked` are the changes that are allowed, as in a `Sweep`."""
        count, self._priors = len(landmarks.cells), landmarks.priors
        pages = 1 + (int(2 * pitch / FREQUENCY_CELL) >> index.page_bits)
        rows = np.empty((count * _PROBES_EACH * pages, STOP + 1), np.int32)
        self.rows = rows[: _probe(landmarks.cells, pitch, pitch if linked else tempo, linked, index.page_bits, rows)]
        self.sizes = index.locate(self.rows, count)

    def within_budget(self, entries: float, always: int = 0) -> Flags:
        """Choose landmarks by prior per entry, up to this many entries in all. Common keys drop out, as stop words.

        The first `always` landmarks are chosen as well, however many entries they have.
        """
        chosen = np.ones(len(self.sizes), bool)
        if self.sizes.sum() > entries:
            order = (self.sizes / self._priors).argsort()
            chosen[order[self.sizes[order].cumsum().searchsorted(entries, "right") :]] = False
            chosen[:always] = True
        return chosen


@kernel
def _probe(cells: Array, pitch: float, stretch: float, linked: bool, page_bits: int, probes: Array) -> int:
    """Write a probe for each cell of interval and delay within a landmark's tolerance, and return their number.

    `pitch` and `stretch` are the greatest changes of frequency and of delay, as natural logarithms. If they are
    `linked`, a cell of delay implies a range of speeds, and only the frequencies of those speeds are read.
    """
    count, top, most = 0, (1 << FREQUENCY_BITS) - 1, math.exp(stretch)
    for pair in range(len(cells)):
        interval, frequency = cells[pair, INTERVAL], cells[pair, FREQUENCY]
        delay, error = cells[pair, DELAY] - pairs.NO_DELAY, cells[pair, _ERROR] * cells[pair, _TOLERANCE]
        interval_reach = error / pairs.INTERVAL_CELL
        lowest_interval = max(int(interval - interval_reach), 0)
        highest_interval = min(int(interval + interval_reach), (1 << INTERVAL_BITS) - 1)
        delay_reach = _ERROR_SECONDS / DELAY_CELL_SECONDS * cells[pair, _TOLERANCE]
        earliest = pairs.NO_DELAY + min(delay * most, delay / most) - delay_reach
        latest = pairs.NO_DELAY + max(delay * most, delay / most) + delay_reach
        for delay_cell in range(max(int(earliest), 0), min(int(latest) + 1, 1 << DELAY_BITS)):
            slowest, fastest = -pitch, pitch
            if linked and abs(delay) > 1:
                one = (delay_cell - delay_reach - pairs.NO_DELAY) / delay
                other = (delay_cell + 1 + delay_reach - pairs.NO_DELAY) / delay
                slowest = math.log(max(min(one, other), 1 / most))
                fastest = math.log(min(max(one, other, 1 / most), most))
            lowest = max(int(frequency - (fastest + error) / FREQUENCY_CELL), 0)
            beyond = min(max(int(frequency - (slowest - error) / FREQUENCY_CELL) + 1, lowest), top)
            for interval_cell in range(lowest_interval, highest_interval + 1):
                key = (interval_cell << DELAY_BITS | delay_cell) << FREQUENCY_BITS
                low = key | lowest
                while low < key | beyond and count < len(probes):  # once, unless the range crosses into another page
                    high = min(key | beyond, (low >> page_bits) + 1 << page_bits)
                    probes[count, LANDMARK], probes[count, LOW], probes[count, HIGH] = pair, low, high
                    count, low = count + 1, high
    return count
