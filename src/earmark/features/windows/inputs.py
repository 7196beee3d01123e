"""What the embedding network is shown: band levels with and without the steady background, and the grain of the sound.

Every value lies from 0 to 1 and is 0 in silence. Levels are relative to the loudest moment nearby, so the gain does
not matter.
"""

from typing import NamedTuple

import numpy as np

from earmark.arrays import Floats, Integers
from earmark.audio import treble
from earmark.compiled import kernel
from earmark.features.banks import mel_edges, triangles
from earmark.features.blocks import (
    FINE_HERTZ,
    HAMMING,
    HERTZ,
    HOP,
    PADDING,
    PRE_EMPHASIS,
    SPECTRUM_SIZE,
    STEP_FRAMES,
    Block,
)
from earmark.features.crackle import unevenness

WINDOW_STEPS = 6
WINDOW_FRAMES = WINDOW_STEPS * STEP_FRAMES
MEL_BANDS = 48
BANDS = MEL_BANDS + treble.BANDS - 1

_EDGES = mel_edges(MEL_BANDS, 20, treble.EDGES_HERTZ[0] + 200)
# Pre-emphasis is undone down to 200 Hz only. Like the ear, the bands then give less weight to rumble.
_DE_EMPHASIS = 1 / (np.abs(1 - PRE_EMPHASIS * np.exp(-2j * np.pi * HERTZ / (2 * HERTZ[-1]))) ** 2 + 0.005)
_TO_MEAN_SQUARE = 2 / (SPECTRUM_SIZE * HAMMING @ HAMMING)
_MEL = np.asarray(triangles(_EDGES, HERTZ) * _DE_EMPHASIS[:, None] * _TO_MEAN_SQUARE, np.float32)
_GRAIN_BINS: Integers = np.asarray(FINE_HERTZ.searchsorted(np.r_[_EDGES[:-2:2] + 30, treble.EDGES_HERTZ[0]]))

_RANGE_DB = 55  # under the loudest step nearby; codecs and hiss change what lies lower
_LEVEL_STEPS = 20  # "nearby" is this far to either side
_BACKGROUND_WINDOWS = 17  # 4 s to either side: a sound of up to 8 s is foreground, and a longer one is a texture
_SPECTRAL_FLOOR = 0.02  # of a band, that subtraction leaves at the least
_OVERSUBTRACTION = 2  # the least of many noisy means lies under the true mean


class Inputs(NamedTuple):
    """For a whole number of windows."""

    levels: Floats
    """(frames, BANDS, 2): each band as it is, and less the background."""
    grain: Floats
    """(steps, BANDS / 2, 2): how far partials stand out of the noise in each pair of bands, and how well they hold."""
    crackle: Floats
    """(frames, 3): how unevenly the energy is spread within a frame."""
    power: Floats
    """(steps,): the mean square of all bands."""
    foreground: Floats
    """(steps,): that part of `power` which stands above the background."""


def band_powers(block: Block) -> Floats:
    """The mean square in each band from 20 Hz to 21 kHz: (frames, BANDS)."""
    return np.hstack([block.emphasised @ _MEL, block.treble[:, :-1]])


def inputs(block: Block, bands: Floats, first: int = 0) -> Inputs:
    """From frame `first` (an even one) of a block with these `band_powers`. Silence fills the last window."""
    count = len(block) - first
    bands = _filled(bands[first:], WINDOW_FRAMES)
    power = bands.reshape(-1, STEP_FRAMES * BANDS) @ np.full(STEP_FRAMES * BANDS, 1 / STEP_FRAMES, np.float32)
    gains = np.float32(10 ** (_RANGE_DB / 10)) / (_nearby(np.maximum, power, _LEVEL_STEPS) + np.float32(1e-30))
    levels, foreground = np.empty((*bands.shape, 2), np.float32), np.empty_like(power)
    _subtract_background(bands, _background(bands, count), gains, levels, foreground)
    np.log(levels, out=levels)
    levels *= np.float32(10 / _RANGE_DB / np.log(10))

    # The grain of a band that cannot be heard is a codec's doing, and is faded out.
    audible = np.minimum(levels[::2, :MEL_BANDS:2, :1] * np.float32(4), 1)
    grain = np.zeros((len(power), BANDS // 2, 2), np.float32)
    grain[:, : MEL_BANDS // 2] = _filled(_grain(block.fine[first // STEP_FRAMES :]), WINDOW_STEPS) * audible
    samples = block.samples[PADDING + first * HOP - 1 : PADDING + len(block) * HOP]
    crackle = _filled(np.log(unevenness(samples)) * np.array([0.2, 0.33, 0.6], np.float32), WINDOW_FRAMES)
    crackle *= np.minimum(levels[:, MEL_BANDS // 2 : MEL_BANDS, 0].max(axis=1, keepdims=True) * np.float32(4), 1)
    return Inputs(np.minimum(levels, 1, out=levels), grain.clip(0, 1), crackle.clip(0, 1), power, foreground)


def _filled(rows: Floats, multiple: int) -> Floats:
    return np.concatenate([rows, np.zeros((-len(rows) % multiple, *rows.shape[1:]), np.float32)])


def _nearby(extreme: np.ufunc, rows: Floats, reach: int) -> Floats:
    """The running minimum or maximum over `reach` rows to either side."""
    rows, width = rows.take(np.arange(-reach, len(rows) + reach), axis=0, mode="clip"), 1
    while (more := min(width, 2 * reach + 1 - width)) > 0:
        rows, width = extreme(rows[:-more], rows[more:]), width + more
    return rows


def _background(bands: Floats, frames: int) -> Floats:
    """Minimum statistics: each band's least mean over the windows nearby: (windows, BANDS).

    A sound of under a second is all foreground, as it has no room for a pause in which a background could be heard.
    """
    means = bands.reshape(-1, WINDOW_FRAMES, BANDS).mean(axis=1)
    if frames < 4 * WINDOW_FRAMES:
        return np.zeros(means.shape, np.float32)
    means[-1] = bands[frames - WINDOW_FRAMES : frames].mean(axis=0)  # the filling is no pause
    return np.asarray(_nearby(np.minimum, means, _BACKGROUND_WINDOWS) * np.float32(_OVERSUBTRACTION))


def _grain(fine: Floats) -> Floats:
    floor = fine[:, _GRAIN_BINS[0] :] @ np.full(fine.shape[1] - _GRAIN_BINS[0], 1e-8, np.float32) + np.float32(1e-30)
    logs = fine + floor[:, None]
    np.log(logs, out=logs)
    grain = np.zeros((len(fine), len(_GRAIN_BINS) - 1, 2), np.float32)
    _measure_ripple(logs, _GRAIN_BINS, np.zeros_like(logs), grain)
    return grain


@kernel
def _subtract_background(bands: Floats, background: Floats, gains: Floats, levels: Floats, foreground: Floats) -> None:
    """Spectral subtraction. `levels` become 1 plus the power times its step's gain, ready for a logarithm."""
    for step in range(len(gains)):
        steady, gain, total = background[step // WINDOW_STEPS], gains[step], np.float32(0)
        for frame in range(STEP_FRAMES * step, STEP_FRAMES * (step + 1)):
            for band in range(BANDS):
                power = bands[frame, band]
                levels[frame, band, 0] = np.float32(1) + gain * power
                levels[frame, band, 1] = np.float32(1) + gain * max(
                    power - steady[band], np.float32(_SPECTRAL_FLOOR) * power
                )
        for band in range(BANDS):
            mean = (bands[STEP_FRAMES * step, band] + bands[STEP_FRAMES * step + 1, band]) * np.float32(0.5)
            total += max(mean - steady[band], np.float32(0))
        foreground[step] = total


@kernel
def _measure_ripple(logs: Floats, edges: Integers, ripple: Floats, grain: Floats) -> None:
    """The depth of each band's ripple, and its correlation with the ripple 80 ms before, both scaled to about 0 to 1.

    The ripple is what is left of a log spectrum when its envelope is taken out.
    """
    for step in range(len(logs)):
        around, now = logs[step, edges[0] - 6 :], ripple[step, edges[0] :]
        for i in range(edges[-1] - edges[0]):
            now[i] = around[i + 6] - np.float32(0.25) * (around[i] + around[i + 3] + around[i + 9] + around[i + 12])
        for band in range(len(edges) - 1):
            now, before = ripple[step, edges[band] :], ripple[step - 2 if step > 1 else 0, edges[band] :]
            power = earlier = product = np.float32(0.1)
            for i in range(edges[band + 1] - edges[band]):
                power += now[i] * now[i]
                earlier += before[i] * before[i]
                product += now[i] * before[i]
            grain[step, band, 0] = np.sqrt(power / (edges[band + 1] - edges[band])) * np.float32(0.2)
            grain[step, band, 1] = np.float32(0.4) + np.float32(0.6) * product / np.sqrt(power * earlier)
