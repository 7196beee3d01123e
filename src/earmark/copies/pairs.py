"""Landmarks: pairs of nearby peaks, and their hash keys.

From its top bits down, a key holds the pair's interval (the ratio of its frequencies), the delay from its lower peak
to its higher, and its lower frequency. The interval does not change with pitch or tempo, and the frequency comes
last, so all transpositions of a pair lie in one contiguous run of the sorted index.
"""

import numpy as np

from earmark.arrays import Array, Integers
from earmark.compiled import kernel
from earmark.copies.peaks import HERTZ, RANK, SECONDS, Peaks

# Each field has just the bits for its range: ratios up to 4.6, delays of a second either way, and 25 Hz to 7.7 kHz.
INTERVAL_BITS, DELAY_BITS, FREQUENCY_BITS = 9, 6, 11
KEY_BITS = INTERVAL_BITS + DELAY_BITS + FREQUENCY_BITS
# The quantisation steps. Each is a few times the usual error of a surviving peak, so most look-ups need few cells.
INTERVAL_CELL, FREQUENCY_CELL = 0.003, 0.0028  # in natural logarithms of frequency: about 5 cents
DELAY_CELL_SECONDS = 0.032
NO_DELAY = 2 ** (DELAY_BITS - 1) + 0.5  # mid-cell, so that the many pairs within one onset do not straddle a boundary
LOWEST_HERTZ = 25.0  # under the lowest peak, so that every logarithm is positive
LONGEST_DELAY_SECONDS = 1.0
_NARROWEST = 1.02  # closer peaks are one partial paired with itself, which any held note has
_WIDEST = 4.5  # the most that the key's interval can hold

# A pair's *cost* is low if it is likely to survive degradation: strong peaks survive, and near ones survive together.
# It is the product of the two ranks, the delay and the frequency ratio, each plus an empirical constant that keeps a
# factor near zero from deciding alone. It is scaled so that the index holds the pairs that cost under 1.
_RANK_BASE, _DELAY_BASE_SECONDS, _RATIO_BASE, _UNIT_COST = 8.0, 0.12, 1.0, 600.0


def pair_up(peaks: Peaks, highest_cost: float, fan_out: int) -> tuple[Integers, Integers, Array]:
    """The lower peak, higher peak and cost of each pair. Each peak is paired with at most `fan_out` later ones."""
    lower, higher = np.empty((2, len(peaks) * fan_out + 1), np.int64)
    costs = np.empty(len(lower))
    count = _pair_up(peaks, highest_cost * _UNIT_COST, fan_out, lower, higher, costs)
    return lower[:count], higher[:count], costs[:count] / _UNIT_COST


def coordinates(peaks: Peaks, lower: Integers, higher: Integers) -> tuple[Array, Array, Array]:
    """The interval, delay and frequency of pairs, in units of a key's cells and not yet rounded."""
    seconds, logarithms = peaks[:, SECONDS], np.log(peaks[:, HERTZ] / LOWEST_HERTZ)
    low = logarithms[lower]
    delays = (seconds[higher] - seconds[lower]) / DELAY_CELL_SECONDS + NO_DELAY
    return (logarithms[higher] - low) / INTERVAL_CELL, delays, low / FREQUENCY_CELL


@kernel
def _pair_up(peaks: Peaks, limit: float, fan_out: int, lower: Integers, higher: Integers, costs: Array) -> int:
    count = 0
    for first in range(len(peaks)):
        seconds, hertz, rank = peaks[first, SECONDS], peaks[first, HERTZ], peaks[first, RANK] + _RANK_BASE
        # Beyond this delay, even the best possible partner would cost too much.
        reach = limit / (rank * _RANK_BASE * (1 + _RATIO_BASE)) - _DELAY_BASE_SECONDS
        reach, full = reach if reach < LONGEST_DELAY_SECONDS else LONGEST_DELAY_SECONDS, count + fan_out
        for second in range(first + 1, len(peaks)):
            delay, other = peaks[second, SECONDS] - seconds, peaks[second, HERTZ]
            if delay > reach or count == full:
                break
            rises = other > hertz
            ratio = (other if rises else hertz) / (hertz if rises else other)
            cost = rank * (peaks[second, RANK] + _RANK_BASE) * (delay + _DELAY_BASE_SECONDS) * (ratio + _RATIO_BASE)
            lower[count], higher[count], costs[count] = first if rises else second, second if rises else first, cost
            count += (cost < limit) & (ratio > _NARROWEST) & (ratio < _WIDEST)
    return count
