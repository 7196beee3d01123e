"""Compare the stored peaks of two recordings at one lag, and find how far they are the same sound.

*Evidence* is a log-likelihood ratio in nats, as in `copies.evidence`. The model here is simpler, because both sides are
stored peaks and neither tempo nor pitch may change. A stretch grows outwards from a seed until its evidence has fallen
too far under its best, as in BLAST's X-drop extension.
"""

import math
from typing import NamedTuple

import numpy as np

from earmark.arrays import Array, Flags
from earmark.compiled import kernel
from earmark.copies.repeats.timeline import SECOND, PeakTimeline, Stretch, origin, signed
from earmark.copies.stored import FREQUENCY_STEP_HERTZ

NEAR_TIME, NEAR_FREQUENCY = round(0.016 * SECOND), round(2 / FREQUENCY_STEP_HERTZ)
"""Re-encoding seldom moves a peak further. They are in the units of the `peaks` table."""
LEAST_EVIDENCE = 50.0
"""About a second of a clean copy. It is empirical: unrelated speech and music seldom reach half of it."""

# The chance that a peak is in both copies. It is low enough for two copies under different speech, and a stretch then
# grows for as long as a tenth of its peaks match.
_SURVIVAL = 0.25
_MISS = math.log(1 - _SURVIVAL)
# Null model: a peak matches by chance this often, and more often for each further peak of its frequency among this
# many rows to each side, which is half a second. So a held note or a hum proves little.
_CHANCE, _BUSY_ROWS = 0.01, 18
_BUSY_CHANCE = 2 * NEAR_TIME / SECOND
# The partials of one note or syllable match together, so a match this soon after another counts half.
_SAME_MOMENT = round(0.03 * SECOND)
_DROP = 30.0  # about 3 s of other sound, so a dropout or a changed word does not end a stretch
_TRACKING = 0.02  # each match moves the lag by this share of its error, which follows the drift between two clocks
# Before a stretch grows, its lag is set by the peaks this near the seed. Lags that were summed along a chain of echoes
# may be off by `_LAG_REACH`.
_TUNING_TIME, _LAG_REACH = 2 * SECOND, round(0.08 * SECOND)
_TUNING_VOTES = 4 * NEAR_TIME  # four exact matches. With fewer the mode may be chance, and the lag stays as it is.


class Echo(NamedTuple):
    """Two stretches that are the same sound."""

    start: int
    end: int
    other_start: int
    other_end: int
    evidence: int

    @property
    def lag(self) -> int:
        return self.other_start - self.start

    @property
    def sides(self) -> tuple[Stretch, Stretch]:
        return Stretch(self.start, self.end), Stretch(self.other_start, self.other_end)


def grown(timeline: PeakTimeline, one: int, other: int) -> Echo:
    """The echo around two positions that are about the same moment of a sound, however weak its evidence."""
    here, there = origin(one), origin(other)
    ends = _grow(timeline.peaks_at(one), timeline.peaks_at(other), one - here, other - there - (one - here))
    return Echo(here + ends[0], here + ends[1], there + ends[2], there + ends[3], ends[4])


def tuned(timeline: PeakTimeline, one: int, other: int) -> int:
    """The position near `other` that is exactly the same moment as `one`."""
    time = one - origin(one)
    lag = _tuned_lag(timeline.peaks_at(one), timeline.peaks_at(other), time, other - origin(other) - time)
    return origin(other) + max(time + lag, 0)


def peaks_in(timeline: PeakTimeline, stretch: Stretch) -> Array:
    """The rows of the `peaks` table that lie in a stretch."""
    peaks, (start, end) = timeline.peaks_at(stretch.start), stretch.shifted(-origin(stretch.start))
    return peaks[_row_at(peaks, start) : _row_at(peaks, end)]


def matched(timeline: PeakTimeline, stretch: Stretch, one: int, other: int) -> Flags:
    """For each peak of a stretch around the position `one`, whether it is also there around `other`."""
    found = np.empty(len(peaks := peaks_in(timeline, stretch)), bool)
    _flag_matches(peaks, timeline.peaks_at(other), other - origin(other) - (one - origin(one)), found)
    return found


@kernel
def _row_at(peaks: Array, time: int) -> int:
    """The first row at or after that time."""
    low, high = 0, len(peaks)
    while low < high:
        middle = (low + high) >> 1
        low, high = (middle + 1, high) if peaks[middle]["time"] < time else (low, middle)
    return low


@kernel
def _match(peaks: Array, row: int, time: int, frequency: int) -> tuple[int, int]:
    """Among the peaks around `row`: the time of one that matches, or -1, and how many others have that frequency."""
    found, busy = -1, 0
    for near in range(max(row - _BUSY_ROWS, 0), min(row + _BUSY_ROWS, len(peaks))):
        if abs(signed(peaks[near]["frequency"]) - frequency) <= NEAR_FREQUENCY:
            busy += 1
            if abs(signed(peaks[near]["time"]) - time) <= NEAR_TIME:
                found = signed(peaks[near]["time"])
    return found, busy - 1


@kernel
def _flag_matches(ones: Array, others: Array, lag: int, found: Flags) -> None:
    for row in range(len(ones)):
        time = signed(ones[row]["time"]) + lag
        found[row] = _match(others, _row_at(others, time), time, signed(ones[row]["frequency"]))[0] >= 0


@kernel
def _tuned_lag(ones: Array, others: Array, time: int, lag: int) -> int:
    """The mode of the delays between peaks of one frequency, near that time and that lag."""
    votes = np.zeros(2 * _LAG_REACH + 1, np.int64)
    first, near = _row_at(ones, time - _TUNING_TIME), _row_at(others, time - _TUNING_TIME + lag - _LAG_REACH)
    for row in range(first, _row_at(ones, time + _TUNING_TIME)):
        earliest = signed(ones[row]["time"]) + lag - _LAG_REACH
        while near < len(others) and others[near]["time"] < earliest:
            near += 1
        for other in range(near, min(near + _BUSY_ROWS, len(others))):
            delay = signed(others[other]["time"]) - earliest
            if abs(signed(others[other]["frequency"]) - signed(ones[row]["frequency"])) <= NEAR_FREQUENCY:
                for cell in range(max(delay - NEAR_TIME, 0), min(delay + NEAR_TIME, len(votes))):
                    votes[cell] += NEAR_TIME - abs(cell - delay)
    best = _LAG_REACH
    for cell in range(len(votes)):
        best = cell if votes[cell] > votes[best] else best
    return lag + best - _LAG_REACH if votes[best] >= _TUNING_VOTES else lag


@kernel
def _extend(ones: Array, others: Array, time: int, lag: int, step: int) -> tuple[int, int, float]:
    """Walk forwards or backwards from a time. Give the best place to stop in each recording, and its evidence."""
    row, near, drifting = _row_at(ones, time) - (step < 0), _row_at(others, time + lag), float(lag)
    end, other_end, best, evidence, latest = time, time + lag, 0.0, 0.0, -SECOND
    while 0 <= row < len(ones) and evidence > best - _DROP:
        here, before = signed(ones[row]["time"]), near
        there = here + round(drifting)
        while step > 0 and near < len(others) and others[near]["time"] < there:
            near += 1
        while step < 0 and near > 0 and others[near - 1]["time"] >= there:
            near -= 1
        # The peaks of both sides share the cost of a miss, so that sound does not agree with silence.
        evidence += _MISS * (1 + abs(near - before)) / 2
        found, busy = _match(others, near, there, signed(ones[row]["frequency"]))
        if found >= 0:
            gain = math.log(1 + _SURVIVAL / (1 - _SURVIVAL) / (_CHANCE + _BUSY_CHANCE * busy))
            evidence += gain / 2 if abs(here - latest) < _SAME_MOMENT else gain
            drifting, latest = drifting + _TRACKING * (found - there), here
            if evidence > best:
                end, other_end, best = here, there, evidence
        row += step
    return end, other_end, best


@kernel
def _grow(ones: Array, others: Array, time: int, lag: int) -> tuple[int, int, int, int, int]:
    """The fields of an `Echo`, as times in the two recordings."""
    lag = _tuned_lag(ones, others, time, lag)
    backwards, forwards = signed(-1), signed(1)  # Numba would compile `_extend` again for each literal
    start, other_start, before = _extend(ones, others, time, lag, backwards)
    end, other_end, after = _extend(ones, others, time, lag, forwards)
    return start, end, max(other_start, 0), max(other_end, 0), int(before + after)
