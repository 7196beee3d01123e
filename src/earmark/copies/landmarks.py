"""A clip's landmarks, and the runs of an index that may hold their copies."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from earmark.arrays import Array, Integers
from earmark.compiled import kernel
from earmark.copies import pairs
from earmark.copies.index import Index
from earmark.copies.pairs import DELAY_BITS, DELAY_CELL_SECONDS, FREQUENCY_BITS, FREQUENCY_CELL, INTERVAL_BITS
from earmark.copies.peaks import HERTZ, RANK, SECONDS, Peaks

MOST_LANDMARKS = 1 << 16
_HIGHEST_RANK, _HIGHEST_PRICE, _FAN_OUT = 80, 5.0, 48  # added sound makes a stored pair look dearer in the clip
# Half of the peaks that survive damage stay this close. Looking further finds fewer true entries for the work.
_ERROR_HERTZ, _ERROR_SECONDS, _LARGEST_ERROR = 0.6, 0.012, 0.008
_PROBES_EACH = 24  # on average, at most
INTERVAL, DELAY, FREQUENCY, _ERROR, _LEEWAY = range(5)


@dataclass(frozen=True)
class Landmarks:
    """The pairs in a few seconds of a clip, cheapest first."""

    middle: float
    reach: float
    """The seconds from the middle to either end."""
    times: Array
    """Of each lower peak, from the middle."""
    cells: Array
    promise: Array
    """In proportion to the chance that the index holds the pair, if it holds the clip."""

    @classmethod
    def of(cls, peaks: Peaks, leeway: float = 1.0) -> Self:
        """From one peak or more. `leeway` widens the search for each."""
        first, last = float(peaks[0, SECONDS]), float(peaks[-1, SECONDS])
        peaks = peaks[peaks[:, RANK] <= _HIGHEST_RANK]
        lower, higher, prices = pairs.pair_up(peaks, _HIGHEST_PRICE, _FAN_OUT)
        order = np.argsort(prices)[:MOST_LANDMARKS]
        lower, higher, prices = lower[order], higher[order], prices[order]
        errors = np.minimum(_ERROR_HERTZ / peaks[lower, HERTZ], _LARGEST_ERROR)
        cells = np.column_stack([*pairs.coordinates(peaks, lower, higher), errors, leeway / np.sqrt(1 + prices)])
        middle = (first + last) / 2
        return cls(middle, last - middle, peaks[lower, SECONDS] - middle, cells, (0.5 + prices) ** -1.5)

    def select(self, chosen: slice | Integers) -> Self:
        return type(self)(self.middle, self.reach, self.times[chosen], self.cells[chosen], self.promise[chosen])


class Probes:
    """The runs of an index's entries for each landmark: landmark `i` has the rows `bounds[i]:bounds[i + 1]`."""

    def __init__(self, landmarks: Landmarks, index: Index, pitch: float, stretch: float) -> None:
        """`pitch` and `stretch` are the greatest changes of frequency and of delay, as natural logarithms."""
        count, self._promise = len(landmarks.cells), landmarks.promise
        keys, self.bounds = np.empty((count * _PROBES_EACH, 2), np.int64), np.zeros(count + 1, np.int64)
        _probe(landmarks.cells, pitch, stretch, keys, self.bounds)
        self.keys = keys[: self.bounds[-1]]
        self.runs = index.places(self.keys.ravel()).reshape(-1, 2)
        self.sizes = np.diff(np.concatenate([[0], np.cumsum(self.runs[:, 1] - self.runs[:, 0])])[self.bounds])

    def affordable(self, entries: float) -> Integers:
        """The landmarks that promise most for this many entries in all. A key that floods the index is passed by."""
        if self.sizes.sum() <= entries:
            return np.arange(len(self.sizes))
        order = np.argsort(self.sizes / self._promise)
        return np.sort(order[: np.cumsum(self.sizes[order]).searchsorted(entries, "right")])


@kernel
def _probe(cells: Array, pitch: float, stretch: float, keys: Integers, bounds: Integers) -> None:
    """The first key of each run, and the key after its last. A dear landmark gets less leeway, so fewer runs."""
    count, top = 0, (1 << FREQUENCY_BITS) - 1
    for pair in range(len(cells)):
        interval, delay, frequency = cells[pair, INTERVAL], cells[pair, DELAY], cells[pair, FREQUENCY]
        wide = cells[pair, _ERROR] * cells[pair, _LEEWAY] / pairs.INTERVAL_CELL
        long = _ERROR_SECONDS / DELAY_CELL_SECONDS * cells[pair, _LEEWAY] + stretch * abs(delay - pairs.NO_DELAY)
        high = (cells[pair, _ERROR] * cells[pair, _LEEWAY] + pitch) / FREQUENCY_CELL
        lowest = int(frequency - high) if frequency > high else 0
        beyond = int(frequency + high) + 1 if frequency + high < top - 1 else top
        for interval_cell in range(int(interval - wide), int(interval + wide) + 1):
            for delay_cell in range(int(delay - long), int(delay + long) + 1):
                if delay_cell >> DELAY_BITS == 0 and interval_cell >> INTERVAL_BITS == 0 and count < len(keys):
                    key = (interval_cell << DELAY_BITS | delay_cell) << FREQUENCY_BITS
                    keys[count, 0], keys[count, 1] = key | lowest, key | beyond
                    count += 1
        bounds[pair + 1] = count
