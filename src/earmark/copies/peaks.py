"""Pick the local maxima of a spectrogram, interpolate their positions, and rank them by salience.

Peaks are an array of shape (peaks, 3), in order of time. The columns are `SECONDS`, `HERTZ` and `RANK`. A peak's *rank*
is the local rate, per second, of peaks that are at least as salient. So keeping the peaks up to rank 30 keeps about 30
a second, in loud and quiet passages alike.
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
_LOWEST_BIN, _HIGHEST_BIN = 4, 960  # 31 Hz, as bass survives under speech, to 7.5 kHz, where resamplers begin to differ
# A peak's background is the mean level of a box of this many rows and bins to each side. Its rank is counted under a
# triangular window of `_RANK_ROWS`, half a second, to each side. Together they stay within a block's margin.
_BOX_ROWS, _BOX_BINS, _RANK_ROWS = 2, 6, 13
# Salience is a peak's level less this share of its background, in dB. It is halfway between contrast, which survives
# filtering, and level, which survives added noise.
_BOX_SHARE = 0.5
# Telephones, small loudspeakers and low bit rates lose the treble, so salience falls by 7.5 dB an octave above 3.4 kHz.
_TILT_DB = (-7.5 * np.log2(np.maximum(FINE_HERTZ / 3400, 1))).astype(np.float32)
_RISE_DB = 0.1  # a peak must exceed its bin both earlier and later, so that steady hum and test tones give none
_RANGE_DB = 65  # further under the loudest bin nearby, maxima are spectral leakage or coding noise
_SILENT_DB = -58  # just over the dither of 16-bit audio. A full-scale tone is at +54 dB on this scale.
_QUIETEST_DB = -20  # a block whose loudest bin is lower is amplified to this, so that a very quiet sound has peaks too
# Ranks come from histograms of salience, which avoids a sort. These span 107 dB in steps too fine to cause many ties.
_LEVELS_PER_DB, _LEVELS, _LOWEST_SALIENCE = 6, 640, -40


def find_peaks(block: Block, highest_rank: float) -> Peaks:
    """The peaks of a block's core, up to `highest_rank`."""
    levels = block.fine + np.float32(1e-24)
    np.log(levels, out=levels)  # NumPy's log10 is vectorised on fewer processors
    levels *= np.float32(10 / np.log(10))
    if (gain := _QUIETEST_DB - levels.max()) > 0:
        levels += gain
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
    """List the 3 x 3 maxima in `found` as (row, bin, salience level).

    `counts[row, level]` becomes the number of maxima in that row with at least that salience.
    """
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
        for i in range(_HIGHEST_BIN - _LOWEST_BIN):  # branch-free, as these tests are unpredictable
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
    """Keep the maxima of rows `first:last` up to `highest_rank`, and refine them by 2-D parabolic interpolation."""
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
        slope, curvature = (here[i + 1] - here[i - 1]) / 2, 2 * here[i] - here[i - 1] - here[i + 1]
        later, higher = 0.0, slope / curvature
        if 0 < row < rows - 1:
            before, after = levels[row - 1], levels[row + 1]
            time_slope, time_curvature = (after[i] - before[i]) / 2, 2 * here[i] - before[i] - after[i] + 1e-6
            cross = (after[i + 1] + before[i - 1] - after[i - 1] - before[i + 1]) / 4
            # A gliding partial is a ridge with no summit. Capping the cross term keeps the determinant at half or more.
            most = 0.7 * (curvature * time_curvature) ** 0.5
            cross = most if cross > most else -most if cross < -most else cross
            later = (curvature * time_slope + cross * slope) / (curvature * time_curvature - cross * cross)
            later = 0.5 if later > 0.5 else -0.5 if later < -0.5 else later
            higher = (slope + cross * later) / curvature
        peaks[count, SECONDS] = (row + 0.5 + later) * STEP_SECONDS
        peaks[count, HERTZ] = (i + (0.7 if higher > 0.7 else -0.7 if higher < -0.7 else higher)) * _BIN_HERTZ
        peaks[count, RANK] = rank
        count += 1
    return count
