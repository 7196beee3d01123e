"""How impulsive a waveform is at time scales that are too short for a spectrogram."""

import numpy as np

from earmark.arrays import Floats
from earmark.compiled import kernel
from earmark.features.blocks import HOP

_MILLISECOND = 16


def unevenness(samples: Floats) -> Floats:
    """How unevenly the treble's energy lies in each frame, by the sample, the millisecond and 4 ms: (frames, 3).

    `samples` begin one before the first frame.
    """
    slopes = np.diff(samples)
    slopes /= np.abs(slopes).max() + np.float32(1e-30)
    result = np.empty((len(slopes) // HOP, 3), np.float32)
    _measure_unevenness(slopes, result)
    return result


@kernel
def _measure_unevenness(samples: Floats, result: Floats) -> None:
    """The mean square of energy over its squared mean, which is 1 when it is even, at three scales in each frame."""
    for frame in range(len(result)):
        total = by_sample = by_one = by_four = four = np.float32(0)
        for part in range(HOP // _MILLISECOND):
            piece, one = samples[frame * HOP + part * _MILLISECOND :], np.float32(0)
            for i in range(_MILLISECOND):
                energy = piece[i] * piece[i] + np.float32(1e-9)
                one += energy
                by_sample += energy * energy
            total, by_one, four = total + one, by_one + one * one, four + one
            if part % 4 == 3:
                by_four, four = by_four + four * four, np.float32(0)
        scale = HOP / (total * total)
        result[frame, 0] = by_sample * scale
        result[frame, 1] = by_one * scale / _MILLISECOND
        result[frame, 2] = by_four * scale / (4 * _MILLISECOND)
