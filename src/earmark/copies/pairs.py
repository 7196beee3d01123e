"""Landmarks: pairs of nearby peaks, and the keys under which the index holds them.

A key is the pair's interval, then its delay, then its lower frequency. The interval does not change with pitch or
tempo, and the frequency comes last, so all the transpositions of a pair lie in one run of the sorted index.
"""

import numpy as np

from earmark.arrays import Array, Integers
from earmark.compiled import kernel
from earmark.copies.peaks import HERTZ, RANK, SECONDS, Peaks

INTERVAL_BITS, DELAY_BITS, FREQUENCY_BITS = 9, 6, 11
KEY_BITS = INTERVAL_BITS + DELAY_BITS + FREQUENCY_BITS
INTERVAL_CELL, FREQUENCY_CELL = 0.003, 0.0028  # of the natural logarithm
DELAY_CELL_SECONDS = 0.032
NO_DELAY = 2 ** (DELAY_BITS - 1) + 0.5  # the middle of a cell, where the many pairs of one onset fall
LOWEST_HERTZ = 25.0
LONGEST_DELAY_SECONDS = 1.0
_NARROWEST, _WIDEST = 1.02, 4.5  # a partial paired with itself says little

# The price of a pair is the product of these four: its two ranks, its delay and its interval, each plus a constant.
# Strong peaks are likely to survive, and near ones to survive together. The index holds the pairs that cost under 1.
_RANK_BASE, _DELAY_BASE_SECONDS, _RATIO_BASE, _UNIT_PRICE = 8.0, 0.12, 1.0, 600.0


def pair_up(peaks: Peaks, highest_price: float, fan_out: int) -> tuple[Integers, Integers, Array]:
    """The lower peak, the higher peak and the price of each pair. A peak has at most `fan_out` later partners."""
    lower, higher = np.empty((2, len(peaks) * fan_out + 1), np.int64)
    prices = np.empty(len(lower))
    count = _pair_up(peaks, highest_price * _UNIT_PRICE, fan_out, lower, higher, prices)
    return lower[:count], higher[:count], prices[:count] / _UNIT_PRICE


def coordinates(peaks: Peaks, lower: Integers, higher: Integers) -> tuple[Array, Array, Array]:
    """The interval, delay and frequency of pairs, each counted in the cells of a key."""
    seconds, logarithms = peaks[:, SECONDS], np.log(peaks[:, HERTZ] / LOWEST_HERTZ)
    low = logarithms[lower]
    delays = (seconds[higher] - seconds[lower]) / DELAY_CELL_SECONDS + NO_DELAY
    return (logarithms[higher] - low) / INTERVAL_CELL, delays, low / FREQUENCY_CELL


@kernel
def _pair_up(peaks: Peaks, limit: float, fan_out: int, lower: Integers, higher: Integers, prices: Array) -> int:
    count = 0
    for first in range(len(peaks)):
        seconds, hertz, rank = peaks[first, SECONDS], peaks[first, HERTZ], peaks[first, RANK] + _RANK_BASE
        reach = limit / (rank * _RANK_BASE * (1 + _RATIO_BASE)) - _DELAY_BASE_SECONDS
        reach, full = reach if reach < LONGEST_DELAY_SECONDS else LONGEST_DELAY_SECONDS, count + fan_out
        for second in range(first + 1, len(peaks)):
            delay, other = peaks[second, SECONDS] - seconds, peaks[second, HERTZ]
            if delay > reach or count == full:
                break
            rises = other > hertz
            ratio = (other if rises else hertz) / (hertz if rises else other)
            price = rank * (peaks[second, RANK] + _RANK_BASE) * (delay + _DELAY_BASE_SECONDS) * (ratio + _RATIO_BASE)
            lower[count], higher[count], prices[count] = first if rises else second, second if rises else first, price
            count += (price < limit) & (ratio > _NARROWEST) & (ratio < _WIDEST)
    return count
