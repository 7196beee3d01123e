"""The peaks of a spectrogram, each with its place between rows and bins, and its rank among its neighbours in time.

Peaks are an array of shape (peaks, 3), in order of time. The columns are `SECONDS`, `HERTZ` and `RANK`. A peak's rank
is how many peaks a second are at least as salient around it, so the peaks up to rank 30 come about 30 to the second.
"""

from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

from earmark.arrays import Array, Floats
from earmark.compiled import kernel
from earmark.features.blocks import FINE_HERTZ, HOP_SECONDS, STEP_SECONDS, Block

Peaks: TypeAlias = NDArray[np.float64]
SECONDS, HERTZ, RANK = range(3)

_BIN_HERTZ = float(FINE_HERTZ[1])
_LOWEST_BIN, _HIGHEST_BIN = 4, 960  # 31 Hz to 7.5 kHz, where resamplers begin to differ
# A peak is compared with a box of this many rows and bins to each side, and ranked among those within `_RANK_ROWS`.
# Together they reach no further than a block's margin.
_BOX_ROWS, _BOX_BINS, _RANK_ROWS = 2, 6, 13
# Salience is a peak's level less this share of the box's. Contrast survives filters, and level survives added noise.
_BOX_SHARE = 0.5
# Telephones, small loudspeakers and low bit rates lose the top octave, so it counts for less.
_TILT_DB = (-7.5 * np.log2(np.maximum(FINE_HERTZ / 3400, 1))).astype(np.float32)
_RISE_DB = 0.1  # over its bin both before and after, within the box: hum and test tones have no place in time
_RANGE_DB = 65  # under the loudest bin nearby lie only leakage and the noise of coding
_SILENT_DB = -58  # just over the dither of 16-bit sound; a full-scale tone has 54
_QUIETEST_DB = -20  # a block whose loudest bin is under this is turned up, so that a very quiet sound has peaks too
_LEVELS_PER_DB, _LEVELS, _LOWEST_SALIENCE = 6, 640, -40


def find_peaks(block: Block, highest_rank: float) -> Peaks:
    """The peaks of a block's core, up to `highest_rank`."""
    levels = np.log10(block.fine + np.float32(1e-24))
    levels *= 10
    levels += max(_QUIETEST_DB - levels.max(), 0)
    rows, bins = levels.shape
    found = np.empty((rows * bins // 3 + bins, 3), np.int32)
    counts = np.zeros((rows, _LEVELS), np.int32)
    scratch = np.empty((2, bins), np.float32), np.empty((2, bins), np.uint32)
    count = _find_maxima(levels, levels.max(axis=1), _TILT_DB, *scratch, found, counts)
    peaks, core = np.empty((count, 3)), block.core_steps
    peaks = peaks[: _rank_and_place(levels, found[:count], counts, core.start, core.stop, highest_rank, peaks)]
    peaks[:, SECONDS] += block.first * HOP_SECONDS
    return peaks[np.argsort(peaks[:, SECONDS], kind="stable")]


@kernel
def _find_maxima(
    levels: Floats, loudest: Floats, tilt: Floats, scratch: Floats, marks: Array, found: Array, counts: Array
) -> int:
    """Fill `found` with (row, bin, salience level), and `counts` with how many in each row reach each level."""
    rows, count = len(levels), 0
    means, highest, tops, bins = scratch[0], scratch[1], marks[0], marks[1]
    for row in range(rows):
        here = levels[row]
        before, after = levels[row - 1 if row else row], levels[row + 1 if row + 1 < rows else row]
        first = row - _BOX_ROWS if row > _BOX_ROWS else 0
        last = row + _BOX_ROWS + 1 if row + _BOX_ROWS < rows else rows
        share, floor = np.float32(1 / (last - first)), np.float32(_SILENT_DB)
        for i in range(len(here)):
            means[i] = 0
            higher = before[i] if before[i] > after[i] else after[i]
            highest[i] = higher if higher > here[i] else here[i]
        for other in range(first, last):
            near = levels[other]
            for i in range(len(here)):
                means[i] += share * near[i]
            if loudest[other] - _RANGE_DB > floor:
                floor = loudest[other] - np.float32(_RANGE_DB)
        band, near = here[_LOWEST_BIN:], highest[_LOWEST_BIN - 1 :]
        for i in range(_HIGHEST_BIN - _LOWEST_BIN):
            tops[i] = (band[i] > near[i]) & (band[i] >= near[i + 1]) & (band[i] >= near[i + 2]) & (band[i] > floor)
        maxima = np.uint64(0)
        for i in range(_HIGHEST_BIN - _LOWEST_BIN):  # no branches from here on: they could not be predicted
            bins[maxima] = i + _LOWEST_BIN
            maxima += np.uint64(tops[i])
        earliest, latest, reached = levels[first], levels[last - 1], counts[row]
        for maximum in bins[:maxima]:
            around, box = means[maximum - _BOX_BINS if maximum > _BOX_BINS else 0 :], np.float32(0)
            for j in range(2 * _BOX_BINS + 1):
                box += around[j]
            salience = here[maximum] - _BOX_SHARE * box / (2 * _BOX_BINS + 1) + tilt[maximum]
            step = int((salience - _LOWEST_SALIENCE) * _LEVELS_PER_DB)
            top = here[maximum] - _RISE_DB
            rises = (row == 0) | (before[maximum] < top) | (earliest[maximum] < top)
            falls = (row == rows - 1) | (after[maximum] < top) | (latest[maximum] < top)
            kept = (step >= 0) & rises & falls
            step = 0 if step < 0 else step if step < _LEVELS else _LEVELS - 1
            found[count, 0], found[count, 1], found[count, 2] = row, maximum, step
            reached[step] += kept
            count += kept
        total = 0
        for step in range(_LEVELS - 1, -1, -1):
            total += counts[row, step]
            counts[row, step] = total
    return count


@kernel
def _rank_and_place(
    levels: Floats, found: Array, counts: Array, first: int, last: int, highest_rank: float, peaks: Peaks
) -> int:
    """Keep the maxima of rows `first` to `last` that rank well, each at the top of a paraboloid through its cell."""
    rows, count = len(levels), 0
    scale = 1 / (_RANK_ROWS**2 * STEP_SECONDS)
    for maximum in range(len(found)):
        row, i, step = found[maximum, 0], found[maximum, 1], found[maximum, 2]
        rank = counts[row, step] * _RANK_ROWS * scale
        for away in range(1, _RANK_ROWS):
            if rank > highest_rank:
                break
            others = (counts[row - away, step] if row >= away else 0) + (
                counts[row + away, step] if row + away < rows else 0
            )
            rank += others * (_RANK_ROWS - away) * scale
        if rank > highest_rank or not first <= row < last:
            continue
        here = levels[row]
        slope, bend = (here[i + 1] - here[i - 1]) / 2, 2 * here[i] - here[i - 1] - here[i + 1]
        later, higher = 0.0, slope / bend
        if 0 < row < rows - 1:
            before, after = levels[row - 1], levels[row + 1]
            time_slope, time_bend = (after[i] - before[i]) / 2, 2 * here[i] - before[i] - after[i] + 1e-6
            twist = (after[i + 1] + before[i - 1] - after[i - 1] - before[i + 1]) / 4
            most = 0.7 * (bend * time_bend) ** 0.5  # a gliding partial is a ridge, which has no top
            twist = most if twist > most else -most if twist < -most else twist
            later = (bend * time_slope + twist * slope) / (bend * time_bend - twist * twist)
            later = 0.5 if later > 0.5 else -0.5 if later < -0.5 else later
            higher = (slope + twist * later) / bend
        peaks[count, SECONDS] = (row + 0.5 + later) * STEP_SECONDS
        peaks[count, HERTZ] = (i + (0.7 if higher > 0.7 else -0.7 if higher < -0.7 else higher)) * _BIN_HERTZ
        peaks[count, RANK] = rank
        count += 1
    return count
