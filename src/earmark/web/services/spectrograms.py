"""A stretch of sound as a picture of time and frequency.

Rows are evenly spaced on the ERB-rate scale, which leaves room for both a mains hum and a bird. The range is the same
for every sound, so that two pictures can be compared.
"""

import io
import math
from dataclasses import dataclass

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from scipy.fft import rfft

from earmark.arrays import Array, Floats
from earmark.audio.decoder import read
from earmark.errors import AudioError
from earmark.web.services.sources import Playable

_RATE = 32_000
_LONGEST_SECONDS = 600  # all of it is decoded and held in memory
_ERB_CORNER_HERTZ = 229
# A long window resolves a hum's partials and a short one a trill. Each serves up to its frequency.
_WINDOW_SAMPLES = {300: 4096, 1500: 1024, _RATE // 2: 384}
_TILT_CORNER_HERTZ = 50
_BATCH_SAMPLES = 1 << 20
_RANGE_DECIBELS = 30, 70  # within these limits, black is the level of the sound's own background
_BACKGROUND_PERCENTILE = 35


@dataclass(frozen=True)
class SpectrogramScale:
    """The longest stretch that is drawn, and the height of some frequencies as a share of the picture's."""

    seconds: float
    heights: dict[int, float]


def _erb_rate(hertz: float) -> float:
    return math.log1p(hertz / _ERB_CORNER_HERTZ)


SCALE = SpectrogramScale(
    _LONGEST_SECONDS, {hertz: round(_erb_rate(hertz) / _erb_rate(_RATE / 2), 3) for hertz in (100, 1000, 4000, 10_000)}
)


def spectrogram(
    source: Playable, start: float | None, end: float | None, *, width: int, height: int, focus: tuple[float, float]
) -> bytes:
    """A PNG. Each pixel has the highest level within it, so that a short call shows in a long stretch.

    The colours are fitted to the seconds in `focus`, so that a faint match shows beside a loud sound.
    """
    from matplotlib.image import imsave

    start, end = source.bounds(start, end)
    if end - start > _LONGEST_SECONDS:
        raise AudioError(source.name, f"a spectrogram may span at most {_LONGEST_SECONDS} seconds")
    with source.opened() as file:
        samples = read(file, start=start, end=end, rate=_RATE)
    edges = _ERB_CORNER_HERTZ * np.expm1(np.linspace(0, _erb_rate(_RATE / 2), height + 1))
    sizes = np.take(list(_WINDOW_SAMPLES.values()), np.searchsorted(list(_WINDOW_SAMPLES), edges[:-1]))
    bands = [
        _power(samples, size, edges[rows[0] : rows[-1] + 2], width)
        for size in _WINDOW_SAMPLES.values()
        if len(rows := np.flatnonzero(sizes == size))
    ]
    # A tilt of 3 dB an octave makes pink noise even, so that wind and traffic do not outshine all above them.
    tilt = (edges[1:] + _TILT_CORNER_HERTZ) / 1000
    levels = 10 * np.log10((np.hstack(bands) * tilt).T + 1e-12)
    first, last = np.clip((np.array(focus) - start) / (end - start) * width, 0, width - 1).astype(int)
    focused = levels[:, first : max(first, last) + 1]
    top = max(focused.max(), -60)  # silence stays black
    floor = top - np.clip(top - np.percentile(focused, _BACKGROUND_PERCENTILE), *_RANGE_DECIBELS)
    imsave(png := io.BytesIO(), levels, vmin=floor, vmax=top, cmap="magma", origin="lower", format="png")
    return png.getvalue()


def _power(samples: Floats, size: int, edges: Array, width: int) -> Floats:
    """The peak power density between each two `edges`, in hertz: (width, bands)."""
    window = np.hanning(size).astype(np.float32)
    frames = sliding_window_view(np.pad(samples, size // 2), size)
    each = math.ceil(len(samples) / width / (size / 2))  # the frames of a column overlap by half or more
    centres = ((np.arange(width * each) + 0.5) * len(samples) / (width * each)).astype(int)
    lines = np.rint(edges * size / _RATE).astype(int)
    peaks = [
        np.maximum.reduceat(np.abs(rfft(frames[batch] * window)[:, : lines[-1] + 1]), lines[:-1], axis=1)
        for batch in np.array_split(centres, math.ceil(len(centres) * size / _BATCH_SAMPLES))
    ]
    return np.asarray(np.vstack(peaks).reshape(width, each, -1).max(axis=1) ** 2 / (window**2).sum())
